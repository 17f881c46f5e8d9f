"""The hook's entry point. Whatever happens, it prints a whole reply or nothing, and exits 0 before its deadline.

Imports are made where they are needed: after `preload`, and inside the `try` that logs a broken installation.
"""

from __future__ import annotations

import gc
import posix

from deja.hook import preload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.store.home import Home

DEADLINE = 0.7  # seconds, leaving room for the interpreter's start within one second


def main(data: str, config: str, agent: str = "claude", event_name: str = "") -> None:
    gc.disable()
    preload.install()
    from deja.store.home import Home
    from deja.store.log import log
    from deja.store.native import signal

    home = Home(data, config)

    def give_up(*_: object) -> None:
        log(home, "hook", "gave up at its deadline")
        posix._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, DEADLINE)
    try:
        _answer(home, agent, event_name)
    except BaseException as error:
        log(home, "hook", error)
    posix._exit(0)  # a tidy shutdown of the interpreter would cost as much as the query


def _answer(home: Home, agent: str, event_name: str) -> None:
    from deja.hook.events import HANDLERS, Call
    from deja.hook.payload import Event, read_fields

    event = Event(agent, read_fields(), event_name)
    disabled = posix.environ.get(b"DEJA_DISABLE", b"") not in (b"", b"0") and event.name != "DejaProbe"
    if disabled or event.name not in HANDLERS:
        return
    call = Call(home, event)
    try:
        if reply := HANDLERS[event.name](call):
            posix.write(1, reply.encode())
    finally:
        if call.wants_worker:
            from deja.store.lock import request_indexing

            request_indexing(home)
