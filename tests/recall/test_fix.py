"""`deja fix`: what ended an error before, and nothing that did not."""

import os

import pytest

from tests.machine import edit, run

ERROR = "sqlalchemy.exc.MissingGreenlet: greenlet_spawn has not been called; can't call await_only() here"
CAUSE = "A commit expires every attribute, so `expire_on_commit=False` stops the lazy reload."
OLD, NEW = "sessionmaker(engine)", "sessionmaker(engine, expire_on_commit=False)"
TEST = "pytest tests/test_orders.py"


def solve(machine, project="shop", error=ERROR):
    return machine.chat(project).turn(
        "the orders test fails",
        run(TEST, f'  File "/srv/orders.py", line 8\n{error}', 1),
        "The wheel is too old, which is the cause.",
        run("pip install -U greenlet"),
        run(TEST, error, 1),
        edit("db.py", OLD, NEW),
        run(TEST, "3 passed"),
        CAUSE,
    )


def fixes(machine, text, cwd="shop"):
    return machine.json("fix", cwd=cwd, stdin=text, status=None)["fixes"]


def test_a_fix_has_the_edit_the_proof_and_the_explanation_but_not_the_wrong_guess(machine):
    solve(machine)
    asked = f"12:00:01 [api] {ERROR}"
    [fix] = fixes(machine, asked)
    assert [(change["path"], change["old"], change["new"]) for change in fix["edits"]] == [("db.py", OLD, NEW)]
    assert (fix["explanation"], fix["commands"], fix["verified_by"]) == ([CAUSE], [], TEST)
    shown = machine.deja("fix", *asked.split(), cwd="shop").stdout
    assert CAUSE in shown and NEW in shown and "wheel" not in shown


def test_a_rerun_whose_output_was_searched_is_no_fix(machine):
    machine.chat().turn("check", run(TEST, ERROR, 1), run("pytest tests -q 2>&1 | grep '^tests/' | tail", "tests/a.py"))
    assert fixes(machine, ERROR) == []


def test_the_flags_after_a_long_message_are_shown(machine):
    commit = "git commit -m \"$(cat <<'EOF'\nTidy the orders\nEOF\n)\""
    machine.chat().turn("commit", run(commit, ERROR, 1), run(f"{commit} --no-verify"))
    assert machine.deja("fix", cwd="shop", stdin=ERROR).stdout.rstrip().endswith(" --no-verify")


def test_the_cause_at_the_end_of_a_long_chain_of_errors_is_found(machine):
    chain = "".join(f"stage{chr(97 + n)} of{chr(97 + n)} pipeline: " for n in range(24))
    machine.chat().turn(f"error: {chain}too many open orders: 412 (limit 400)", edit("db.py", OLD, NEW), CAUSE)
    assert fixes(machine, "too many open orders: 977 (limit 400)")[0]["explanation"] == [CAUSE]


def test_a_pasted_error_may_be_fixed_turns_later(machine):
    chat = machine.chat().turn(f"staging is down\n{ERROR}", edit("pool.py", "5", "50"), "The pool was too small.")
    chat.turn("nope, same error", run("rg sessionmaker"), "The session in db.py is the suspect.")
    chat.turn("go on then", edit("db.py", OLD, NEW), CAUSE)
    chat.turn("now add a dark theme", edit("theme.css", "white", "black"), "The theme is dark.")
    [fix] = fixes(machine, ERROR)
    assert [change["path"] for change in fix["edits"]] == ["db.py"]
    assert CAUSE in fix["explanation"]
    assert "pool" not in str(fix) and "theme" not in str(fix)


def test_the_next_task_is_not_taken_for_the_fix(machine):
    chat = machine.chat().turn(f"what is this?\n{ERROR}", CAUSE)
    chat.turn("add a dark theme", edit("theme.css", "white", "black"), "The theme is dark.")
    [fix] = fixes(machine, ERROR)
    assert (fix["explanation"], fix["edits"]) == ([CAUSE], [])


@pytest.mark.parametrize(
    "after",
    [
        [edit("db.py", OLD, NEW), run(TEST, ERROR, 1), "I am stuck."],
        [edit("db.py", OLD, NEW), run("pytest tests/test_other.py", "1 passed")],
        [edit("db.py", OLD, NEW), run(f"{TEST} | tail", f"FAILED tests/test_orders.py::test_get - {ERROR}")],
        [run(TEST, "3 passed")],
    ],
    ids=["never went away", "another job worked", "a pipe hid the failure", "flaky"],
)
def test_no_fix_is_claimed_without_one(machine, after):
    machine.chat().turn("run the tests", run(TEST, ERROR, 1), *after)
    assert "no fix is known" in machine.deja("fix", ERROR, cwd="shop", status=1).stderr


def test_work_on_the_next_error_is_not_part_of_the_fix(machine):
    missing = "ModuleNotFoundError: No module named 'yaml'"
    steps = run(TEST, missing, 1), run("pip install pyyaml"), run(TEST, ERROR, 1), edit("db.py", OLD, NEW), run(TEST)
    machine.chat().turn("run the tests", *steps)
    [fix] = fixes(machine, missing)
    assert (fix["commands"], fix["edits"]) == (["pip install pyyaml"], [])
    assert fixes(machine, missing.replace("yaml", "toml")) == []


def test_each_of_two_errors_in_one_output_gets_its_own_edit(machine):
    other = "ModuleNotFoundError: No module named 'tariffs'"
    steps = run(TEST, f"{ERROR}\n{other}", 1), edit("db.py", OLD, NEW), run(TEST, other, 1), edit("app.py", "a", "b")
    machine.chat().turn("run the tests", *steps, run(TEST))
    assert [[change["path"] for change in fixes(machine, text)[0]["edits"]] for text in (ERROR, other)] == [
        ["db.py"],
        ["app.py"],
    ]


def test_a_shared_heading_does_not_join_different_errors(machine):
    error = 'Error: Unsupported argument\nAn argument named "{}" is not expected here.'
    plan = "terraform plan"
    machine.chat().turn("plan", run(plan, error.format("ttl"), 1), edit("dns.tf", "ttl", "lifetime"), run(plan))
    assert fixes(machine, error.format("ttl"))
    assert fixes(machine, error.format("acl")) == []


def test_text_without_an_error_word_is_found_word_for_word(machine):
    paste = "-- shard {} drifted from its manifest --"
    machine.chat().turn(f"what now?\n{paste.format(4)}", run("./bin/reseal --all"), "Resealing mends a drifted shard.")
    assert "./bin/reseal --all" in machine.deja("fix", paste.format(17), cwd="shop").stdout
    assert fixes(machine, "shard 4 vanished from its manifest") == []


def test_a_fix_says_what_has_become_of_its_files(machine):
    solve(machine)
    file = machine.project() / "db.py"
    states = [fixes(machine, ERROR)[0]["edits"][0]["state"]]
    for content, modified in ((NEW, 1), (NEW, 2e9), (OLD, 2e9)):
        file.write_text(content)
        os.utime(file, (modified, modified))
        states.append(fixes(machine, ERROR)[0]["edits"][0]["state"])
    assert states == ["gone", "unchanged", "changed", "undone"]
    assert "this edit is no longer in it" in machine.deja("fix", ERROR, cwd="shop").stdout


def test_another_project_lends_only_the_fix_of_a_portable_error(machine):
    solve(machine, "ledger")
    solve(machine, "ledger", "KeyError: 'tenant_id'")
    shown = machine.deja("fix", ERROR, cwd="shop").stdout
    assert "fix from another project" in shown and "ledger" not in shown
    assert "orders test fails" not in shown and "error:" not in shown
    assert fixes(machine, "KeyError: 'tenant_id'", "ledger")
    assert fixes(machine, "KeyError: 'tenant_id'") == []


@pytest.mark.parametrize("setting", ['isolate = ["ledger"]', 'isolate = ["shop"]', 'exclude = ["ledger"]'])
def test_isolation_holds(machine, setting):
    solve(machine, "ledger")
    assert fixes(machine, ERROR)
    machine.configure(f"[projects]\n{setting}\n")
    assert fixes(machine, ERROR) == []


def test_input_may_be_dashes_colours_huge_or_missing(machine):
    solve(machine)
    assert CAUSE in machine.deja("fix", "--- FAIL:", "--verbose", "-x", ERROR, cwd="shop").stdout
    assert fixes(machine, "progress 1%\r" * 100_000 + f"\x1b[31m{ERROR}\x1b[0m\0\n")
    assert "pipe it in" in machine.deja("fix", cwd="shop", status=2).stderr


LOCKED = "fatal: Unable to create '/srv/shop/.git/index.lock': File exists."


def test_what_was_edited_before_a_commit_worked_again_is_not_the_fix(machine):
    commit = 'git commit -m "Round the totals"'
    machine.chat(date="2026-03-01").turn("commit", run(commit, LOCKED, 128), run("rm -f .git/index.lock"), run(commit))
    steps = (
        "The `index.lock` race again.",
        run("git status"),
        "Next is the tariff rounding.",
        edit("tariff.py", "1", "2"),
    )
    machine.chat(date="2026-03-02").turn("commit", run(commit, LOCKED, 128), *steps, run(TEST), run(commit))
    assert [(fix["commands"], fix["edits"]) for fix in fixes(machine, LOCKED)] == [(["rm -f .git/index.lock"], [])]


def test_an_error_that_only_the_agent_quoted_is_found(machine):
    error = "tariff ledger checksum must be eight hexadecimal digits"
    cause = f'The problem is the trimmed leading zero, so the parser throws "{error}".'
    machine.chat().turn("the page is blank", cause, edit("ledger.py", "hex(n)", "f'{n:08x}'"), "It is padded now.")
    [fix] = fixes(machine, f"LedgerError: {error}")
    assert cause in fix["explanation"] and fix["edits"][0]["path"] == "ledger.py"


def test_a_message_that_the_agent_wrote_into_the_code_is_no_sighting(machine):
    error = "tariff ledger checksum must be eight hexadecimal digits"
    machine.chat().turn("validate it", edit("ledger.py", "pass", "raise"), f'A bad one now gets "{error}".')
    assert fixes(machine, f"LedgerError: {error}") == []


def test_a_failure_that_was_explained_and_left_is_an_answer(machine):
    error = "error: Cannot find module '@octokit/rest' from '/srv/tmp/clones/a.test.ts'"
    reason = "The `@octokit/rest` failures come from a leftover clone in `tmp/clones`, not from this change."
    machine.chat().turn("test", run("bun test", error, 1), reason)
    shown = machine.deja("fix", error, cwd="shop").stdout
    assert reason in shown and ", answer]" in shown


def test_a_query_is_fixed_by_leaving_out_what_the_error_names(machine):
    error = 'Unknown JSON field: "merged"'
    machine.chat().turn(
        "is it in?", run("gh pr view 7 --json merged,state", error, 1), run("gh pr view 7 --json state")
    )
    assert fixes(machine, error)[0]["verified_by"] == "gh pr view 7 --json state"


def test_the_same_test_failing_for_a_new_reason_does_not_undo_the_first_fix(machine):
    failure = "sync_test.go:82: {}\n--- FAIL: TestReplicaHandshake (2.10s)"
    first, second = "sshd refused the locked account: connection closed", "fatal: ambiguous argument 'trunk'"
    chat = machine.chat().turn(failure.format(first), edit("Dockerfile", "!", "*"), "The account is unlocked now.")
    chat.turn(failure.format(second), edit("sync_test.go", "trunk", "main"), "The branch is called main.")
    assert [change["path"] for change in fixes(machine, first)[0]["edits"]] == ["Dockerfile"]


def test_two_long_commands_are_shown_by_how_they_differ(machine):
    error = "The following paths are ignored by one of your .gitignore files:"
    add = "git add " + " ".join(f"src/components/Widget{n}.tsx" for n in range(12))
    machine.chat().turn("commit", run(f"{add} dist/out.css", error, 1), run(add))
    assert "Widget11.tsx dist/out.css" in machine.deja("fix", error, cwd="shop").stdout


def test_the_summary_of_a_whole_task_does_not_explain_one_of_its_slips(machine):
    error = "src/auth.go:12:2: error returned from external package is unwrapped (wrapcheck)"
    summary = "The token is now refreshed because the probe runs before the push. " * 9
    steps = run("make lint", error, 1), edit("src/auth.go", "return err", "return wrap(probe, token)"), run("make lint")
    machine.chat().turn("refresh tokens", *steps, summary)
    assert fixes(machine, error)[0]["explanation"] == []


def test_a_probe_between_an_error_and_its_edit_is_not_the_fix(machine):
    probe = run(f"{TEST} -k lazy", "KeyError: 'tariff_region'", 1)
    steps = run(TEST, ERROR, 1), run("curl localhost:8000/orders"), probe, edit("db.py", OLD, NEW), run(TEST)
    machine.chat().turn("run the tests", *steps)
    assert [change["path"] for change in fixes(machine, ERROR)[0]["edits"]] == ["db.py"]
