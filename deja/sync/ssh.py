"""Reach deja on another machine through the user's own ssh."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from contextlib import suppress

from deja.errors import DejaError
from deja.store.home import PROGRAM, Home
from deja.sync import session
from deja.sync.outcome import Bars, Outcome
from deja.sync.peers import Peer

SERVE = "sync --serve"
NOT_FOUND = 127

_OPTIONS = ("ClearAllForwardings=yes", "RemoteCommand=none", "ServerAliveInterval=30")
_UNATTENDED = ("BatchMode=yes", "ConnectTimeout=20")  # nobody is there to type a password
_USUAL = ('"$HOME/.local/bin/deja"', "/opt/homebrew/bin/deja", "/usr/local/bin/deja")
# The installed command comes first, since the hooks use its store. The last resort is the PATH of a login shell.
# It has no quote, backslash, ! or line break, so that any shell passes it on unchanged.
_FIND = (
    f'for d in "$HOME/{PROGRAM}/deja" "$(command -v deja)" {" ".join(_USUAL)} ""; do '
    '[ -n "$d" ] && [ -f "$d" ] && [ -x "$d" ] && break; done; '
    '[ -n "$d" ] || d=$("${SHELL:-sh}" -l -c "command -v deja" </dev/null 2>/dev/null | tail -n 1); '
    f'[ -f "$d" ] && exec "$d" {SERVE}; exit {NOT_FOUND}'
)


def command(peer: Peer, attended: bool) -> list[str]:
    options = [word for option in (*_OPTIONS, *(() if attended else _UNATTENDED)) for word in ("-o", option)]
    remote = f"{peer.program} {SERVE}" if peer.program else f"sh -c '{_FIND}'"
    try:
        return [*shlex.split(peer.ssh or "ssh"), "-T", *options, "--", peer.target, remote]
    except ValueError as error:
        raise DejaError(f"--ssh takes a command as a shell would ({str(error).lower()})") from None


def sync(home: Home, peer: Peer, attended: bool, bars: Bars) -> Outcome:
    outcome, arguments, pipe = Outcome(), command(peer, attended), subprocess.PIPE
    with tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=errors)
        except OSError as error:
            raise DejaError(f"cannot run {arguments[0]}: {error.strerror}") from None
        assert process.stdin and process.stdout
        try:
            session.call(home, session.Line(process.stdout, process.stdin, peer.target, outcome), bars)
        except session.LostError as lost:
            status = _end(process)
            errors.seek(0)
            raise DejaError(_cause(peer, status, errors.read()[-4000:].decode(errors="replace")) or str(lost)) from None
        finally:
            _end(process)
    return outcome


def _end(process: subprocess.Popen[bytes]) -> int:
    for stream in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            stream.close()
    try:
        return process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        return process.wait()


def _cause(peer: Peer, status: int, said: str) -> str:
    if "No such command 'sync'" in said:
        return f"deja on {peer.target} is too old to sync; upgrade it there. Nothing was changed"
    if status == NOT_FOUND:
        return f"deja was not found on {peer.target}; install it there, or give its path with --deja"
    return said.strip().rpartition("\n")[2].removeprefix("Error: ") if status else ""
