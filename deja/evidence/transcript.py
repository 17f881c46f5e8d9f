"""A stored conversation as people and agents read it."""

from __future__ import annotations

import shlex
from datetime import datetime, timezone
from typing import Any

from deja.evidence.titles import title
from deja.records import kinds
from deja.sources import all_sources
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope

# Token counts and attached servers are for the reports.
SHOWN = (*kinds.OPENS_TURN, kinds.AGENT, *kinds.CALLS, kinds.COMPACTION, kinds.SUMMARY)


def timestamp(moment: int) -> str:
    return datetime.fromtimestamp(moment, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def resume_words(conversation: Conversation) -> list[str]:
    """The command that resumes a conversation, or a subagent's parent; none if the agent has none."""
    source, session = all_sources().get(conversation.agent), conversation.parent or conversation.session
    return source.resume(session) if source and not session.startswith("-") else []  # or it would be an option


def resume_command(conversation: Conversation) -> str:
    """The same for a shell."""
    words = resume_words(conversation)
    return shell_line(conversation.cwd, words) if words else ""


def shell_line(folder: str, words: list[str]) -> str:
    return (f"cd {shlex.quote(folder)} && " if folder else "") + shlex.join(words)


def about(scope: Scope, conversation: Conversation, project: int | None = None) -> dict[str, Any]:
    """How every command's JSON names a conversation."""
    found = scope.store.project(conversation.project if project is None else project)
    return {
        "id": conversation.short,
        "session": conversation.session,
        "agent": conversation.agent,
        "project": found.name,
        "project_id": found.uid,
        "title": title(scope, conversation),
        "parent": conversation.parent or None,
    }


def turns(scope: Scope, conversation: Conversation, wanted: int | range | None = None) -> dict[int, list[Stored]]:
    """What was said and done in each turn, or in some."""
    grouped: dict[int, list[Stored]] = {}
    span = () if wanted is None else (wanted, wanted) if isinstance(wanted, int) else (wanted[0], wanted[-1])
    for record in scope.turns(conversation.id, *span, with_void=True):
        if record.kind in SHOWN:
            grouped.setdefault(record.turn, []).append(record)
    return grouped


def is_reply(record: Stored) -> bool:
    return record.kind == kinds.AGENT and record.tool not in kinds.ASIDES


def step(record: Stored) -> dict[str, Any]:
    """A record as JSON, with its fields named for its kind."""
    fields: dict[str, Any] = {"kind": record.kind, "time": timestamp(record.time)}
    fields |= {"void": record.void} if record.void else {}
    ok = False if record.void else None if record.outcome is None else not record.outcome
    if record.kind == kinds.RUN:
        return fields | {
            "command": record.text,
            "purpose": record.target,
            "exit": record.outcome,
            "error": record.detail,
        }
    if record.kind == kinds.EDIT:
        return fields | {"path": record.target, "old": record.detail, "new": record.text, "ok": ok}
    if record.kind == kinds.READ:
        return fields | {"path": record.target, "ok": ok}
    if record.kind in kinds.CALLS:
        return fields | {"tool": record.tool, "target": record.target, "ok": ok}
    return fields | {"text": record.text}


def described(record: Stored) -> tuple[str, str]:
    """A record as a label and plain text."""
    target = record.target.removeprefix(f"{record.cwd}/")
    if record.void:
        what = {kinds.RUN: "command", kinds.USER: "prompt", kinds.AGENT: "reply"}.get(record.kind, record.kind)
        what = "plan" if (record.void, record.kind) == (kinds.REFUSED, kinds.AGENT) else what
        return f"{record.void} {what}", (record.kind != kinds.EDIT and record.text) or target or record.tool
    if record.kind == kinds.RUN:
        label = {0: "ran ok", None: "ran"}.get(record.outcome, f"failed ({record.outcome})")
        return "ran" if record.detail and not record.outcome else label, f"{record.text}\n{record.detail}".strip()
    if record.kind == kinds.EDIT:
        sides = (("-", record.detail), ("+", record.text))
        changes = [f"{sign} {line}" for sign, span in sides for line in span.split("\n") if line]
        return ("edit failed", target) if record.outcome else ("edited", "\n".join([target, *changes]))
    if record.kind == kinds.READ:
        return "read", target
    if record.kind == kinds.MEMORY:
        return "called", "deja"
    if record.kind == kinds.TOOL:
        return "called", f"{record.tool} {target}".strip()
    if record.kind == kinds.COMPACTION:
        return "compacted", "the context was cut here"
    return "replaced note" if record.kind == kinds.NOTE and record.data else record.kind, record.text
