"""deja's own installed files, and the commands through which agents reach them.

They live in ~/.local/lib/deja, apart from the data, so that deleting either leaves the other whole. Agents are given
only paths in that folder: an upgrade rewrites the files there, and no agent's settings.
"""

from __future__ import annotations

import re
import shlex
import sys
from pathlib import Path

import deja
from deja.errors import DejaError
from deja.store.folders import portable
from deja.store.home import PROGRAM, Home
from deja.system import host

PACKAGE = Path(deja.__file__).parent
SIGNATURE = "Written by `deja install`"  # in every file that is wholly deja's

# Codex trusts a hook by its text, so it keeps this longer command: any change makes its users approve the hook again.
# Takes LAUNCHER LOG AGENT [EVENT]. The launcher exits, so the rest runs only without one, and logs that just once.
_GUARD = (
    'trap "exit 0" EXIT; exec 2>/dev/null; [ -r "$1" ] && . "$1"; umask 077; '
    'grep -q "launcher: missing" "$2" || date -u "+%FT%TZ launcher: missing; run deja install" >>"$2"'
)


def folder() -> Path:
    return Path.home() / PROGRAM


def launcher() -> Path:
    return folder() / ("hook.cmd" if host.WINDOWS else "hook.sh")


def executable() -> Path:
    return folder() / ("launcher.py" if host.WINDOWS else "deja")


def hook_argv(home: Home, *arguments: str) -> list[str]:
    """The hook as a program to start. The arguments are the agent and, if its payloads lack one, the event."""
    if host.WINDOWS:  # where a batch file cannot be started without a shell
        return [portable(sys.executable), "-I", "-S", executable().as_posix(), "hook", *arguments]
    if arguments[0] == "codex":
        return ["/bin/sh", "-c", _GUARD, "deja", str(launcher()), home.log, *arguments]
    return ["/bin/sh", "-c", guarded('"$0"'), str(launcher()), *arguments]


def hook_command(home: Home, *arguments: str) -> str:
    """The hook as a command for any shell: some agents use the user's own, which may be fish."""
    if host.WINDOWS:
        return " ".join([_for_any_windows_shell(launcher().as_posix()), *arguments])
    return " ".join(map(quote, hook_argv(home, *arguments)))


def hook_script(home: Home, *arguments: str) -> str:
    """The hook as a command for /bin/sh alone, which saves starting a second shell."""
    if host.WINDOWS:
        return hook_command(home, *arguments)
    return f"set -- {' '.join(map(quote, arguments))}; {guarded(quote(str(launcher())))}"


def guarded(quoted_path: str) -> str:
    """Read a script into the shell, which exits 0 without a complaint even if the script is missing or damaged."""
    return f'trap "exit 0" EXIT; . {quoted_path} 2>/dev/null'


def mcp_argv() -> list[str]:
    if host.WINDOWS:
        return [portable(sys.executable), "-E", executable().as_posix(), "mcp"]
    if "$" in str(executable()):
        return ["/bin/sh", "-c", f"exec {quote(str(executable()))} mcp"]
    return [str(executable()), "mcp"]


def _for_any_windows_shell(path: str) -> str:
    """For Git Bash, PowerShell and cmd alike. PowerShell would take a word that opens with a quote for a string."""
    return path if re.fullmatch(r"[\w:/.-]+", path) else f'{path[:3]}"{path[3:]}"'


def quote(word: str) -> str:
    """Quote for a shell, and break up any $NAME, which agents would expand as they load their settings."""
    return re.sub(r"\$(?=[A-Za-z_{])", "$''", shlex.quote(word))


def shipped(name: str) -> str:
    """One of the files in hooks/, which a wheel holds inside the package."""
    clone = PACKAGE.parent / "hooks"
    in_clone = (clone / "hook.sh").exists() and (PACKAGE.parent / "pyproject.toml").exists()
    return ((clone if in_clone else PACKAGE / "_hooks") / name).read_text("utf-8")


def scripts(home: Home) -> dict[Path, str]:
    """The command and the launcher, with this installation's paths in place of their @NAMES@."""
    # The interpreter is left unresolved, or it would lose its environment.
    paths = {"PYTHON": sys.executable, "PACKAGE": str(PACKAGE.parent), "DATA": home.data, "CONFIG": home.config}
    if host.WINDOWS:
        literals = {name: f'"{portable(path)}"' for name, path in paths.items()}
        batch = {"PYTHON": _in_batch(Path(sys.executable)), "SCRIPT": _in_batch(executable())}
        return {
            executable(): _filled("windows/launcher.py.in", literals),
            launcher(): _filled("windows/hook.cmd", batch).replace("\n", "\r\n"),
        }
    words = {name: shlex.quote(path) for name, path in {**paths, "FOLDER": str(folder())}.items()}
    words["SPARES"] = shlex.join(host.usual_pythons())
    return {executable(): _filled("deja.sh", words), launcher(): _filled("hook.sh", words)}


def _filled(name: str, values: dict[str, str]) -> str:
    return re.sub(rf"@({'|'.join(values)})@", lambda match: values[match[1]], shipped(name))


def _in_batch(path: Path) -> str:
    """A batch file is read in the console's code page, so the user's name, which may not be ASCII, is left to cmd."""
    at_home = path.is_relative_to(Path.home())
    text = str(path.relative_to(Path.home()) if at_home else path).replace("%", "%%")
    if not text.isascii():
        raise DejaError(f"The hook cannot start {path}. Install deja in a folder whose name is ASCII.")
    return f"%USERPROFILE%\\{text}" if at_home else text
