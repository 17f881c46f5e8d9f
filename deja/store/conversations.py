"""Find conversations, as far as a scope lets them show. Fast zone."""

from __future__ import annotations

from deja.records import kinds
from deja.store import ids
from deja.store.history import STEPS, Span
from deja.store.reader import Conversation, Store, Stored, slots
from deja.store.scope import STANDS, Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def by_session(scope: Scope, agent: str, session: str) -> Conversation | None:
    """The conversation that an agent knows by its own id."""
    found = scope.conversations("session = ? AND agent = ?", session, agent)
    return found[0] if found else None


def subagents(scope: Scope, conversation: Conversation) -> list[Conversation]:
    """Those that a conversation started itself, in the order in which they were stored."""
    where = "parent = ? AND parent != '' AND agent = ? ORDER BY c.id"  # the index leaves out those without a parent
    return scope.conversations(where, conversation.session, conversation.agent)


def origins(scope: Scope, conversation: int) -> list[tuple[str, int]]:
    """The sessions that a conversation was forked from, each with the time of the last turn that it copied."""
    sql = "SELECT session, origin, last_turn FROM forks JOIN conversations c ON c.id = origin WHERE conversation = ?"
    last = "SELECT coalesce(max(time), 0) FROM records WHERE id BETWEEN ? AND ?"
    return [
        (session, scope.store.value(last, *ids.record_range(origin, turn, turn)))
        for session, origin, turn in scope.store.rows(sql, conversation)
    ]


def openings(scope: Scope, conversation: int, wanted: tuple[str, ...], length: int) -> Iterator[str]:
    """Turn by turn, the start of the first message of some kinds. No more is read than is taken."""
    sql = f"""SELECT r.id, project, substr(text, 1, ?) FROM records r CROSS JOIN places ON places.id = r.place
              WHERE r.id BETWEEN ? AND ? AND kind IN ({slots(wanted)}) AND {scope.visible()} AND {STANDS}
              ORDER BY r.id LIMIT 1"""
    turn = 0
    while rows := scope.store.rows(sql, length, *ids.record_range(conversation, turn), *wanted):
        record, project, text = rows[0]
        turn = ids.locate_record(record)[1] + 1
        if scope.allows(project):
            yield text


def ending(scope: Scope, conversation: int, limit: int, length: int) -> list[Stored]:
    """The last things that were said and done, in order, with only the start of each text."""
    select = Stored.SELECT.replace(" text,", " substr(text, 1, ?),")
    sql = f"""{select} WHERE r.id BETWEEN ? AND ? AND kind IN ({slots(STEPS)}) AND {scope.visible()} AND {STANDS}
              ORDER BY r.id DESC LIMIT ?"""
    found = map(Stored, scope.store.rows(sql, length, *ids.record_range(conversation), *STEPS, limit)[::-1])
    return [record for record in found if scope.allows(record.project)]


def void(scope: Scope, within: Span, limit: int) -> list[Stored]:
    """The prompts that were taken back, and the calls and plans that were refused. The latest first."""
    where = f"""r.id BETWEEN ? AND ? AND NOT {STANDS} AND (kind = ? OR json_extract(data, '$.{kinds.VOID}') = ?)
                ORDER BY r.id DESC LIMIT ?"""
    return scope.records(where, *within, kinds.USER, kinds.REFUSED, limit, with_void=True)


def last_used(scope: Scope) -> tuple[list[int], list[str]]:
    """The projects in which conversations began, and their agents, each from the last used."""
    sql = f"""SELECT project, agent FROM conversations c JOIN places ON places.id = c.place
              WHERE project AND {scope.visible("c.place")} GROUP BY 1, 2 ORDER BY max(ended) DESC"""
    rows = scope.store.rows(sql)
    return list(dict.fromkeys(row[0] for row in rows)), list(dict.fromkeys(row[1] for row in rows))


def calling_deja(store: Store, since: float) -> tuple[str, str]:
    """The agent and session that have a call to deja under way, if any. A scope is made from them, so it takes none."""
    latest = "SELECT id, turns, agent, session FROM conversations WHERE ended > ? ORDER BY ended DESC LIMIT 20"
    sql = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND kind = ? AND outcome IS NULL AND time > ?"
    for conversation, turn, agent, session in store.rows(latest, since):
        if store.value(sql, *ids.record_range(conversation, turn), kinds.MEMORY, since):
            return agent, session
    return "", ""
