"""The main job on Windows, as real processes in a throwaway profile. `.ci/wine` runs this on Linux.

The shared fixtures need POSIX, so on Windows: `pytest --noconftest tests/system/test_windows.py`, with deja installed.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
import uuid
import venv
from contextlib import closing
from pathlib import Path

import click
import pytest

from deja.cli.group import COMMANDS, cli
from deja.store.folders import portable
from deja.system import host
from deja.system.files import append

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows, or .ci/wine")

DEJA = Path(sysconfig.get_path("scripts"), "deja.exe")
QUESTION = "why does flushLedger hang on shutdown"
ANSWER = "flushLedger waited on a closed queue at shutdown, says Зоя. Fixed by calling drainQueue first."


class Profile:
    def __init__(self, root):
        self.root, self.shop = root, root / "code" / "Shop"
        (self.shop / ".git").mkdir(parents=True)
        (self.shop / ".git/description").touch()
        (self.shop / "src").mkdir()
        self.data, self.lib = root / "data", root / ".local/lib/deja"
        kept = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATH", "PATHEXT", "TEMP")}
        places = {"USERPROFILE": root, "HOME": root, "APPDATA": root / "Roaming", "LOCALAPPDATA": root / "Local"}
        places |= {"DEJA_DATA_DIR": self.data, "DEJA_CONFIG": root / "config.toml"}
        self.env = kept | {name: str(path) for name, path in places.items()}

    def run(self, command, stdin="", cwd=None, status=0):
        options = {"env": self.env, "cwd": cwd or self.shop, "shell": isinstance(command, str), "timeout": 90}
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, **options)
        output = (done.stdout + done.stderr).decode()
        assert done.returncode == status and "Traceback" not in output, output
        return output

    def deja(self, *arguments, **options):
        return self.run([DEJA, *arguments], **options)

    def chat(self, prompt, answer, cwd=None, edited=None, padding=0):
        session, cwd = str(uuid.uuid4()), str(cwd or self.shop)
        messages = [("user", prompt), ("assistant", [{"type": "text", "text": answer}])]
        if edited:
            given = {"file_path": str(edited), "old_string": "close()", "new_string": "drainQueue()"}
            messages.insert(1, ("assistant", [{"type": "tool_use", "id": "t", "name": "Edit", "input": given}]))
            messages.insert(2, ("user", [{"type": "tool_result", "tool_use_id": "t", "content": "Updated."}]))
        shared = {"sessionId": session, "cwd": cwd, "timestamp": "2026-03-04T12:00:00.000Z"}
        records = [
            {"type": role, "uuid": str(uuid.uuid4()), "message": {"role": role, "content": content}, **shared}
            for role, content in messages
        ] + [{"type": "progress", "data": "x" * 1000}] * padding
        path = self.root / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", cwd)[-40:] / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return session

    def command(self):
        settings = json.loads((self.root / ".claude/settings.json").read_bytes())
        return settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]

    def fire(self, event, cwd=None, **fields):
        payload = {"hook_event_name": event, "session_id": str(uuid.uuid4()), "cwd": str(cwd or self.shop), **fields}
        return self.run(self.command(), json.dumps(payload, ensure_ascii=False) + "\n")

    def block(self, prompt, cwd=None):
        reply = json.loads(self.fire("UserPromptSubmit", cwd, prompt=prompt) or "{}")
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def settle(self):
        with host.locked(str(self.data / "ingest.lock")):
            pass


@pytest.fixture
def profile(tmp_path):
    profile = Profile(tmp_path.resolve() / "Zoë O'Neil 日本")
    (profile.shop / "src/ledger.py").write_text("drainQueue()\n")
    profile.session = profile.chat(QUESTION, ANSWER, edited=profile.shop / "src/ledger.py")
    assert "The hook answers" in profile.deja("install", "--agent", "claude")
    yield profile
    profile.settle()
    log = profile.data / "deja.log"
    assert not log.exists() or "Error" not in log.read_text("utf-8")


def test_the_hook_recalls_in_the_project_however_its_path_is_spelled(profile):
    assert "says Зоя" in profile.block(QUESTION)
    assert "drainQueue" in profile.block(QUESTION, cwd=str(profile.shop / "src").replace("Shop", "SHOP"))
    assert profile.block(QUESTION, cwd=profile.root) == profile.block("write a haiku about autumn") == ""
    profile.chat(
        "tidy the imports", "Tidied.", cwd=str(profile.shop)[0].lower() + str(profile.shop)[1:].replace("Shop", "shop")
    )
    profile.deja("index")
    assert profile.deja("projects").lower().count("code/shop") == 1


def test_a_detached_worker_indexes_what_is_new_and_frees_the_lock(profile):
    profile.chat(
        "why is renderInvoice slow on big orders", "renderInvoice loaded each row alone. Fixed with prefetchRows."
    )
    assert profile.fire("Stop") == ""
    assert host.try_lock(str(profile.data / "ingest.lock")) is None, "the hook waited for its worker"
    profile.settle()
    assert "prefetchRows" in profile.block("why is renderInvoice slow on big orders")
    assert (profile.data / "ingest.lock").stat().st_size == 0


def test_the_commands_and_the_server_work(profile):
    assert "says Зоя" in profile.deja("recall", "flushLedger", "Зоя")
    assert "src/ledger.py" in profile.deja("blame", "src\\ledger.py")
    profile.deja("remember", "Deploys freeze in December — всегда.")
    assert "всегда" in profile.deja("recall", "deploys freeze")
    profile.deja("doctor")
    server = json.loads((profile.root / ".claude.json").read_bytes())["mcpServers"]["deja"]
    call = {"id": 1, "method": "tools/call", "params": {"name": "recall", "arguments": {"query": "flushLedger"}}}
    assert "drainQueue" in profile.run([server["command"], *server["args"]], json.dumps(call) + "\n")


def test_every_command_loads():
    assert all(cli.get_command(click.Context(cli), name) for name in COMMANDS)


def test_history_is_exported_forgotten_and_repaired(profile):
    profile.chat("the pangolin plan", "Noted.")
    profile.deja("index")
    profile.deja("export", profile.root / "all.jsonl")
    with closing(sqlite3.connect(profile.data / "store.db")) as db, db:
        db.execute("UPDATE meta SET value = value - 7200 WHERE key = 'created'")  # a backup is due
    profile.deja("index")
    profile.deja("forget", "--matching", "pangolin", "--yes")
    profile.deja("import", profile.root / "all.jsonl")
    profile.deja("recall", "pangolin", status=1)
    shutil.rmtree(profile.root / ".claude/projects")
    (profile.data / "store.db").write_bytes(b"damaged" * 1000)
    profile.deja("doctor", "--repair")
    assert "drainQueue" in profile.deja("recall", "flushLedger")


def test_an_excluded_folder_stays_out_and_many_files_are_read_in_parallel(profile):
    (profile.root / "config.toml").write_text("projects.exclude = ['~/code/shop']\n")
    for number in range(3):
        profile.chat(f"about wombat{number}", "Noted.", cwd=profile.root / "code", padding=4000)
    profile.deja("index")
    assert "wombat2" in profile.deja("recall", "wombat2", cwd=profile.root / "code")
    assert profile.block(QUESTION) == ""


def test_the_hook_keeps_its_deadline_and_never_blocks_a_prompt(profile):
    with subprocess.Popen(profile.command(), shell=True, env=profile.env, stdin=subprocess.PIPE) as hook:
        assert hook.wait(60) == 0  # with its input still open
    assert "gave up at its deadline" in (profile.data / "deja.log").read_text("utf-8")
    (profile.lib / "launcher.py").unlink()
    assert profile.fire("UserPromptSubmit", prompt=QUESTION) == ""


def test_uninstalling_leaves_only_the_data(profile):
    profile.deja("uninstall")
    assert not profile.lib.exists() and os.listdir(profile.root / ".claude") == ["projects"]
    assert "drainQueue" in profile.deja("recall", "flushLedger")


def build_environment(profile, name):
    """One like install.ps1's, but with the packages of this one. Returns its Python."""
    from pip._vendor.distlib.scripts import ScriptMaker

    folder = profile.lib / "envs" / name
    venv.create(folder)
    (folder / "Lib/site-packages/shared.pth").write_text(sysconfig.get_path("purelib"))
    maker = ScriptMaker(None, str(folder / "Scripts"))
    maker.executable, maker.variants = f'"{folder / "Scripts/python.exe"}"', {""}
    maker.make("deja = deja.cli:main")
    return folder / "Scripts/python.exe"


def test_a_private_environment_puts_the_command_on_path_and_replaces_the_last(profile):
    command = profile.root / ".local/bin/deja.exe"
    for name in ("first", "second"):
        profile.run([build_environment(profile, name), "-I", "-c", "from deja.cli import main; main()", "install"])
    assert os.listdir(profile.lib / "envs") == ["second"]
    assert "drainQueue" in profile.block(QUESTION)
    profile.settle()
    said = profile.run([command, "uninstall"])
    assert "Claude Code: removed" in said and not (profile.lib / "hook.cmd").exists()
    assert all(f"{path} is in use" in said for path in (command, profile.lib) if path.exists())


def test_a_lock_dies_with_its_holder_and_appends_do_not_overlap(tmp_path):
    path, lines = portable(str(tmp_path / "lock")), str(tmp_path / "lines")
    code = f"""if True:
        from deja.system import files, host
        held = host.try_lock({path!r}); print(flush=True)
        for _ in range(300): files.append({lines!r}, b"theirs\\n")
        print(flush=True); input()"""
    with subprocess.Popen([sys.executable, "-I", "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        for _ in range(300):
            append(lines, b"mine\n")
        holder.stdout.readline()
        assert host.try_lock(path) is None and host.try_lock(path, shared=True) is None
        holder.kill()
    deadline = time.monotonic() + 30
    while (held := host.try_lock(path)) is None:
        assert time.monotonic() < deadline
    os.close(held)
    assert sorted(Path(lines).read_bytes().split()) == [b"mine"] * 300 + [b"theirs"] * 300
