"""The private environments that the install scripts build, and the `deja` on PATH that leads to the newest."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from deja.setup import files, program
from deja.system import host

NAMES = ("deja", "deja-recall")  # the second is for when the first is someone else's
GRACE = 1.0  # seconds in which a hook that read the old launcher shows up among the processes


def is_private() -> bool:
    """Whether this deja was put here by an install script, rather than by pip, pipx or uv."""
    return Path(sys.prefix).resolve().parent == (program.folder() / "envs").resolve()


def links() -> list[Path]:
    """The commands on PATH that are deja's own."""
    return [link for link in _candidates() if _is_ours(link)]


def link_command() -> list[str]:
    """Put the command in ~/.local/bin, never over another program. Returns what the user should know."""
    usual, spare = _candidates()
    link = next((path for path in (usual, spare) if path in links() or not os.path.lexists(path)), None)
    if link is None:
        return [f"{files.short(usual)} is another program. Run this one as {files.short(program.executable())}."]
    link.parent.mkdir(parents=True, exist_ok=True)
    if host.WINDOWS:
        _copy_command(link)
    elif not link.is_symlink():
        link.symlink_to(program.executable())
    notes = [f"{files.short(usual)} is another program, so this one is named {spare.name}."] if link == spare else []
    found = shutil.which(link.name)
    if found is None and host.WINDOWS:
        notes.append(f"{link.parent} is not on PATH. Add it under 'Edit environment variables for your account'.")
    elif found is None:
        notes.append('~/.local/bin is not on PATH. Add to your shell\'s profile: export PATH="$HOME/.local/bin:$PATH"')
    elif Path(found).resolve() != link.resolve():
        notes.append(f"{found} comes first on PATH. Put ~/.local/bin before it, or run {files.short(link)}.")
    return notes


def remove_unused() -> None:
    """Delete earlier environments. One that a worker or an MCP server still runs in waits for the next install."""
    others = [path for path in (program.folder() / "envs").glob("*") if path.resolve() != Path(sys.prefix).resolve()]
    if not others:
        return
    time.sleep(max(0.0, min(GRACE, program.launcher().stat().st_mtime + GRACE - time.time())))
    running = b"" if host.WINDOWS else _command_lines()
    named = running + program.executable().read_bytes()  # another install may have finished meanwhile
    for path in others:
        if os.fsencode(f"/envs/{path.name}") not in named and (_is_idle(path) if host.WINDOWS else running):
            shutil.rmtree(path, ignore_errors=True)


def _candidates() -> list[Path]:
    return [Path.home() / ".local/bin" / (f"{name}.exe" if host.WINDOWS else name) for name in NAMES]


def _is_ours(link: Path) -> bool:
    if host.WINDOWS:  # the copy holds the path of its environment's Python
        return link.is_file() and os.fsencode(program.folder() / "envs") in link.read_bytes().replace(b"/", b"\\")
    return link.resolve() == program.executable().resolve()


def _copy_command(link: Path) -> None:
    """Windows lets few users make links. A program that is running can be renamed, but not overwritten."""
    own = Path(sys.executable).with_name("deja.exe")
    if link.exists() and link.read_bytes() != own.read_bytes():
        shutil.move(link, own.with_name(f"replaced-{os.getpid()}.exe"))
    if not link.exists():
        shutil.copyfile(own, link)


def _is_idle(environment: Path) -> bool:
    """On Windows, where a program or library that is in use cannot be opened for writing."""
    try:
        for path in (*environment.glob("Scripts/*.exe"), *environment.rglob("*.pyd")):
            path.open("r+b").close()
    except OSError:
        return False
    return True


def _command_lines() -> bytes:
    """Those of all processes, or nothing if they cannot be listed."""
    lines = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            lines.append((path / "cmdline").read_bytes())
    if not lines:
        with suppress(OSError):
            lines.append(subprocess.run(["ps", "-Aww", "-o", "args="], capture_output=True, check=False).stdout)
    return b"\n".join(lines)
