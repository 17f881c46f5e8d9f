"""deja's writers are killed at random points while eight conversations fire hooks. None waits, and nothing differs.

KILLS=100 KILLS_SEED=2 pytest -s tests/ingest/test_kills.py
"""

import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import zstandard

from deja.archive.forget import Selection, forget
from deja.ingest import readers, run, worker
from deja.sources.formats import lines
from deja.store import integrity, lock, syncing, tombstones
from deja.sync import background
from deja.system import host
from tests.hook.test_faults import calls_made, eventually, some_history, workers
from tests.machine import FIXTURES, Machine, edit
from tests.machine import run as command
from tests.stores import QUESTION, back_up, content, files_holding, ingest, search_tables, solved, start
from tests.sync import fleet

KILLS, SEED = int(os.environ.get("KILLS", 8)), os.environ.get("KILLS_SEED", "1")
CONVERSATIONS, TURNS = 8, 4
EXCUSED = ("gave up at its deadline", "the store is busy")  # the hook then stays silent, as it should


class Indexing:
    """What is killed, from which beginning, and what has to come of it."""

    def __init__(self, machine):
        self.machine = machine
        some_history(machine)
        solved(machine)

    def first(self):
        self.again()

    def again(self):
        worker.work(self.machine.home, lock.locked(self.machine.home).__enter__())

    def finish(self):
        """What a user would do about an interruption, if anything."""

    def outcome(self):
        home = self.machine.home
        return content(self.machine), fleet.notes(self.machine), set(tombstones.load(home))


class Migration(Indexing):
    def __init__(self, machine):
        super().__init__(machine)
        release = FIXTURES / "stores" / "0.1.0"
        ignore = shutil.ignore_patterns("export.jsonl", "store.db.zst")
        shutil.copytree(release, machine.home.data, ignore=ignore, dirs_exist_ok=True)
        Path(machine.home.store).write_bytes(zstandard.decompress((release / "store.db.zst").read_bytes()))
        machine.sql("DELETE FROM roots")  # they lie outside the temporary home


class Forgetting(Indexing):
    def __init__(self, machine):
        super().__init__(machine)
        solved(machine).turn("the axolotl is a secret", "Noted: axolotl.")
        for text in ("The axolotl signs.", "Round half up."):
            fleet.remember(machine, text)
        ingest(machine)
        back_up(machine)

    def first(self):
        forget(self.machine.home, Selection(matching="axolotl"))

    def finish(self):
        """Either it had not begun, or the worker has finished it."""
        left = [row for row in content(self.machine) if "axolotl" in repr(row)]
        if left:
            assert len(left) == 3 and not tombstones.load(self.machine.home)
            self.first()
        assert files_holding(self.machine, "axolotl") == []


class Syncing(Indexing):
    def __init__(self, machine):
        super().__init__(machine)
        self.laptop, self.shared = Machine(machine.root.with_name("laptop")), machine.root.with_name("shared")
        machine.chat().turn("the axolotl is a secret", "Noted.")
        fleet.through(machine, self.shared)
        fleet.through(self.laptop, self.shared, key_from=machine)
        some_history(self.laptop)
        fleet.remember(self.laptop, "Round half up.")
        fleet.forgets(self.laptop, matching="axolotl")
        fleet.through(self.laptop, self.shared)
        fleet.remember(machine, "Ship on Tuesdays.")

    def again(self):
        background.sync_all(self.machine.home)

    def finish(self):
        for machine in (self.machine, self.laptop):
            assert not fleet.through(machine, self.shared).trouble
        assert b"axolotl" not in fleet.opened(self.shared, self.machine)
        assert files_holding(self.machine, "axolotl") == []

    def outcome(self):
        return fleet.memory(self.machine), fleet.memory(self.laptop)


class Crowd:
    """Conversations that grow, and fire every kind of event but that of a compaction, which waits by design."""

    def __init__(self, machine):
        self.machine, self.seconds = machine, []
        self.chats, self.turns = [machine.chat(date="2026-03-09") for _ in range(CONVERSATIONS)], []
        for n, chat in enumerate(self.chats):
            for turn in range(TURNS):
                chat.turn(f"tune gauge{n}x{turn}", edit("a.py", "x", f"z{n}"), command("make"), f"Tuned {n}.{turn}.")
                self.turns.append((turn, chat, chat.path.read_bytes()))
                chat.path.unlink()
        file, failed = {"file_path": str(machine.project() / "a.py")}, "Exit code 1\nE  KeyError: 'rate00'"
        self.events = [
            *[("UserPromptSubmit", {"prompt": QUESTION})] * 2,
            ("SessionStart", {"source": "startup"}),
            ("PreToolUse", {"tool_name": "Edit", "tool_input": file}),
            ("PreToolUse", {"tool_name": "Agent", "tool_input": {"prompt": QUESTION}}),
            ("SubagentStart", {"agent_id": "a1", "agent_type": "general-purpose"}),
            ("PostToolUseFailure", {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": failed}),
            ("Stop", {}),
        ]
        self.turn = 0

    def grow(self):
        for turn, chat, data in self.turns:
            if turn == self.turn:
                chat.write(data)
        self.turn += 1

    def fire(self, chance):
        """One event from each conversation, all at once."""
        self.grow()
        with ThreadPoolExecutor(CONVERSATIONS) as pool:
            list(pool.map(self._fire, self.chats, chance.sample(self.events, CONVERSATIONS)))

    def _fire(self, chat, event):
        started = time.monotonic()
        reply = self.machine.fire(event[0], session=chat.session, **event[1])
        self.seconds.append(time.monotonic() - started)
        assert reply.keys() <= {"hookSpecificOutput", "systemMessage"}
        assert "has stopped" not in reply.get("systemMessage", "")

    def end(self):
        while self.turn < TURNS:
            self.grow()
        self.turn = 0


def cost(action, path):
    """Its calls into SQLite and the system, and its seconds of CPU."""

    def measure():
        calls = calls_made(action)
        path.write_text(f"{calls} {time.process_time()}")

    assert os.waitpid(start(measure), 0)[1] == 0
    return map(float, path.read_text().split())


def strike(action, crowd, chance, calls, seconds):
    """Returns whether the action was killed before its end.

    Between two calls it is first frozen, with whatever locks it holds, and the hooks have to come back all the same.
    Otherwise the kernel ends it at a moment of its CPU time, which may be within a commit.
    """
    share, freezes, parallel = chance.random(), chance.random() < 0.6, chance.random() < 0.2

    def victim():
        own = os.getpid()  # its readers inherit the count
        readers.PARALLEL_BYTES = 0 if parallel else readers.PARALLEL_BYTES
        if freezes:
            calls_made(action, 1 + int(share * calls), lambda: os.getpid() == own and os.kill(own, signal.SIGSTOP))
        else:
            signal.setitimer(signal.ITIMER_PROF, share * seconds + 1e-6)
            calls_made(action)

    child, status = start(victim), None
    try:
        status = os.waitpid(child, os.WUNTRACED)[1] if freezes else None
        crowd.fire(chance)
    finally:
        if status is not None and os.WIFSTOPPED(status):
            os.kill(child, signal.SIGKILL)
        if status is None or os.WIFSTOPPED(status):
            status = os.waitpid(child, 0)[1]
    assert os.waitstatus_to_exitcode(status) in (0, -signal.SIGKILL, -signal.SIGPROF)
    return bool(status)


@pytest.mark.parametrize("kind", [Indexing, Migration, Forgetting, Syncing])
def test_kills_block_no_prompt_and_change_no_outcome(kind, machine, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(run, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(lines, "BATCH_BYTES", 3000)
    monkeypatch.setattr(syncing, "request", lambda _: None)
    machine.hook_command()
    job, crowd, home = kind(machine), Crowd(machine), machine.home
    beginning = shutil.copytree(tmp_path, tmp_path_factory.mktemp("kills") / "beginning")

    def settle():
        machine.settle()
        eventually(lambda: not workers(machine))

    def conclude():
        crowd.end()
        ingest(machine)
        job.finish()
        settle()
        log = Path(home.log).read_text().splitlines() if os.path.exists(home.log) else []
        assert [line for line in log if not any(words in line for words in EXCUSED)] == []
        assert integrity.archive_damage(home) == ""
        return job.outcome()

    calls, seconds = cost(job.first, beginning.with_name("cost"))
    undisturbed, killed, rounds = conclude(), 0, 0
    while killed < KILLS / 4:
        rounds += 1
        assert rounds <= 2 * KILLS, "the victims keep finishing first"
        for folder in list(tmp_path.iterdir()):
            shutil.rmtree(folder)
        shutil.copytree(beginning, tmp_path, dirs_exist_ok=True)
        # The victim stands for the background process, so the hooks' workers may start no other.
        held = host.try_lock(syncing.path(home, syncing.BACKGROUND)) if syncing.is_set_up(home) else None
        chance = random.Random(f"{SEED} {kind.__name__} {rounds}")
        killed += strike(job.first, crowd, chance, calls, seconds)
        killed += strike(job.again, crowd, chance, calls / 2, seconds / 2)  # while it recovers
        assert conclude() == undisturbed, rounds
        tables = search_tables(machine)
        ingest(machine, rebuild=True)
        assert search_tables(machine) == tables, rounds
        if held is not None:
            os.close(held)
    print(f"\n{kind.__name__}: {killed} kills, {len(crowd.seconds)} hooks, the slowest {max(crowd.seconds):.2f} s")
