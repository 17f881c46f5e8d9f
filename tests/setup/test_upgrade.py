"""After an upgrade that only replaces the package, a worker brings all that `deja install` wrote up to date."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deja.setup import program
from deja.setup.parts.hooks import CLAUDE_EVENTS
from tests.machine import Machine
from tests.rigs.homes import AWKWARD, put, snapshot
from tests.setup.packages import wait_until

EVENTS = {event.name for event in CLAUDE_EVENTS}
FOLLOW = "from deja.setup.upgrade import follow; follow()"


@pytest.fixture
def machine(tmp_path):
    """As 0.1.0 left it: fewer events under the long command, another launcher, and no record of the package."""
    machine = Machine(tmp_path / AWKWARD)
    machine.deja("install", "--no-index", "--agent", "claude", "--agent", "codex")
    machine.lib, machine.settings = machine.root / ".local/lib/deja", machine.root / ".claude/settings.json"
    words = " ".join(map(program.quote, [str(machine.lib / "hook.sh"), machine.home.log, "claude"]))
    handler = {"type": "command", "command": f"set -- {words}; {program._GUARD}", "timeout": 9}
    hooks = {name: [{"hooks": [handler]}] for name in ("UserPromptSubmit", "Stop")}
    machine.settings.write_text(json.dumps({"model": "mine", "hooks": hooks}))
    with (machine.lib / "hook.sh").open("a") as launcher:
        launcher.write("# of an earlier release\n")
    (machine.lib / "build").unlink()
    yield machine
    machine.settle()


def follow(machine, python=sys.executable, **variables):
    subprocess.run([python, "-c", FOLLOW], env=machine.env | variables, cwd=machine.root, check=True)


def hooks(machine):
    return json.loads(machine.settings.read_text()).get("hooks", {})


def is_launcher_old(machine):
    return "earlier release" in (machine.lib / "hook.sh").read_text()


def test_the_worker_that_a_hook_starts_adds_the_new_events_and_keeps_codexs_approval(machine):
    codex = (machine.root / ".codex/hooks.json").read_bytes()
    (machine.root / ".gemini").mkdir()
    machine.fire("Stop")
    wait_until(lambda: (mark := machine.lib / "build").exists() and b"unfinished" not in mark.read_bytes())
    assert set(hooks(machine)) == EVENTS and not is_launcher_old(machine)
    assert hooks(machine)["Stop"][0]["hooks"][0]["timeout"] == 9 and '"mine"' in machine.settings.read_text()
    assert (machine.root / ".codex/hooks.json").read_bytes() == codex
    assert not os.listdir(machine.root / ".gemini")


def test_it_happens_once(machine):
    follow(machine)
    machine.settings.write_text(machine.settings.read_text().replace('"PreCompact"', '"Other"'))
    follow(machine)
    assert "PreCompact" not in hooks(machine)


def test_what_was_taken_out_stays_out(machine):
    machine.deja("uninstall", "--agent", "codex")
    machine.settings.write_text("{}")
    shutil.rmtree(machine.root / ".claude/skills")
    before = snapshot(machine)
    follow(machine)
    assert snapshot(machine) == before and not is_launcher_old(machine)


def test_nothing_comes_back_after_an_uninstall(machine):
    machine.deja("uninstall")
    before = snapshot(machine, skip=())
    follow(machine)
    assert snapshot(machine, skip=()) == before


def test_another_copy_of_deja_takes_nothing_over(machine, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python").symlink_to(sys.executable)
    follow(machine, tmp_path / "bin/python", PYTHONPATH=os.pathsep.join([str(program.PACKAGE.parent), *sys.path]))
    assert is_launcher_old(machine)


def test_the_hooks_keep_their_store_whichever_the_worker_has(machine):
    follow(machine, DEJA_DATA_DIR=str(machine.root / "other"))
    assert not is_launcher_old(machine) and "/other" not in (machine.lib / "hook.sh").read_text()


def test_a_store_that_is_gone_is_still_missed(machine):
    machine.deja("index")
    shutil.rmtree(machine.home.data)
    follow(machine)
    assert "the store is gone" in machine.deja("index", status=2).stderr


def test_settings_that_do_not_parse_are_logged_once_and_tried_again_a_day_later(machine):
    sound = machine.settings.read_text()
    put(machine, machine.settings, sound + ",")
    for _ in range(2):
        follow(machine)
    assert Path(machine.home.log).read_text().count("settings.json was left alone") == 1
    put(machine, machine.settings, sound)
    os.utime(machine.lib / "build", (0, 0))
    follow(machine)
    assert set(hooks(machine)) == EVENTS
