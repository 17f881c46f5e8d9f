"""The moments that are no question: a conversation opens, a task goes on, a file is opened, a subagent starts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.machine import edit, run
from tests.recall.test_lessons import STAT, slip
from tests.stores import ingest

REASON = "The retry in `upload.py` must stay at three, because the bucket throttles a fourth attempt."
BUILT = "The invoice exporter now writes quarterly VAT summaries through `LedgerSink`, one sheet for each country."
TASK = "Extend the invoice exporter's quarterly VAT summaries with a LedgerSink sheet for refunds"


def context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def starts(machine, session="s", source="startup"):
    return machine.fire("SessionStart", session=session, source=source)


def reads(machine, name, session="s", tool="Read", **fields):
    given = {"file_path": str(machine.project() / name)}
    return context(machine.fire("PreToolUse", session=session, tool_name=tool, tool_input=given, **fields))


@pytest.fixture
def shop(machine):
    machine.hook_command()
    slip(machine, 1), slip(machine, 2)
    machine.chat().turn("uploads fail now and then", edit("src/upload.py", "tries = 9", "tries = 3"), REASON)
    machine.chat().turn("sort the imports", edit("src/app.py", "b, a", "a, b"), "Sorted the imports of the module.")
    machine.chat().turn("export quarterly VAT summaries from the invoice exporter", edit("src/vat.py", "", "x"), BUILT)
    ingest(machine)
    return machine


def test_pins_come_before_lessons_at_every_start_and_after_compaction(shop):
    shop.deja("remember", "--pin", "Never push to main.", cwd="shop")
    shop.deja("remember", "The staging port is 5433.", cwd="shop")
    for source in ("startup", "compact"):
        block = context(starts(shop, source=source))
        assert 0 < block.index("note: Never push to main.") < block.index("gh pr diff")
        assert "5433" not in block
    assert starts(shop, source="resume") == {}
    assert "Never push" not in shop.block("may I never push to main?", session="s")


def test_the_user_is_told_in_one_line_unless_that_is_turned_off(shop):
    assert starts(shop)["systemMessage"].startswith("deja recalled 1 lesson from 2026-03-02 (deja show ")
    shop.configure("[hook]\nnotice = false\n")
    ingest(shop)
    assert list(starts(shop, "t")) == ["hookSpecificOutput"]
    shop.settle()
    assert [entry["via"] for entry in shop.json("log")["entries"]] == ["opening", "opening"]


def test_a_conversation_that_began_before_the_store_was_ready_gets_its_opening_with_a_prompt(shop):
    shop.configure("[hook]\nnudge = false\n")
    assert starts(shop) == {}
    shop.settle()
    assert "--stat" in shop.block("hello", session="s")
    assert shop.block("hello again", session="s") == ""


def test_a_new_conversation_on_a_branch_gets_where_it_stood(machine):
    chat = machine.chat()
    chat.write(chat.line("user", "migrate the ledger tables to partitions", gitBranch="feat/ledger"))
    said = "The ledger tables are partitioned by month now, but the backfill for 2019 has not been run."
    chat.write(chat.line("assistant", [{"type": "text", "text": said}], gitBranch="feat/ledger"))
    machine.hook_command()
    ingest(machine)
    assert starts(machine) == {}
    machine.git("checkout", "-q", "-b", "feat/ledger", cwd=machine.project())
    block = context(starts(machine, "t"))
    assert "user: migrate the ledger tables" in block
    assert "backfill for 2019" in block


def test_a_file_brings_the_change_that_had_a_reason_once(shop):
    with ThreadPoolExecutor(3) as pool:
        blocks = list(pool.map(lambda tool: reads(shop, "src/upload.py", tool=tool), ("Read", "Edit", "Read")))
    assert [REASON in block for block in sorted(blocks)] == [False, False, True]
    assert REASON in reads(shop, "src/upload.py", agent_id="a1")
    assert reads(shop, "src/app.py") == reads(shop, "lib/upload.py") == reads(shop, "new.py") == ""


def test_a_change_that_is_no_longer_in_the_file_is_not_brought_up(shop):
    (shop.project() / "src").mkdir()
    (shop.project() / "src/upload.py").write_text("tries = 5\n")
    assert reads(shop, "src/upload.py") == ""


def test_a_known_error_is_answered_although_the_command_exited_0(shop):
    def ran(output, session):
        given = {"command": "gh pr diff 7 --stat 2>&1 | tail -5"}
        fields = {"tool_name": "Bash", "tool_input": given, "tool_response": {"stdout": output, "stderr": ""}}
        return context(shop.fire("PostToolUse", session=session, **fields))

    assert "--name-only" in ran(STAT, "s")
    assert ran(STAT, "s") == ran("3 files changed", "t") == ""


def test_a_subagent_gets_the_earlier_work_on_its_own_task(shop):
    shop.fire("PreToolUse", session="s", tool_name="Agent", tool_input={"prompt": TASK, "subagent_type": "Explore"})
    shop.block("no, wait", session="s")  # that one was refused, and never starts
    for task in ("Count the lines of the licence", TASK):
        given = {"prompt": task, "subagent_type": "Explore"}
        assert shop.fire("PreToolUse", session="s", tool_name="Agent", tool_input=given) == {}
    first, second = (shop.fire("SubagentStart", session="s", agent_id=name, agent_type="Explore") for name in "ab")
    assert first == {}
    assert BUILT in context(second)
    assert b"refunds" not in shop.stored_bytes()


def test_why_explains_every_moment(shop):
    def why(*arguments):
        return shop.json("why", *arguments, cwd="shop")

    assert "--stat" in why("--opening")["block"]
    assert REASON in why("--file", "src/upload.py")["block"]
    assert why("--file", "new.py")["reason"] == "no conversation has edited it"
    assert "--name-only" in why("--result", "gh pr diff --stat", STAT)["block"]
    assert BUILT in why("--subagent", TASK)["block"]
    assert "give one of" in shop.deja("why", "--opening", "--subagent", status=2).stderr


def test_the_usual_checks_are_told_and_a_release_is_not(machine):
    for n in (1, 2, 3):
        steps = run("just verify"), edit("a.py", "a", "b"), run("just verify"), run("npm publish")
        machine.chat().turn(f"task {n}", *steps, "Done.")
    machine.hook_command()
    ingest(machine)
    block = context(starts(machine))
    assert "ran ok: just verify" in block
    assert "publish" not in block
