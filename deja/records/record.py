"""What every source yields. Agents' own field names stop before this point."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

from deja.records import kinds

Json = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@dataclass(slots=True)
class Record:
    """One thing that happened in a conversation. `deja.records.kinds` says which fields each kind uses.

    Sources pass text whole and raw: the ingester redacts it and then cuts it.
    """

    kind: str
    # The same on every read. A later record with the same id updates the earlier one. It has to be unique among all
    # of the agent's conversations, except that a fork's copy of a record has the id of the original.
    id: str
    time: int = 0  # Unix seconds; 0 takes the time of the record before, or the file's
    cwd: str = ""  # empty takes the directory of the record before, or the transcript's
    text: str = ""
    tool: str = ""
    target: str = ""
    detail: str = ""
    outcome: int | None = None  # 0 worked, anything else failed; None is unknown, refused or interrupted
    size: int = 0  # characters in the call's result
    data: Any = None  # small JSON of numbers and names. It is not redacted, so sources put no user's text in it.
    former: str = ""  # the id under which an earlier version of the source stored it, if that was another

    @property
    def void(self) -> str:
        """Why it did not happen, or empty."""
        return self.data.get(kinds.VOID, "") if type(self.data) is dict else ""


@dataclass(slots=True)
class Transcript:
    """New records of one conversation. An empty field leaves what is stored as it is."""

    session: str  # the agent's own id, as its resume command takes it
    parent: str = ""  # for a subagent, the session that started it
    cwd: str = ""
    title: str = ""
    named: bool = False  # the user chose the title, so no generated one replaces it
    branch: str = ""
    remote: str = ""  # the repository's URL, where the agent records it
    checkout: str = ""  # the main checkout, where the agent records that `cwd` is a worktree of it
    records: list[Record] = field(default_factory=list)


@dataclass(slots=True)
class Batch:
    """What one bounded read of a file gave."""

    transcripts: list[Transcript]
    cursor: Json  # where to go on from. It is stored unredacted, so it holds no user's text.
    more: bool = False  # the read stopped at its size bound, not at the end
    restarted: bool = False  # the read began at the start of the file
    skipped: int = 0  # damaged or oversized lines
    position: int = 0  # bytes of the file dealt with so far, for progress


def seconds(stamp: object) -> int:
    """Unix seconds from ISO 8601 text (UTC unless it says otherwise), seconds or milliseconds; 0 if unreadable."""
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp.replace("Z", "+00:00"))
        except ValueError:
            return 0
        since = (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)) - _EPOCH
        return since.days * 86400 + since.seconds if since.days >= 0 else 0
    if isinstance(stamp, (int, float)) and 0 < stamp < 1e14:
        return int(stamp / 1000 if stamp > 1e11 else stamp)
    return 0
