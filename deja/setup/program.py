"""deja's own installed files, and the commands through which agents reach them.

They live in ~/.local/lib/deja, apart from the data, so that deleting either leaves the other whole. Agents are given
only paths in that folder: an upgrade rewrites the files there, and no agent's settings.
"""

from __future__ import annotations

import compileall
import marshal
import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import deja
from deja.hook import preload
from deja.store.home import PROGRAM, Home
from deja.system import host

PACKAGE = Path(deja.__file__).parent
# What a prompt may load. Every prompt reads the whole file, so rarer events import the rest as usual.
PRELOADED = (
    *("errors.py", "records/__init__.py", "records/kinds.py", "text/**/*.py", "shell/*.py"),
    *(f"system/{name}.py" for name in ("__init__", "files", "host", "native", "windows" if host.WINDOWS else "posix")),
    *("store/*.py", "index/*.py", "evidence/*.py", "hook/*.py"),
    *("recall/__init__.py", "recall/matching/*.py", "recall/prompt/*.py"),
)
SIGNATURE = "Written by `deja install`"  # in every file that is wholly deja's

# Takes LAUNCHER LOG AGENT [EVENT]. The launcher exits, so the rest runs only without one, and logs that just once.
# Codex trusts a hook by its text: any change here makes its users approve the hook again.
_GUARD = (
    'trap "exit 0" EXIT; exec 2>/dev/null; [ -r "$1" ] && . "$1"; umask 077; '
    'grep -q "launcher: missing" "$2" || date -u "+%FT%TZ launcher: missing; run deja install" >>"$2"'
)


def folder() -> Path:
    return Path.home() / PROGRAM


def launcher() -> Path:
    return folder() / "hook.sh"


def executable() -> Path:
    return folder() / "deja"


def hook_argv(home: Home, *arguments: str) -> list[str]:
    """The hook as a program to start. The arguments are the agent and, if its payloads lack one, the event."""
    return ["/bin/sh", "-c", _GUARD, "deja", str(launcher()), home.log, *arguments]


def hook_command(home: Home, *arguments: str) -> str:
    """The hook as a command for any shell: some agents use the user's own, which may be fish."""
    return " ".join(map(quote, hook_argv(home, *arguments)))


def hook_script(home: Home, *arguments: str) -> str:
    """The hook as a command for /bin/sh alone, which saves starting a second shell."""
    return f"set -- {' '.join(map(quote, [str(launcher()), home.log, *arguments]))}; {_GUARD}"


def mcp_argv() -> list[str]:
    if "$" in str(executable()):
        return ["/bin/sh", "-c", f"exec {quote(str(executable()))} mcp"]
    return [str(executable()), "mcp"]


def quote(word: str) -> str:
    """Quote for a shell, and break up any $NAME, which agents would expand as they load their settings."""
    return re.sub(r"\$(?=[A-Za-z_{])", "$''", shlex.quote(word))


def shipped(name: str) -> str:
    """One of the files in hooks/, which a wheel holds inside the package."""
    clone = PACKAGE.parent / "hooks"
    in_clone = (clone / "hook.sh").exists() and (PACKAGE.parent / "pyproject.toml").exists()
    return ((clone if in_clone else PACKAGE / "_hooks") / name).read_text("utf-8")


def script(name: str, home: Home) -> str:
    """A shipped shell script, with this installation's paths in place of its @NAMES@."""
    values = {
        "PYTHON": [sys.executable],  # unresolved, or it would lose its environment
        "PACKAGE": [str(PACKAGE.parent)],
        "DATA": [home.data],
        "CONFIG": [home.config],
        "SPARES": host.usual_pythons(),
    }
    return re.sub(rf"@({'|'.join(values)})@", lambda match: shlex.join(values[match[1]]), shipped(name))


def compile_package() -> None:
    """Spare the first prompt the compiling, which uv leaves undone."""
    compileall.compile_dir(PACKAGE, quiet=2)
    with suppress(OSError):  # the package may be read-only
        _write_preload()


def preloaded() -> dict[str, str]:
    """The path of each preloaded module, from the folder that holds the package, by its name."""
    paths = (source.relative_to(PACKAGE.parent).as_posix() for glob in PRELOADED for source in PACKAGE.glob(glob))
    return {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in sorted(paths)}


def _write_preload() -> None:
    entries: dict[str, preload.Entry] = {}
    for name, path in preloaded().items():
        source = PACKAGE.parent / path
        stamp = preload.stamp(path)  # before reading, so that an edit in between makes the entry stale
        code = compile(source.read_bytes(), source, "exec", dont_inherit=True, optimize=2)
        entries[name] = path, stamp, marshal.dumps(code)
    draft = Path(f"{preload.FILE}.{os.getpid()}")
    draft.write_bytes(marshal.dumps(entries))
    draft.replace(preload.FILE)
