"""The round trip of a compaction: index before it, and restore the working state after it."""

from __future__ import annotations

import time

from deja.evidence.entry import RAN
from deja.evidence.fitting import size
from deja.hook.call import Call
from deja.hook.context import OPENED
from deja.index.units import PRIME
from deja.recall.moments.opening import standing
from deja.recall.state import working_state
from deja.store import conversations, history, lock, watch
from deja.system import host
from deja.system.files import size_of

PATIENCE = 10.0  # seconds. The hook is registered with a timeout of 15.
LESSONS_ROOM = 750  # bytes; the working state gets the rest
GRACE = 1.0
POLL = 0.02
REQUESTS = 3  # one that came while the lock was held is still open when that is let go


def before(call: Call) -> str:
    """Wait until the worker has read what is about to be dropped. The user is waiting for a summary anyway."""
    host.set_deadline(PATIENCE + GRACE)
    deadline = time.monotonic() + PATIENCE
    for _ in range(REQUESTS):
        lock.request_indexing(call.home)
        while time.monotonic() < deadline and not lock.is_idle(call.home):
            time.sleep(POLL)
        if size_of(call.home.dirty) < 0:
            return ""
    call.wants_worker = True
    return ""


def after(call: Call) -> str:
    event = call.event
    if event.text("agent_id"):  # a subagent's context was cut, and the session's was not
        return ""
    call.context.reset()
    call.wants_worker = watch.is_stale(call.home)
    scope = call.open()
    if scope is None:
        return ""
    offer = standing(scope, event.agent, LESSONS_ROOM)
    offer.keys.append(OPENED)
    if conversation := conversations.by_session(scope, event.agent, event.session):
        for state in working_state(scope, conversation):
            while len(state.lines) > 1 and size(state) > offer.room.left:  # the last commands go, then the files
                ran = [i for i, line in enumerate(state.lines) if line.role == RAN]
                del state.lines[ran[-1] if ran else -1]
            offer.add("this conversation's work", state)
        # The boundary may not be in the transcript yet, so `Call.open` learns of it from a key beyond all checksums.
        offer.keys.append(PRIME + history.last_record(scope, conversation.id))
    return call.deliver("compaction", "", offer)
