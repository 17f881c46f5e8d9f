"""The hook's entry point. Whatever happens, it prints a whole reply or nothing, and exits before its deadline.

Imports are made where they are needed, inside the `try` that logs a broken installation.
"""

from __future__ import annotations

import gc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.store.home import Home

DEADLINE = 0.7  # seconds, leaving room for the interpreter's start within one second


def main(data: str, config: str, agent: str = "claude", event_name: str = "") -> None:
    gc.disable()
    from deja.store.home import Home
    from deja.store.log import log
    from deja.system.host import at_deadline, os, set_deadline

    home = Home(data, config)

    def give_up() -> None:
        log(home, "hook", "gave up at its deadline")
        os._exit(0)

    at_deadline(give_up)
    set_deadline(DEADLINE)
    try:
        _answer(home, agent, event_name)
    except BaseException as error:
        log(home, "hook", error)
        if isinstance(error, (ImportError, SyntaxError)):
            os._exit(1)  # the launcher tells the user
    os._exit(0)  # a tidy shutdown of the interpreter would cost as much as the query


def _answer(home: Home, agent: str, event_name: str) -> None:
    from deja import __version__
    from deja.errors import DejaError
    from deja.hook.call import Call
    from deja.hook.events import HANDLERS, on_disabled
    from deja.hook.payload import ENDS, PROMPT, Event, is_set, read_fields
    from deja.store import lock, outage, syncing
    from deja.store.log import log
    from deja.system.host import os, variable

    event = Event(agent, read_fields(), event_name)
    if event.name == "DejaProbe":  # proof for `deja install` and `deja doctor` that the command gets this far
        os.write(1, f'{{"deja":"{__version__}"}}\n'.encode())
    if event.name not in HANDLERS:
        return
    call, context, cause = Call(home, event), "", ""
    spare = variable("_DEJA_STOPPED")  # why the launcher took another Python, which can recall but not index
    try:
        context = (on_disabled if is_set("DEJA_DISABLE") else HANDLERS[event.name])(call)
        if "context_window" in event.fields and not is_set("DEJA_DISABLE"):
            from deja.hook import windows

            windows.note(home, event)
    except Exception as error:
        log(home, "hook", error)
        cause = outage.named_by(error)
    try:
        if event.name == PROMPT:
            cause = cause or lock.stopped_by(home)
        elif event.name in ENDS:
            syncing.hurry(home)
        if call.wants_worker and not spare:
            lock.request_indexing(home, call.wants_sweep)
    except (OSError, DejaError) as error:
        log(home, "hook", error)
        cause = cause or str(error)
    if event.name == PROMPT:  # the one event whose message every agent shows
        scripted = variable("CLAUDE_CODE_SESSION_ATTENDED") == "0" or is_set("DEJA_QUIET") or is_set("DEJA_DISABLE")
        stopped = outage.message(cause, not scripted) if (cause := spare or cause) else ""
        call.message = " ".join(filter(None, (stopped, "" if scripted else syncing.notice(home), call.message)))
    os.write(1, event.reply(context, call.message).encode())
