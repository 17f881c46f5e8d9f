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
