"""The log of what was handed to a model, as far as a scope lets it show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from deja.store import aliases
from deja.store.reader import slots
from deja.store.scope import Scope

NANO = 1_000_000_000
LATEST = (1 << 63) - 1
WITHHELD = "(withheld: it quotes history that is now excluded)"
NOTHING_FOUND = "nothing found"  # how an MCP reply opens that is a silence
MID_TURN = ("failure", "file", "result")  # the causes of blocks that answer a tool call
SUBAGENT = "subagent"  # that of a block which a subagent got, under its parent's session

_SIZE = f"CASE WHEN via GLOB 'mcp:*' AND reply GLOB '{NOTHING_FOUND}*' THEN 0 ELSE length(CAST(reply AS BLOB)) END"
_SELECT = f"SELECT id, via, agent, session, cwd, project, {_SIZE}, micros FROM events"
_CITATION = re.compile(r"\b[0-9a-f]{8}\b")  # with a turn or, as in a listing, without
_HEADING = re.compile(r"^\[([0-9a-f]{8}:\d+)[] ]", re.MULTILINE)  # no quoted line can pass for one


@dataclass(slots=True)
class Retrieval:
    """A row of `events`, without its texts."""

    id: int  # when it happened, in nanoseconds
    via: str
    agent: str
    session: str
    cwd: str
    project: int | None
    size: int  # bytes that the model got; 0 is a silence
    micros: int

    @property
    def time(self) -> int:
        return self.id // NANO

    @property
    def channel(self) -> str:
        return "mcp" if self.via.startswith("mcp:") else "hook"


def retrievals(scope: Scope) -> Iterator[Retrieval]:
    """Newest first. Saving a note or rejecting a turn retrieves nothing."""
    store = scope.store
    is_excluded = cache(scope.is_excluded)

    @cache
    def project_at(cwd: str) -> int | None:
        return aliases.find_project(store.db, cwd)

    @cache
    def was_about_hidden_work(agent: str, session: str, cwd: str) -> bool:
        found = store.rows("SELECT id FROM conversations WHERE session = ? AND agent = ?", session, agent)
        return any(scope.hides_any_of(conversation, cwd) for (conversation,) in found)

    sql = f"{_SELECT} WHERE id >= ? AND via NOT IN ('mcp:remember', 'mcp:reject') AND ? IN ('', agent) ORDER BY id DESC"
    for row in store.db.execute(sql, (min(max(scope.since, 0) * NANO, LATEST), scope.agent)):
        found = Retrieval(*row)
        # A project's first prompt is logged before any of its history is stored.
        found.project = found.project or project_at(found.cwd)
        hidden = is_excluded(found.cwd, found.project) or was_about_hidden_work(found.agent, found.session, found.cwd)
        if scope.allows(found.project) and not hidden:
            yield found


def blocks_in(scope: Scope, agent: str, session: str, before: int = LATEST) -> list[Retrieval]:
    """The blocks that the hook put into a session's own context, the oldest first."""
    sql = f"{_SELECT} WHERE agent = ? AND session = ? AND id < ? AND reply != '' AND via NOT LIKE 'mcp:%' ORDER BY id"
    found = (Retrieval(*row) for row in scope.store.rows(sql, agent, session, before))
    return [block for block in found if block.via != SUBAGENT]


def texts(scope: Scope, retrieval: Retrieval) -> tuple[str, str]:
    """The prompt and the reply, which is withheld if any conversation that it cites has work out of scope."""
    prompt, reply = scope.store.rows("SELECT prompt, reply FROM events WHERE id = ?", retrieval.id)[0]
    cited = list(set(_CITATION.findall(reply)))
    found = scope.store.rows(f"SELECT id FROM conversations WHERE short IN ({slots(cited)})", *cited) if cited else []
    return prompt, WITHHELD if any(scope.hides_any_of(conversation) for (conversation,) in found) else reply


def last_block(scope: Scope, session: str = "") -> Retrieval | None:
    """The last that the hook recalled in a session, or else in the scope's own project, if it has one."""
    blocks = (each for each in retrievals(scope) if each.size and each.channel == "hook" and each.via != "compaction")
    if session:
        return next((block for block in blocks if block.session == session), None)
    return next((block for block in blocks if scope.project in (None, block.project)), None)


def cited(scope: Scope, retrieval: Retrieval) -> list[str]:
    """The turns that a reply quoted, each as `ID:TURN`."""
    return list(dict.fromkeys(_HEADING.findall(texts(scope, retrieval)[1])))
