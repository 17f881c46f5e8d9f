"""Which part of the history a report covers."""

from __future__ import annotations

from deja.lookup import references
from deja.store.reader import Store


class Selection:
    """From `--project`, `--agent` and `--since` as typed. Excluded projects are never part of it."""

    def __init__(
        self, store: Store, project: str | None = None, agent: str | None = None, since: str | None = None
    ) -> None:
        self.agent = references.check_agent(agent) if agent else ""
        self.since = references.parse_moment(since) if since else 0
        given = {"project": project, "agent": agent, "since": since}
        self.flags = " ".join(f"--{name} {value}" for name, value in given.items() if value)
        self._named = {found.id for found in references.find_projects(store, project)} if project else None
        self._excluded = {found.id for found in store.projects("excluded")}

    def has_project(self, project: int | None) -> bool:
        return project not in self._excluded and (self._named is None or project in self._named)

    def has(self, project: int | None, agent: str) -> bool:
        return self.has_project(project) and self.agent in ("", agent)
