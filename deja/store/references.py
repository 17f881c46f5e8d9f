"""Turn what people type (an id, a project) into what the store holds."""

from __future__ import annotations

import os
import re

from deja.errors import DejaError, NotFoundError
from deja.store import aliases, ids
from deja.store.reader import Conversation, Project, Store
from deja.store.scope import Scope

LAST = "last"
_TURNS = re.compile(rf"(.+):(\d{{1,9}}|{LAST})(?:(-)(\d{{1,9}}|{LAST})?)?")


def find_conversation(scope: Scope, reference: str) -> tuple[Conversation, int | None]:
    """As `find_turns`, for what takes one turn at most."""
    conversation, turns = find_turns(scope, reference)
    if turns and len(turns) > 1:
        raise DejaError(f"give one turn, such as {conversation.short}:{turns[0]}, and not a range")
    return conversation, turns[0] if turns else None


def find_turns(scope: Scope, reference: str) -> tuple[Conversation, range | None]:
    """From `ID`, `ID:7`, `ID:7-9`, `ID:7-` or `ID:last`. ID is the short id, the agent's own, or a unique prefix."""
    name = reference.strip().strip("[]")
    numbered = _TURNS.fullmatch(name)
    if not numbered or scope.conversations("session = ?", name):
        return _named(scope, name), None
    conversation = _named(scope, numbered[1])
    ends = numbered[2], numbered[4] or (LAST if numbered[3] else numbered[2])
    first, last = (conversation.turns if end == LAST else int(end) for end in ends)
    if first > conversation.turns:
        raise NotFoundError(f"{conversation.short} has no turn {first}; its last is {conversation.turns}")
    if first > last:
        raise DejaError(f"that range runs backwards; give {conversation.short}:{last}-{first}")
    return conversation, range(first, min(last, conversation.turns) + 1)


def _named(scope: Scope, name: str) -> Conversation:
    found = scope.conversations("?1 IN (short, session)", name)
    if name and not found:
        found = scope.conversations("?1 IN (substr(short, 1, ?2), substr(session, 1, ?2))", name, len(name))
    if not found:
        raise NotFoundError(f"no conversation has the id {name!r}; `deja list` and `deja recall` print ids")
    if len(found) > 1:
        raise DejaError(f"{name!r} fits {len(found)} conversations: {', '.join(c.short for c in found[:8])}")
    return found[0]


def projects_named(store: Store, reference: str) -> list[Project]:
    """Those whose id or name it is."""
    return [] if "/" in reference else store.projects("?1 IN (uid, name) OR lower(name) = lower(?1)", reference)


def find_projects(store: Store, reference: str) -> list[Project]:
    """From a project's id, a folder in it (such as `.`), or its name, which several may share."""
    found = projects_named(store, reference)
    if not found and ("/" in reference or os.path.isdir(reference)):
        project = aliases.find_project(store.db, os.path.abspath(os.path.expanduser(reference)))
        found = store.projects("id = ?", project)
    if not found:
        raise DejaError(f"no project is known as {reference!r}; `deja projects` lists them")
    return found


def _find_project(store: Store, reference: str) -> Project:
    found = find_projects(store, reference)
    if len(found) > 1:
        raise DejaError(f"{len(found)} projects are named {reference!r}; give an id: {', '.join(p.uid for p in found)}")
    return found[0]


def find_mergeable(store: Store, source: str, target: str) -> tuple[Project, Project]:
    """Two projects that can become one without changing what the config hides."""
    merged, kept = _find_project(store, source), _find_project(store, target)
    if merged.id == kept.id:
        raise DejaError(f"{source} and {target} are already one project")
    for mark in ("excluded", "isolated"):
        if getattr(merged, mark) != getattr(kept, mark):
            raise DejaError(f"only one of {merged.name} and {kept.name} is {mark}; make them agree in the config first")
    return merged, kept


def chosen(store: Store, project: str | None = None, agent: str = "", since: int = 0) -> Scope:
    """A person's scope, which `project` narrows as it was typed."""
    scope = Scope.by_hand(store, os.getcwd(), agent, since)
    return narrowed(scope, project) if project else scope


def narrowed(scope: Scope, project: str) -> Scope:
    return scope.only([ids.EVERYWHERE, *(found.id for found in find_projects(scope.store, project))])
