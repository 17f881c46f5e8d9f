"""A throwaway home in which tests run deja as real processes and write transcripts as Claude Code does."""

import fcntl
import json
import os
import re
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from deja.store.home import Home

FIXTURES = Path(__file__).parent / "fixtures"
REPOSITORY = Path(__file__).parent.parent
DEJA = Path(sys.executable).with_name("deja")


def run(command, output="", exit=0, purpose=""):
    """A step in which the agent runs a command."""
    given = {"command": command, "description": purpose}
    return {"name": "Bash", "input": given, "output": (f"Exit code {exit}\n" if exit else "") + output, "failed": exit}


def edit(path, old, new):
    """A step in which the agent edits a file, named from the project's root."""
    return call("Edit", {"file_path": path, "old_string": old, "new_string": new}, "The file has been updated.")


def call(name, given, output=""):
    """A step in which the agent calls any other tool."""
    return {"name": name, "input": given, "output": output, "failed": False}


class Chat:
    """One Claude Code transcript, which grows as turns are added."""

    def __init__(self, machine, cwd, date, session=None):
        self.session = session or str(uuid.uuid4())
        self.cwd = Path(cwd)
        self.time = datetime.fromisoformat(date) + timedelta(hours=12)
        self.path = machine.transcripts / re.sub(r"[^A-Za-z0-9]", "-", str(cwd)) / f"{self.session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, role, content, **extra):
        """One record, as the bytes of a line."""
        self.time += timedelta(seconds=5)
        record = {
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": str(uuid.uuid4()),
            "timestamp": f"{self.time:%Y-%m-%dT%H:%M:%S}.000Z",
            "cwd": str(self.cwd),
            "sessionId": self.session,
            "gitBranch": "main",
            **extra,
        }
        text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace") + b"\n"

    def write(self, *pieces):
        with self.path.open("ab") as file:
            file.writelines(pieces)
        return self

    def turn(self, prompt, *steps):
        """Add what the user typed and the agent's steps: text that it says, or `run`, `edit` and `call`."""
        lines = [self.line("user", prompt)]
        for step in steps:
            if isinstance(step, str):
                lines.append(self.line("assistant", [{"type": "text", "text": step}]))
                continue
            given, call_id = dict(step["input"]), f"toolu_{uuid.uuid4().hex}"
            if "file_path" in given:
                given["file_path"] = str(self.cwd / given["file_path"])
            use = {"type": "tool_use", "id": call_id, "name": step["name"], "input": given}
            result = {"type": "tool_result", "tool_use_id": call_id, "content": step["output"]}
            lines += [self.line("assistant", [use]), self.line("user", [result | {"is_error": bool(step["failed"])}])]
        return self.write(*lines)


class Machine:
    """Every process started from here sees a temporary HOME and none of the caller's variables."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        self.transcripts = self.root / ".claude" / "projects"
        self.env = {"HOME": str(self.root), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
        mac = "Library/Application Support"
        data, config = (mac, mac) if sys.platform == "darwin" else (".local/share", ".config")
        self.home = Home(str(self.root / data / "deja"), str(self.root / config / "deja" / "config.toml"))

    def git(self, *args, cwd):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *map(str, args)], cwd=cwd, env=self.env, check=True, capture_output=True)

    def project(self, name="shop"):
        """A repository under ~/code, created on first use."""
        path = self.root / "code" / name
        if not path.exists():
            path.mkdir(parents=True)
            self.git("init", "-q", cwd=path)
        return path

    def folder(self, where):
        return self.project(where) if isinstance(where, str) else where

    def chat(self, project="shop", date="2026-03-04", session=None):
        """A new conversation in a project, given by name or as a folder."""
        return Chat(self, self.folder(project), date, session)

    def configure(self, text):
        Path(self.home.config).parent.mkdir(parents=True, exist_ok=True)
        Path(self.home.config).write_bytes(text if isinstance(text, bytes) else text.encode())

    def deja(self, *args, cwd=None, stdin="", env=None, status=0):
        """Run the command line and check its exit status (None takes any)."""
        done = subprocess.run(
            [DEJA, *map(str, args)],
            cwd=self.folder(cwd) if cwd else self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, f"exit {done.returncode}: {done.stdout}{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.deja(args[0], "--json", *args[1:], **options).stdout)

    def hits(self, query, *flags):
        """What `deja recall` finds."""
        return self.json("recall", *flags, "--", query, status=None)["hits"]

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.home.store)) as db, db:
            return db.execute(query, parameters).fetchall()

    def stored_bytes(self):
        """Everything in the data directory."""
        return b"".join(path.read_bytes() for path in Path(self.home.data).rglob("*") if path.is_file())

    def hook_command(self, event="UserPromptSubmit"):
        """The command that `deja install` registers with Claude Code, installing first if need be."""
        settings = self.root / ".claude" / "settings.json"
        if not settings.exists():
            settings.parent.mkdir(exist_ok=True)
            self.deja("install", "--no-index")
        return ["/bin/sh", "-c", json.loads(settings.read_text())["hooks"][event][0]["hooks"][0]["command"]]

    def fire(self, event, project="shop", session=None, env=None, **fields):
        """Send an event to the registered hook, which has to exit 0 without a word on stderr. Returns its reply."""
        cwd = self.folder(project)
        payload = {"session_id": session or str(uuid.uuid4()), "cwd": str(cwd), "hook_event_name": event, **fields}
        done = subprocess.run(
            self.hook_command(event),
            input=json.dumps(payload).encode() + b"\n",
            cwd=cwd,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=60,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    def block(self, prompt, project="shop", session=None, env=None):
        """What the prompt hook hands to the model."""
        reply = self.fire("UserPromptSubmit", project, session, env, prompt=prompt)
        return reply.get("hookSpecificOutput", {}).get("additionalContext", "")

    def settle(self):
        """Wait until no worker is running."""
        if not os.path.exists(self.home.lock):
            return
        for _ in range(2):  # a worker lets go of the lock for a moment before it looks for late requests
            with open(self.home.lock) as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)
            if not os.path.exists(self.home.dirty):
                return
            time.sleep(0.1)
