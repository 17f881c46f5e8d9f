"""Tell the user, and not the model, when the live conversation has grown large. Fast zone."""

from __future__ import annotations

from deja.hook.payload import Event
from deja.index.units import checksum
from deja.store import conversations, ids, usage
from deja.store.home import Home
from deja.store.log import log
from deja.store.scope import Scope
from deja.system.files import make_folder, read, replace


def nudge(home: Home, event: Event, scope: Scope) -> str:
    """A message the first time that the context is over the limit, and again if it grows back after a compaction."""
    conversation = conversations.by_session(scope, event.agent, event.session)
    if conversation is None:
        return ""
    first, limit = ids.record_id(conversation.id), scope.store.settings["hook.nudge_tokens"]
    [(latest, tokens)] = usage.contexts(scope, conversation) or [(0, None)]
    if tokens is None or tokens < limit:
        return ""
    marker = f"{home.shown}/{checksum(f'{event.agent}:{event.session}'):x}.nudged"  # the reply last told of
    try:
        if (told := read(marker)).isdigit():
            told_at = first + int(told)
            is_compacted = conversation.compacted >= ids.locate_record(told_at)[1]
            if not (is_compacted and _has_shrunk(usage.contexts(scope, conversation, told_at), limit)):
                return ""
        make_folder(home.shown)
        replace(marker, b"%d" % (latest - first))
    except OSError as error:  # without the marker it would be said on every prompt
        log(home, "nudge", error)
        return ""
    return (
        f"deja: this conversation now sends {tokens:,} tokens with every reply. Compacting it or starting a new one "
        f"sends fewer; `deja budget {conversation.short}` shows what fills it."
    )


def _has_shrunk(contexts: list[tuple[int, int | None]], limit: int) -> bool:
    compacted = False
    for _, tokens in contexts:
        if tokens is None:
            compacted = True
        elif compacted and tokens < limit:
            return True
    return False
