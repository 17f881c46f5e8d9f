"""Turn what people type (an id, a project, an agent, a date) into what the store holds."""

from __future__ import annotations

import os
import re
import time
from datetime import datetime

from deja import kinds
from deja.errors import DejaError
from deja.sources import all_sources
from deja.store import aliases, ids
from deja.store.reader import Conversation, Project, Store
from deja.store.scope import Scope

_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}


class NotFoundError(DejaError):
    """A well-formed reference that names nothing."""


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


def find_projects(store: Store, reference: str) -> list[Project]:
    """From a project's id, a folder in it (such as `.`), or its name, which several may share."""
    found = [] if "/" in reference else store.projects("?1 IN (uid, name) OR lower(name) = lower(?1)", reference)
    if not found and ("/" in reference or os.path.isdir(reference)):
        project = aliases.find_project(store.db, os.path.abspath(os.path.expanduser(reference)))
        found = store.projects("id = ?", project)
    if not found:
        raise DejaError(f"no project is known as {reference!r}; `deja projects` lists them")
    return found


def find_project(store: Store, reference: str) -> Project:
    found = find_projects(store, reference)
    if len(found) > 1:
        raise DejaError(f"{len(found)} projects are named {reference!r}; give an id: {', '.join(p.uid for p in found)}")
    return found[0]


def chosen(store: Store, project: str | None = None, agent: str | None = None, since: str | None = None) -> Scope:
    """A person's scope, from `--project`, `--agent` and `--since` as typed."""
    scope = Scope.by_hand(store, os.getcwd(), check_agent(agent) if agent else "", parse_moment(since) if since else 0)
    return scope.only([ids.EVERYWHERE, *(found.id for found in find_projects(store, project))]) if project else scope


def check_agent(name: str) -> str:
    known = [*all_sources(), kinds.NOTES]
    agent = name.lower().removesuffix("-code").removesuffix("-cli")
    if agent not in known:
        raise DejaError(f"unknown agent {name!r}; the agents are {', '.join(known)}")
    return agent


def parse_moment(text: str) -> int:
    """Unix seconds from a local date or time (2026-03-04, 2026-03), or from an age (12h, 7d, 2w, 3m, 1y)."""
    text = text.strip()
    if age := re.fullmatch(r"(\d{1,5}) ?(h|d|w|m|y)(?:ours?|ays?|eeks?|onths?|ears?)?(?: ago)?", text):
        return int(time.time() - int(age[1]) * _DAYS[age[2]] * 86400)
    if text in ("today", "yesterday"):
        midnight = datetime.now().replace(hour=0, minute=0, second=0)
        return int(midnight.timestamp()) - (86400 if text == "yesterday" else 0)
    try:
        whole = f"{text}-01" if re.fullmatch(r"\d{4}-\d\d", text) else text.replace("Z", "+00:00")
        return int(datetime.fromisoformat(whole).timestamp())
    except (ValueError, OverflowError):
        raise DejaError(
            f"cannot read the date {text!r}; give one like 2026-03-04, or an age like 7d, 2w or 3m"
        ) from None
