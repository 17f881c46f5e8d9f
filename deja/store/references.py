"""Turn what people type (an id, a project) into what the store holds."""

from __future__ import annotations

import os
import re

from deja.errors import DejaError, NotFoundError
from deja.store import aliases, ids
from deja.store.reader import Conversation, Project, Store
from deja.store.scope import Scope


def find_conversation(scope: Scope, reference: str) -> tuple[Conversation, int | None]:
    """From `ID` or `ID:TURN`, where ID is the short id, the agent's own, or a unique prefix of either."""
    name, turn = reference.strip().strip("[]"), None
    if (numbered := re.fullmatch(r"(.+):(\d{1,9})", name)) and not scope.conversations("session = ?", name):
        name, turn = numbered[1], int(numbered[2])
    found = scope.conversations("?1 IN (short, session)", name)
    if name and not found:
        found = scope.conversations("?1 IN (substr(short, 1, ?2), substr(session, 1, ?2))", name, len(name))
    if not found:
        raise NotFoundError(f"no conversation has the id {name!r}; `deja recall` prints ids")
    if len(found) > 1:
        raise DejaError(f"{name!r} fits {len(found)} conversations: {', '.join(c.short for c in found[:8])}")
    if turn is not None and turn > found[0].turns:
        raise NotFoundError(f"{found[0].short} has no turn {turn}; its last is {found[0].turns}")
    return found[0], turn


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
