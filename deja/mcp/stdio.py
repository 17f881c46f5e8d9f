"""Messages in and out, a line each, for as long as the client is there."""

from __future__ import annotations

import os

from deja.mcp.protocol import Server
from deja.system import host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_LINE = 4 << 20
PARENT_SECONDS = 2  # between looks at the parent, whose other children may hold our input open after it has gone


def serve() -> None:
    """Answer until the input ends, the output closes or the parent is gone."""
    output = os.dup(1)
    os.dup2(2, 1)  # a stray print goes to the client's log, not into the protocol
    server = Server()
    try:
        for line in _lines(output):
            reply = server.answer(line)
            while reply:
                reply = reply[os.write(output, reply) :]
    except (BrokenPipeError, ConnectionResetError, KeyboardInterrupt):
        pass


def _lines(output: int) -> Iterator[bytes]:
    """Of an oversize line only the start is kept, which then fails to parse."""
    parent, pending = host.parent(), b""
    while host.parent() == parent:
        if not host.has_input(0, PARENT_SECONDS):
            if host.has_lost_reader(output):
                return
            continue
        chunk = os.read(0, 1 << 16)
        if not chunk:
            yield pending
            return
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            yield pending + part if len(pending) < MAX_LINE else pending
            pending = b""
        if len(pending) < MAX_LINE:
            pending += rest
