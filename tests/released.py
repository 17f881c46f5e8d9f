"""Have a released deja write a data directory and an export, as a fixture for tests/store/test_upgrade.py.

    unshare -rm sh -c 'mount -t tmpfs none /home && python -m tests.released DEJA tests/fixtures/stores/VERSION'

The private /home gives the fixture neutral paths. A fixture is made once for each release, and never again.
"""

import shutil
import sys
from pathlib import Path

import zstandard

from tests import machine as machines
from tests.histories import lay_out
from tests.machine import Machine, edit, run
from tests.stores import QUESTION, samples, solved, with_remote

HOME = "/home/dev"
AGENTS = "aider cline codex copilot cursor cursor-cli gemini goose opencode pi qwen roo".split()


def lay_out_transcripts(machine):
    samples(machine)
    for agent in AGENTS:
        lay_out(agent, machine.root)


def live(machine):
    """Use all that leaves something behind."""
    lay_out_transcripts(machine)
    machine.deja("install", "--no-index", "--agent", "claude")
    billing = with_remote(machine, "billing", "https://example.com/acme/billing.git")
    chat = solved(machine, billing).turn("the axolotl is a secret", "Noted.")
    chat.turn(
        "先检查redis连接超时的问题, café", run("make", "error: no rule", exit=2), edit("Makefile", "a", "b"), "已修复。"
    )
    doomed = machine.chat("blog").turn("the numbat draft", "Drafted.")
    machine.deja("index")
    notes = ("Deploy on Fridays.", "The pangolin signs.", "Round half up.", "Amounts are integer cents.")
    ids = [machine.json("remember", note, cwd=billing)["id"] for note in notes]
    machine.deja("remember", "Deploy on Tuesdays.", "--replaces", ids[0], cwd=billing)
    machine.deja("notes", "remove", ids[2])
    machine.deja("remember", "Write commit subjects in the imperative.", "--subject", "team/style", "--section", "Git")
    for selection in ([f"{chat.session}:2"], [doomed.session], ["--matching", "pangolin"]):
        machine.deja("forget", *selection, "--yes")
    machine.deja("reject", f"{chat.session}:3")
    for prompt in (QUESTION, "what is the weather like"):
        machine.block(prompt, billing)
        machine.settle()
    machine.sql("UPDATE meta SET value = value - 7200 WHERE key = 'created'")  # a backup is due
    machine.deja("index")
    machine.settle()


def main(deja, target):
    machines.DEJA, target = Path(deja), Path(target).resolve()
    if Path(HOME).exists():
        sys.exit(f"{HOME} exists; mount an empty /home first")
    machine = Machine(HOME)
    live(machine)
    data = Path(machine.home.data)
    for name in ("notes", "backups"):
        shutil.copytree(data / name, target / name)
    for name in ("notes.log", "notes.counts", "forgotten", "rulings"):
        shutil.copy(data / name, target)
    machine.deja("export", target / "export.jsonl")
    (target / "store.db.zst").write_bytes(zstandard.compress((data / "store.db").read_bytes(), 19))


if __name__ == "__main__":
    main(*sys.argv[1:])
