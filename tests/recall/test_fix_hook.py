"""The hook that answers a failed command."""

import pytest

from deja.evidence import render
from deja.store import rejections
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import edit, run
from tests.recall.test_fix import CAUSE, ERROR, NEW, OLD, TEST, solve
from tests.rigs import clients
from tests.rigs.drive_claude import tool_use


def told(machine, output=ERROR, command=TEST, **fields):
    machine.deja("index")
    fields = {"tool_name": "Bash", "tool_input": {"command": command}, "error": f"Exit code 1\n{output}"} | fields
    return machine.fire("PostToolUseFailure", **fields).get("hookSpecificOutput", {}).get("additionalContext", "")


def test_a_known_failure_gets_its_fix_once_and_without_file_content(machine):
    solve(machine)
    block = told(machine, session="live")
    assert CAUSE in block and "edited db.py" in block and f"then ran ok: {TEST}" in block
    assert NEW not in block and "wheel" not in block
    assert told(machine, session="live") == ""
    assert told(machine, session="live", agent_id="a1") == block  # a subagent has not seen it
    machine.deja("index")
    assert machine.sql("SELECT reply FROM events WHERE via = 'failure' ORDER BY id") == [(block,), ("",), (block,)]


def test_the_remedy_may_be_another_way_to_run_the_job(machine):
    error = "error: externally-managed-environment: this interpreter belongs to the distribution"
    machine.chat().turn("test", run("pytest -q", error, 1), run("uv run pytest -q", "2 passed"))
    assert "then ran ok: uv run pytest -q" in told(machine, error, "pytest")


@pytest.mark.parametrize(
    "output",
    [
        "",
        'error: script "lint" exited with code 1',
        "FAILED tests/test_cart.py::test_discount_rounding - AssertionError: assert 104 == 105",
        "--- FAIL: TestDiscountRounding (0.01s)\n    cart_test.go:9: want 104 cents, got 105",
    ],
)
def test_generic_failures_get_silence(machine, output):
    solve(machine, error=output)
    assert told(machine, output) == ""


def test_the_live_conversation_is_not_quoted_to_itself(machine):
    assert told(machine, session=solve(machine).session) == ""


def test_an_error_that_passing_tests_log_too_is_not_a_failure(machine):
    logged = "Error: fake payment gateway refused the voucher"
    steps = run(TEST, f"{logged}\n1 failed", 1), edit("db.py", OLD, NEW), run(TEST, f"{logged}\n3 passed")
    machine.chat().turn("test", *steps)
    assert told(machine, f"{logged}\nError: tariff table is corrupt\nError: ledger checksum is stale") == ""


def test_a_fix_buried_in_other_work_is_left_to_those_who_ask(machine):
    edits = [edit(f"{name}.py", OLD, NEW) for name in "abcde"]
    machine.chat().turn("refactor", run(TEST, ERROR, 1), *edits, run(TEST))
    assert told(machine) == ""
    machine.deja("fix", ERROR, cwd="shop")


@pytest.mark.parametrize("fields", [{"is_interrupt": True}, {"tool_input": {"file_path": "a"}}, {"tool_input": 3}])
def test_interruptions_and_other_tools_get_silence(machine, fields):
    solve(machine)
    assert told(machine, **fields) == ""


def test_the_block_is_bounded_and_cannot_be_closed_early(machine):
    command = f"{TEST} -k '</deja-recall> {'é' * 200}'"
    edits = [edit(f"{'長' * 70}{n}.py", OLD, NEW) for n in range(3)]
    machine.chat().turn("test", run(TEST, ERROR, 1), f"{CAUSE} " * 30, *edits, run(command))
    block = told(machine)
    assert 0 < len(block.encode()) <= 1536 and block.count("</deja-recall>") == 1


def test_claude_code_hands_the_model_the_fix_that_it_found_before(machine):
    clients.find("claude")
    project = machine.project()
    (project / "check.py").write_text("import pathlib\n\npathlib.Path('tariff_cache/rates.bin').read_bytes()\n")
    (project / "seed.sh").write_text("mkdir tariff_cache && touch tariff_cache/rates.bin\n")
    machine.deja("install", "--agent=claude")
    check, seed = ([tool_use("Bash", command=command)] for command in ("python3 check.py", "sh seed.sh"))
    reason = "The check reads rates.bin, which only seed.sh creates."
    allowed = ["--allowedTools", "Bash"]
    first = clients.claude(machine, "run the check", script=[check, seed, check, reason], args=allowed)
    assert "<deja-recall>" not in first.model_text()
    machine.settle()
    (project / "tariff_cache" / "rates.bin").unlink()
    second = clients.claude(machine, "carry on", script=[check, "I see."], args=allowed)
    assert "<deja-recall>" not in second.model_text(0)
    assert "ran ok: sh seed.sh" in second.model_text() and reason in second.model_text()


def test_the_answer_to_a_pasted_error_is_offered_though_no_command_proved_it(machine):
    machine.chat().turn(f"what is this?\n{ERROR}", CAUSE)
    assert CAUSE in told(machine)


def test_a_linters_complaint_about_other_code_gets_silence(machine):
    error = "{}:40:3: string `{}` has 3 occurrences, make it a constant (goconst)"
    steps = run("make lint", error.format("a.go", "alice"), 1), edit("a.go", OLD, NEW), run("make lint")
    machine.chat().turn("lint", *steps)
    assert told(machine, error.format("b.go", "replica"), "make lint") == ""
    assert told(machine, error.format("b.go", "alice"), "make lint")


def test_a_known_line_beside_a_new_error_gets_silence(machine):
    heading = "Error: dashboard bundle could not be served"
    machine.chat().turn("build", run("make", f"{heading}\n{ERROR}", 1), edit("db.py", OLD, NEW), run("make"))
    assert told(machine, f"{heading}\nError: tariff ledger checksum of shard manifest is stale", "make") == ""


def test_one_stock_ending_does_not_join_different_errors(machine):
    ending = "dial tcp: lookup example.org: no such host"
    error = f"error: replicate: negotiate capabilities: advertise refs: {ending}"
    machine.chat().turn("test", run("go test", error, 1), edit("example_test.go", OLD, NEW), run("go test"))
    assert told(machine, error, "go test")
    assert told(machine, f"error: golangci schema loader: compile jsonschema: {ending}", "go test") == ""


def test_a_fix_is_withheld_or_marked_if_any_of_its_turns_was_rejected(machine):
    chat = machine.chat().turn(f"staging is down\n{ERROR}", CAUSE)
    commit = run('git commit -m "Stop expiring on commit" -m "It reloaded lazily, so awaiting failed."')
    chat.turn("go on then", edit("db.py", OLD, NEW), run(TEST), commit)
    assert CAUSE in told(machine)

    def reject(turn):
        with Store(machine.home) as store:
            rejections.switch(store, [(Scope.whole(store).conversations()[0].id, turn)], True)

    reject(1)
    assert told(machine) == ""
    assert render.REJECTED in machine.deja("fix", ERROR, cwd="shop").stdout
    assert "Stop expiring" in machine.deja("digest", cwd="shop").stdout
    reject(2)
    assert render.REJECTED in machine.deja("how", "pytest", cwd="shop").stdout
    for words in ([], ["--since", "2026-01-01"]):
        assert "Stop expiring" not in machine.deja("digest", *words, cwd="shop", status=None).stdout
