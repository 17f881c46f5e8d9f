"""One run of the hook: what it may read, and how what it found reaches the model."""

from __future__ import annotations

import time

from deja.errors import NoStoreError, StoreBehindError
from deja.evidence import block
from deja.hook.context import Context
from deja.hook.payload import Event, is_set
from deja.index.units import PRIME
from deja.store import ids, watch
from deja.store.home import Home
from deja.store.log import spool
from deja.store.outline import outline
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.seen import Seen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.evidence.offer import Offer

PATIENCE = 0.05  # seconds to wait for a locked store


class Call:
    """One run of the hook."""

    def __init__(self, home: Home, event: Event) -> None:
        self.home, self.event = home, event
        self.context = Context(home, event, event.text("agent_id"))
        self._tells_user = False
        self.started = time.perf_counter()
        self.wants_worker = False  # it is started last, so that it never competes with the query
        self.wants_sweep = False  # the news may be in a file that is not watched
        self.message = ""  # for the user alone

    def open(self) -> Scope | None:
        """The store as this conversation may see it; None until the worker has made it fit to be quoted from."""
        if is_set("DEJA_QUIET"):
            return None
        try:
            store = Store(self.home, PATIENCE, mapped=True)
        except (NoStoreError, StoreBehindError):
            self.wants_worker = self.wants_sweep = True
            return None
        if store.meta.get("config_stamp") != watch.stamp(self.home.config):
            self.wants_worker = self.wants_sweep = True
            return None
        store.db.set_progress_handler(lambda: False, 50_000)  # lets the deadline's signal handler run
        scope = Scope.for_agent(store, self.event.cwd, Seen.in_session(store, self.event.agent, self.event.session))
        self._tells_user = store.settings.get("hook.notice", True)
        if subagent := self.event.text("agent_id"):  # the payload names its parent, whose compaction is not its own
            scope.seen.add_subagents(store, self.event.session, subagent)
        self.context.load(scope.seen)
        if (cut := max(scope.seen.shown, default=0) - PRIME) > 0:
            _note_compaction(scope.seen, cut)
        return None if scope.excluded else scope.unasked()

    def deliver(self, via: str, asked: str, offer: Offer | None) -> str:
        """The block for an offer, noted as given. `asked` is the prompt or the failed command."""
        event, framed = self.event, block.framed(offer.entries) if offer else ""
        self.message = offer.notice() if offer and self._tells_user else ""
        self.context.note(offer.keys if offer else [])
        took = time.perf_counter() - self.started
        spool(self.home, via, event.agent, event.session, event.cwd, outline(asked), framed, took)
        return framed


def _note_compaction(seen: Seen, last_record: int) -> None:
    """Open the conversation up to a record to recall, if the worker has yet to read that it was compacted there."""
    conversation, turn, _ = ids.locate_record(last_record)
    if conversation in seen.live and seen.live[conversation][0] <= turn:
        seen.live = {conversation: (turn + 1, ids.LAST_TURN)}
