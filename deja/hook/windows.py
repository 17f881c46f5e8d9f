"""Each conversation's context window, which Claude Code tells its hooks but not its transcripts. Fast zone."""

from __future__ import annotations

from deja.hook.payload import Event
from deja.index.units import checksum
from deja.store.home import Home
from deja.system.files import append, read


def note(home: Home, event: Event) -> None:
    """Keep the size that an event states, if it is news. A subagent's window is not its parent's."""
    window = event.fields.get("context_window")
    size = window.get("context_window_size") if isinstance(window, dict) and not event.text("agent_id") else None
    if type(size) is int and 0 < size < 1 << 40 and size != stated(home, event.agent, event.session):
        home.create()
        append(_path(home), b"%s%d" % (_label(event.agent, event.session), size))


def stated(home: Home, agent: str, session: str) -> int | None:
    """The last size that was noted for a conversation."""
    _, found, rest = read(_path(home)).rpartition(_label(agent, session))
    size = rest.partition(b"\n")[0]
    return int(size) if found and size.isdigit() and len(size) < 20 else None


def _path(home: Home) -> str:
    return f"{home.data}/windows"


def _label(agent: str, session: str) -> bytes:
    return b"\n%x " % checksum(f"{agent}:{session}")
