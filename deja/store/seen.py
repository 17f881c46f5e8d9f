"""What a reader's context already holds, so that it is never told the same thing twice. Fast zone."""

from __future__ import annotations

from deja.store import ids
from deja.store.reader import Store


class Seen:
    def __init__(self) -> None:
        self.live: dict[int, tuple[int, int]] = {}  # conversation: the first and last of its turns in the context
        self.shown: set[int] = set()  # checksums of the evidence that has been given
        self.barred: dict[int, set[int]] = {}  # conversation: turns that are passed over as if it had them
        self.underway = False  # it has had a prompt already
        self.related: list[int] = []  # turns that bear on its present task, the best first
        self.beside: set[int] = set()  # turns that edited a file which it has open

    @classmethod
    def in_session(cls, store: Store, agent: str, session: str) -> Seen:
        """A conversation, its subagents and what it was forked from. What compaction dropped is history again."""
        seen = cls()
        sql = "SELECT id, compacted FROM conversations WHERE session = ? AND agent = ?"
        for conversation, compacted in store.rows(sql, session, agent) if session else ():
            seen.live[conversation] = (compacted + bool(compacted), ids.LAST_TURN)
            if not compacted:
                sql = "SELECT origin, last_turn FROM forks WHERE conversation = ?"
                seen.live |= {origin: (0, last) for origin, last in store.rows(sql, conversation)}
                seen.add_subagents(store, session)
        seen.underway = bool(seen.live)
        return seen

    def add_subagents(self, store: Store, session: str, named: str = "") -> None:
        sql = "SELECT id FROM conversations WHERE parent = ? AND parent != '' AND instr(session, ?)"
        self.live |= {child: (0, ids.LAST_TURN) for (child,) in store.rows(sql, session, named)}

    def holds(self, conversation: int, turn: int) -> bool:
        span = self.live.get(conversation)
        return (span is not None and span[0] <= turn <= span[1]) or turn in self.barred.get(conversation, ())

    def holds_passage(self, passage: int) -> bool:
        conversation = passage >> 28 & ids.LAST_CONVERSATION
        concerned = conversation in self.live or conversation in self.barred
        return concerned and self.holds(*ids.locate_passage(passage)[1:])
