"""All that the hook does under DEJA_DISABLE: mark the conversation, before the agent writes what is said in it."""

from __future__ import annotations

import time

from deja.hook.payload import ENDS, PROMPT, Event
from deja.store import disabled
from deja.store.home import Home
from deja.store.outline import outline

_STARTS = {"startup": disabled.NEW, "clear": disabled.NEW, "fork": disabled.FORK}
_WITHIN_TURN = (PROMPT, "PreToolUse", "PostToolUse", "PostToolUseFailure", "SubagentStart", "PreCompact")


def mark(home: Home, event: Event) -> bool:
    """Returns whether the mark is new."""
    if not event.session:
        return False
    name = disabled.name(event.agent, event.session)
    known = disabled.marks(home).get(name)
    busy = event.name in _WITHIN_TURN or event.text("source") == "compact"
    disabled.set_busy(known or disabled.add(home, name, int(time.time()), _start(event)), busy)
    return not known


def _start(event: Event) -> str:
    if event.name == PROMPT:
        return str(outline(event.prompt))
    if event.name == "SessionStart":
        return _STARTS.get(event.text("source"), disabled.NOW)
    return disabled.NOW if event.name in (*ENDS, "PreCompact") else disabled.TURN
