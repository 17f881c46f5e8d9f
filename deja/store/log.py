"""deja's own trail: a capped log of errors, and the spool of retrievals. Neither ever raises. Fast zone."""

from __future__ import annotations

import time

from deja.errors import DejaError
from deja.store.home import Home
from deja.system.files import append, size_of
from deja.system.host import os
from deja.system.native import json_string

MAX_LOG = 128 << 10  # then it becomes deja.log.1, replacing the one before
MAX_SPOOL = 8 << 20  # reached only if the ingester cannot run
MAX_PROMPT = 4000


def log(home: Home, source: str, message: object) -> None:
    """Note a fault. Messages name paths and causes, never transcript text."""
    text = _described(message) if isinstance(message, BaseException) else str(message)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {source}: {' '.join(text[:500].split())}\n"
    try:
        home.create()
        if append(home.log, line.encode(errors="replace")) > MAX_LOG:
            os.replace(home.log, f"{home.log}.1")
    except (OSError, DejaError):
        pass


def _described(error: BaseException) -> str:
    """An error that nobody foresaw may quote the text that it met, so its place is given instead of its message."""
    if isinstance(error, (DejaError, OSError, ImportError)):
        return f"{type(error).__name__}: {error}"
    place, trace = "", error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if "/deja/" in code.co_filename:
            place = f" in {code.co_filename.rpartition('/deja/')[2]}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"{getattr(error, 'sqlite_errorname', type(error).__name__)}{place}"


def spool(home: Home, via: str, agent: str, session: str, cwd: str, asked: str | int, reply: str, took: float) -> None:
    """Note a retrieval, or a silence, for the ingester to store in `events`. `took` is in seconds.

    `via` is the moment, such as "prompt" or "opening", or "mcp:TOOL"; `reply` is exactly what the model got. `asked`
    is redacted text, or from the hook, which cannot afford that, the outline of the prompt or the failed command.
    """
    fields = (time.time_ns(), int(took * 1e6), via, agent, session, cwd, asked, reply)
    line = ",".join(str(field) if isinstance(field, int) else json_string(field) for field in fields)
    try:
        if size_of(home.spool) < MAX_SPOOL:
            append(home.spool, f"[{line}]\n".encode())
    except OSError:
        pass
