"""Evidence as data. Features choose it, `fitting` says what there is room for, and only `render` makes it text."""

from __future__ import annotations

from deja.index.units import checksum
from deja.store.reader import Conversation
from deja.text.safe import clipped, quoted

# Roles, which are also the labels that lines are shown under.
PLAIN = ""  # the agent's words, or deja's own
USER, BRIEF, NOTE = "user", "brief", "note"
RAN, THEN_RAN, FAILED, UNRESOLVED = "ran ok", "then ran ok", "failed", "failed, not resolved"
REFUSED, EDITED = "refused", "edited"
ERROR, COMMIT, PURPOSE, CHAIN = "error", "commit", "for", "as part of"


class Line:
    """Stored text on one line, made safe to show."""

    __slots__ = ("indent", "remark", "role", "text")

    def __init__(self, role: str, text: str, limit: int = 0, remark: str = "", indent: int = 0) -> None:
        """`limit` is in bytes. A `remark` is deja's own, and any stored text in it has been through `quoted`."""
        self.role, self.remark, self.indent = role, remark, indent
        self.text = clipped(quoted(text), limit) if limit else quoted(text)

    @property
    def key(self) -> int:
        """For `Seen.shown`."""
        return checksum(f"{self.role}: {self.text}" if self.role else self.text)


class Citation:
    """Where some lines come from."""

    __slots__ = ("agent", "id", "label", "rejected", "time")

    def __init__(self, id: str, time: int, agent: str = "", label: str = "", rejected: bool = False) -> None:
        """`id` is as `deja show` takes it."""
        self.id, self.time, self.agent, self.label, self.rejected = id, time, agent, label, rejected


def cite(conversation: Conversation, turn: int, time: int, label: str = "") -> Citation:
    agent = f"{conversation.agent} subagent" if conversation.parent else conversation.agent
    return Citation(f"{conversation.short}:{turn}", time, agent, label, turn in conversation.rejected)


# How an entry names its source: on a line of its own, or before its first line, with or without the date.
HEADED, DATED, INLINE = range(3)


class Entry:
    """Lines from one place in history, which are shown together or not at all."""

    __slots__ = ("citation", "lines", "remark", "style")

    def __init__(self, citation: Citation | None, lines: list[Line], style: int = HEADED, remark: str = "") -> None:
        """Without a citation it goes on from the entry before. A `remark` stands after the heading."""
        self.citation, self.lines, self.style, self.remark = citation, lines, style, remark
