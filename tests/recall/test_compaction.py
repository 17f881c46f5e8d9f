"""The round trip of a compaction, and its benchmark."""

import fcntl
import json
import threading

from tests.machine import FIXTURES, edit, run
from tests.recall.test_fix import CAUSE, solve
from tests.recall.test_fix_hook import told
from tests.rigs import clients
from tests.rigs.drive_claude import tool_use

BROKEN = "error[E0432]: unresolved import `tariff::Zone`"
QUESTION = "why did we choose zstd for the ledger snapshots?"
ANSWER = "We chose zstd for the ledger snapshots because gzip doubled the restore time."


def work(machine):
    chat = machine.chat().turn("which compression for ledger snapshots?", ANSWER)
    return chat.turn(
        "add zones",
        run("cargo fmt", "error: stale lockfile", 1),
        run("cargo fmt"),
        run("cd api && RUST_LOG=debug cargo test -p tariff 2>&1 | tail"),
        run("ls src"),
        edit("src/zones.rs", "a", "b"),
        run("cargo build", BROKEN, 101),
    )


def boundary(chat):
    marker = chat.line("system", "", subtype="compact_boundary")
    chat.write(marker, chat.line("user", "We worked on zones.", isCompactSummary=True))


def compact(machine, chat):
    """What the model gets. The boundary is not in the transcript yet."""
    assert machine.fire("PreCompact", session=chat.session, trigger="auto") == {}
    reply = machine.fire("SessionStart", session=chat.session, source="compact")
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


def test_the_working_state_is_restored_from_what_was_not_yet_indexed(machine):
    lines = compact(machine, work(machine)).split("\n")
    assert lines[2:-1] == [
        "failed, not resolved: cargo build",
        f"> {BROKEN}",
        "ran ok: RUST_LOG=debug cargo test -p tariff (in api)",
        "ran ok: cargo fmt",
        "edited, latest first: src/zones.rs",
    ]


def test_a_resolved_error_is_not_restored_and_mere_talk_gets_no_block(machine):
    assert "E0432" not in compact(machine, work(machine).turn("go on", run("cargo build")))
    assert compact(machine, machine.chat().turn("hello", "Hello.")) == ""


def test_a_long_conversation_still_fits_the_block(machine):
    steps = [step for n in range(200) for step in (run(f"make target-{n}"), edit(f"src/файл{n}.c", "a", "b"))]
    failure = run("make all", "\n".join(f"error: {'ошибка' * 40} {n}" for n in range(30)), 2)
    block = compact(machine, machine.chat().turn("build", *steps, failure))
    assert len(block.encode()) <= 1536
    assert all(part in block for part in ("make target-199", "src/файл199.c", "not resolved: make all"))


def test_the_compacted_part_is_recallable_before_and_after_the_boundary_is_read(machine):
    chat = work(machine)
    machine.deja("index")
    assert machine.block(QUESTION, session=chat.session) == ""
    compact(machine, chat)
    assert ANSWER in machine.block(QUESTION, session=chat.session)
    boundary(chat)
    chat.turn("which queue for courier webhooks?", "We chose NATS for the courier webhooks because it is embedded.")
    machine.deja("index")
    assert machine.block(QUESTION, session=chat.session) == ""  # it has been shown
    assert machine.block("why did we choose NATS for the courier webhooks?", session=chat.session) == ""
    compact(machine, chat)
    assert "NATS" in machine.block("why did we choose NATS for the courier webhooks?", session=chat.session)
    compact(machine, chat)
    assert ANSWER in machine.block(QUESTION, session=chat.session)


def test_a_fix_from_before_the_compaction_is_offered_again(machine):
    chat = solve(machine)
    compact(machine, chat)
    boundary(chat)
    assert CAUSE in told(machine, session=chat.session)


def test_a_fix_made_since_a_compaction_in_the_same_turn_is_still_in_context(machine):
    chat, later = machine.chat().turn("start"), solve(machine)
    boundary(chat)
    chat.write(*later.path.read_bytes().splitlines(keepends=True)[1:])
    later.path.unlink()
    assert told(machine, session=chat.session) == ""
    assert CAUSE in told(machine)


def test_precompact_outlasts_the_usual_deadline_when_the_worker_is_busy(machine):
    machine.hook_command()
    machine.deja("index")
    chat = work(machine)
    with open(machine.home.lock) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        release = threading.Timer(1.5, fcntl.flock, (lock, fcntl.LOCK_UN))
        release.start()
        assert BROKEN in compact(machine, chat)
        release.join()


def test_claude_code_gets_its_state_back_and_recalls_what_was_dropped(machine):
    clients.find("claude")
    (machine.project() / "check.py").write_text("import tariff_zones\n")
    machine.deja("install", "--agent=claude")
    good, bad = "TZ=UTC python3 -m compileall -q check.py", "python3 check.py"
    script = [*([tool_use("Bash", command=command)] for command in (good, bad)), ANSWER, "Some work was done.", "OK"]
    prompts = "pick a compression for ledger snapshots", "/compact", QUESTION
    sent = clients.claude(machine, *prompts, script=script, args=["--allowedTools", "Bash"]).model_text()
    assert "Some work was done." in sent
    assert f"ran ok: {good}" in sent
    assert "> ModuleNotFoundError: No module named 'tariff_zones'" in sent
    assert any(ANSWER in piece.partition("</deja-recall>")[0] for piece in sent.split("<deja-recall>")[1:])


def test_the_benchmark_counts_what_summary_block_and_recall_have(machine):
    chat = work(machine)
    chat.write(chat.line("system", "", subtype="compact_boundary"))
    chat.write(chat.line("user", "We ran cargo fmt.", isCompactSummary=True))
    chat.turn("more", run("make later"))
    report = bench(machine, chat.path)
    assert report["commands"] == {"items": 2, "summary": 1, "block": 2, "summary_or_block": 2, "recall": 2}
    assert report["errors"] == {"items": 2, "summary": 0, "block": 1, "summary_or_block": 1, "recall": 2}


def test_the_benchmark_is_seeded_and_refuses_transcripts_without_a_compaction(machine):
    report = bench(machine)
    assert report == bench(machine) != bench(machine, "--seed", 2)
    assert report["commands"]["block"] > report["commands"]["summary"]
    assert "none of" in machine.deja("bench", "compaction", FIXTURES / "pi", status=2).stderr


def bench(machine, *args):
    return json.loads(machine.deja("bench", "compaction", "--json", *args).stdout)
