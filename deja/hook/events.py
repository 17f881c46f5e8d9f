"""What the hook does for each event. A handler returns what the model gets."""

from __future__ import annotations

import time

from deja.errors import NoStoreError, StoreBehindError
from deja.hook import shown
from deja.hook.payload import PROMPT, Event, is_set
from deja.index.units import PRIME
from deja.recall.prompt.engine import recall
from deja.store import ids, watch
from deja.store.home import Home
from deja.store.log import log, spool
from deja.store.outline import outline
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.seen import Seen
from deja.text.harness import is_notification

PATIENCE = 0.05  # seconds to wait for a locked store


class Call:
    """One run of the hook."""

    def __init__(self, home: Home, event: Event) -> None:
        self.home, self.event = home, event
        self.started = time.perf_counter()
        self.wants_worker = False  # it is started last, so that it never competes with the query
        self.message = ""  # for the user alone

    def open(self) -> Scope | None:
        """The store as this conversation may see it; None until the worker has made it fit to be quoted from."""
        if is_set("DEJA_QUIET"):
            return None
        try:
            store = Store(self.home, PATIENCE)
        except (NoStoreError, StoreBehindError):
            self.wants_worker = True
            return None
        if store.meta.get("config_stamp") != watch.stamp(self.home.config):
            self.wants_worker = True
            return None
        store.db.set_progress_handler(lambda: False, 50_000)  # lets the deadline's signal handler run
        scope = Scope.for_agent(store, self.event.cwd, Seen.in_session(store, self.event.agent, self.event.session))
        scope.seen.shown = shown.load(self.home, self.event)
        if (cut := max(scope.seen.shown, default=0) - PRIME) > 0:
            _note_compaction(scope.seen, cut)
        return None if scope.excluded else scope

    def record(self, via: str, asked: str, block: str, keys: list[int]) -> None:
        """Note what the model is about to get, or that it gets nothing. `asked` is the prompt or the failed command."""
        event = self.event
        try:
            shown.add(self.home, event, keys)
        except OSError as error:  # on a full disk, a repeat is better than no recall
            log(self.home, "hook", error)
        took = time.perf_counter() - self.started
        spool(self.home, via, event.agent, event.session, event.cwd, outline(asked), block, took)


def _note_compaction(seen: Seen, last_record: int) -> None:
    """Open the conversation up to a record to recall, if the worker has yet to read that it was compacted there."""
    conversation, turn, _ = ids.locate_record(last_record)
    if conversation in seen.live and seen.live[conversation][0] <= turn:
        seen.live = {conversation: (turn + 1, ids.LAST_TURN)}


def on_prompt(call: Call) -> str:
    prompt = call.event.prompt
    if not prompt.strip() or is_notification(prompt):
        return ""
    call.wants_worker = watch.is_stale(call.home)
    scope = call.open()
    if scope is None:
        return ""
    decision = recall(scope, prompt)
    call.record("prompt", prompt, decision.block, decision.keys)
    if scope.store.settings["hook.nudge"]:
        from deja.hook.nudge import nudge

        call.message = nudge(call.home, call.event, scope)
    return decision.block


def on_growth(call: Call) -> str:
    call.wants_worker = True
    return ""


def on_failure(call: Call) -> str:
    from deja.hook.failure import answer

    return answer(call)


def on_compaction(call: Call) -> str:
    from deja.hook.compaction import before

    return before(call)


def on_session_start(call: Call) -> str:
    if call.event.text("source") == "compact":
        from deja.hook.compaction import after

        return after(call)
    call.wants_worker = watch.is_stale(call.home)
    if (
        call.event.text("source") in ("startup", "clear")
        and (scope := call.open())
        and scope.store.settings["hook.digest"]
    ):
        from deja.hook.digest import opening_digest

        block, keys = opening_digest(scope)
        call.record("digest", "", block, keys)
        return block
    return ""


def on_disabled(call: Call) -> str:
    """A worker withdraws what it took in before the mark, and bars each turn's records before a fork can copy them."""
    from deja.hook.disable import mark

    try:
        call.wants_worker = mark(call.home, call.event) or HANDLERS[call.event.name] is on_growth
    except OSError as error:
        call.message = f"deja could not note DEJA_DISABLE ({error.strerror}), so this conversation may be indexed."
    return ""


HANDLERS = {
    PROMPT: on_prompt,
    "Stop": on_growth,
    "SessionEnd": on_growth,
    "AfterAgent": on_growth,
    "agentStop": on_growth,
    "sessionEnd": on_growth,
    "PostToolUseFailure": on_failure,
    "PreCompact": on_compaction,
    "SessionStart": on_session_start,
}
