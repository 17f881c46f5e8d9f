"""What the browser lists for a query that may be half typed."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from deja.evidence import titles, transcript
from deja.evidence.render import REJECTED
from deja.recall.browse.listing import Listed, recent
from deja.recall.search.find import Hit, search
from deja.records import kinds
from deja.store import conversations, history, ids
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.markdown import plain
from deja.text.safe import clipped, quoted
from deja.text.terms import terms

ASKED, PREVIEWED = 230, 2000  # bytes of a prompt, and of a reply


@dataclass(frozen=True)
class Row:
    conversation: int
    id: str
    turn: int | None  # that matched
    time: int
    project: str
    agent: str
    title: str
    hit: Hit | None


@dataclass(frozen=True)
class Found:
    rows: list[Row] = field(default_factory=list)
    remark: str = ""


@dataclass(frozen=True)
class Preview:
    facts: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # each after its label
    matches: list[str] = field(default_factory=list)  # the words, as they are written there


def found(scope: Scope, query: str, limit: int) -> Found:
    """The recent conversations until there is something to search for."""
    results = search(scope, query, limit, typing=True) if query.strip() else None
    if results and (results.hits or terms(query)):
        rows = [_row(scope, hit.conversation, hit.project, hit.time, hit) for hit in results.hits]
        return Found(rows, "; ".join(results.remarks()))
    listed = recent(scope, limit)
    return Found([_row(scope, each.conversation, each.project, each.conversation.ended) for each in listed])


def preview(scope: Scope, row: Row) -> Preview:
    """What matched, and both ends of that turn or else of the conversation."""
    conversation, excerpts = scope.conversation(row.conversation), row.hit.excerpts if row.hit else []
    facts = [f"{row.id}:{row.turn}" if row.turn else row.id, quoted(conversation.branch)]
    if conversation.agent != kinds.NOTES:
        facts += [f"{conversation.turns} turn{'s' * (conversation.turns != 1)}"]
        facts += [Listed(scope, conversation, conversation.project).outcome]
    lines = [(excerpt.kind, quoted(excerpt.text)) for excerpt in excerpts]
    span = ids.record_range(row.conversation, *[row.turn] * 2 if row.turn else ())
    prompts = history.earliest(scope, span, kinds.OPENS_TURN, 1) + history.latest(scope, span, kinds.OPENS_TURN, 1)
    replies = list(filter(transcript.is_reply, history.latest(scope, span, (kinds.AGENT,), 3)))[-1:]
    for record in {record.id: record for record in prompts + replies}.values():
        label, text = transcript.described(record)
        text = clipped(quoted(plain(text[:PREVIEWED])), PREVIEWED if record in replies else ASKED)
        if scope.allows(record.project) and not any(text[:60] in other for _, other in lines):
            lines.insert(0 if excerpts and record in prompts else len(lines), (label, text))
    words = {excerpt.text[start:end] for excerpt in excerpts for start, end in excerpt.highlights if start < end}
    facts += [f"and {len(row.hit.repeats)} more like it"] if row.hit and row.hit.repeats else []
    shown = {row.turn} if row.turn else {record.turn for record in prompts + replies}
    facts += [f"turn {turn} {REJECTED}" for turn in sorted(shown & conversation.rejected)]
    return Preview(list(filter(None, facts)), lines, sorted(words))


def choices(scope: Scope) -> tuple[list[tuple[str, str]], list[str]]:
    """The projects, by name and id, and the agents that there is history of. The last used come first."""
    used, agents = conversations.last_used(scope)
    projects = list(map(scope.store.project, used))
    names = Counter(project.name for project in projects)
    return [(quoted(each.name) + f" ({each.uid})" * (names[each.name] > 1), each.uid) for each in projects], agents


def _row(scope: Scope, conversation: Conversation, project: int, time: int, hit: Hit | None = None) -> Row:
    name, title = quoted(scope.store.project(project).name), titles.title(scope, conversation)
    title = f"subagent: {title}" if conversation.parent else title
    turn = hit.turn if hit else None
    return Row(conversation.id, conversation.short, turn, time, name, conversation.agent, title, hit)
