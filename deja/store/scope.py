"""What a reader may see. Every read of history goes through a Scope, which alone applies the config. Fast zone."""

from __future__ import annotations

import time

from deja.errors import StoreDamagedError
from deja.records import kinds
from deja.store import aliases, ids, rejections
from deja.store.folders import located, unsuffixed
from deja.store.reader import HIDDEN, Conversation, Store, Stored
from deja.store.repos import find_repository
from deja.store.rules import Rule
from deja.store.seen import Seen
from deja.system.native import parse_json

STANDS = f"(data IS NULL OR NOT instr(data, '\"{kinds.VOID}\":'))"  # of a record: neither refused nor undone
_ITS_RECORDS = """SELECT 1 FROM records r CROSS JOIN places p ON p.id = r.place
    WHERE r.id BETWEEN {0} << 36 AND ({0} + 1 << 36) - 1"""


class Scope:
    """Some of a store's history, as seen from a directory or from nowhere."""

    def __init__(self, store: Store) -> None:
        """All of it. Use one of the three named constructors."""
        self.store = store
        self.now = time.time()
        self.cwd = ""
        self.project: int | None = None  # that of `cwd`
        self.projects = [ids.EVERYWHERE]  # those that are searched unasked; see `owns`
        self.excluded = self.isolated = False  # what the config says of `cwd`
        self.agent, self.since = "", 0
        self.seen = Seen()
        self._flags = {row[0]: row[1:] for row in store.rows("SELECT id, excluded, isolated FROM projects")}
        self._closed: set[int] = set()  # projects, and
        self._hidden: set[int] = set()  # places, whose text must not show
        self._chosen: set[int] | None = None  # the only projects that are wanted
        self._own_only = False
        self._begun_here: set[int] = set()
        self._branch: str | None = None
        self._rejected: rejections.Turns | None = None

    @classmethod
    def whole(cls, store: Store) -> Scope:
        """For the archive and for counting. Nothing that is read through it may be quoted."""
        return cls(store)

    @classmethod
    def by_hand(cls, store: Store, cwd: str = "", agent: str = "", since: int = 0) -> Scope:
        """For a person, who sees all that is not excluded."""
        scope = cls(store)
        scope.agent, scope.since = agent, since
        scope._hidden = set(parse_json(store.meta.get(HIDDEN, "[]")))
        scope._closed = {project for project, (excluded, _) in scope._flags.items() if excluded}
        if cwd:
            scope._enter(cwd)
        return scope

    @classmethod
    def for_agent(cls, store: Store, cwd: str, seen: Seen | None = None) -> Scope:
        """For a model, to which nothing crosses into or out of an isolated project."""
        scope = cls.by_hand(store, cwd)
        scope.seen = seen or scope.seen
        scope._closed |= {
            project
            for project, (_, isolated) in scope._flags.items()
            if (isolated or scope.isolated) and project != scope.project
        }
        scope.projects = [project for project in scope.projects if project not in scope._closed]
        return scope

    @property
    def branch(self) -> str:
        """The one that is checked out in `cwd`, if its name says anything."""
        if self._branch is None:
            repository = find_repository(self.cwd)
            self._branch = repository.branch() if repository else ""
        return self._branch

    @property
    def rejected(self) -> rejections.Turns:
        if self._rejected is None:
            self._rejected = rejections.turns(self)
        return self._rejected

    def unasked(self) -> Scope:
        """For what deja says of its own accord, which passes over rejected turns."""
        self.seen.barred = self.rejected
        return self

    def without(self, projects: set[int]) -> Scope:
        """Unlike with `only`, nothing of them shows even to a reader who names it."""
        narrowed = self._copy()
        narrowed._closed = self._closed | projects
        return narrowed

    def only(self, projects: list[int]) -> Scope:
        narrowed = self._copy()
        narrowed._chosen = set(projects)
        return narrowed

    def own(self) -> Scope:
        """What is searched unasked: this project, and the notes for everywhere."""
        narrowed = self.only(self.projects)
        narrowed._own_only = True
        return narrowed

    def moved_to(self, project: int) -> Scope:
        moved = self._copy()
        moved.project, moved.projects, moved.excluded = project, [project, ids.EVERYWHERE], False
        return moved

    def allows(self, project: int | None, place: int | None = None) -> bool:
        wanted = self._chosen is None or project in self._chosen
        return wanted and project not in self._closed and place not in self._hidden

    def allowed(self) -> list[int]:
        return [project for project in (ids.EVERYWHERE, *self._flags) if self.allows(project)]

    def owns(self, project: int, conversation: int) -> bool:
        """Whether work is this directory's. A folder above repositories has only what was begun in the folder."""
        return project in (self.project, ids.EVERYWHERE) or (
            project in self.projects and conversation in self._begun_here
        )

    def reaches(self, passage: int) -> bool:
        project, conversation, _ = ids.locate_passage(passage)
        return self.owns(project, conversation) if self._own_only else self.allows(project)

    def offers(self, passage: int) -> bool:
        """Whether a passage is in scope, and not in the reader's context already."""
        return self.reaches(passage) and not self.seen.holds_passage(passage)

    def lends_unasked(self, project: int) -> bool:
        """Whether a project's fix may be put forward here. Repositories of different owners are different clients'."""
        if not self.allows(project):
            return False
        repository = find_repository(self.cwd)
        ours = [repository.remote()] if repository else aliases.names(self.store.db, self.project or 0, "remote")
        theirs = aliases.names(self.store.db, project, "remote")
        return not (any(ours) and theirs) or len({remote.rpartition("/")[0] for remote in ours + theirs}) == 1

    def is_excluded(self, cwd: str, project: int | None) -> bool:
        """Whether the config keeps out a directory, which need not be one of the store's places."""
        return self._is("exclude", cwd, project)

    def visible(self, place: str = "r.place", project: str = "places.project") -> str:
        """The SQL condition that a place's text may show."""
        lists = ((place, self._hidden), (project, self._closed))
        return " AND ".join(f"{column} NOT IN ({','.join(map(str, held))})" for column, held in lists if held) or "1"

    def records(self, where: str, *parameters: object, with_void: bool = False) -> list[Stored]:
        """Those that meet an SQL condition. What was refused or undone did not happen, so it has to be asked for."""
        sql = f"{Stored.SELECT} AND {self.visible()} AND {'1' if with_void else STANDS} WHERE {where}"
        found = [Stored(row) for row in self.store.rows(sql, *parameters)]
        # A summary retells all that came before it.
        return [
            record for record in found if record.kind != kinds.SUMMARY or not self.hides_any_of(record.conversation)
        ]

    def turns(
        self, conversation: int, first: int = 0, last: int = ids.LAST_TURN, *, with_void: bool = False
    ) -> list[Stored]:
        """The records of a conversation, or of some of its turns, in order."""
        span = ids.record_range(conversation, first, last)
        return self.records("r.id BETWEEN ? AND ? ORDER BY r.id", *span, with_void=with_void)

    def conversations(self, where: str = "1", *parameters: object) -> list[Conversation]:
        """Those that meet an SQL condition, and of which anything may show."""
        later = f"{_ITS_RECORDS.format('c.id')} AND {self.visible(project='p.project')}"
        sql = f"{Conversation.SELECT} AND ({self.visible('c.place')} OR EXISTS ({later})) WHERE {where}"
        return [self._conversation(row) for row in self.store.rows(sql, *parameters)]

    def conversation(self, conversation: int) -> Conversation:
        for row in self.store.rows(f"{Conversation.SELECT} WHERE c.id = ?", conversation):
            return self._conversation(row)
        raise StoreDamagedError("the search index names a missing conversation; run `deja index --rebuild`")

    def hides_any_of(self, conversation: int, cwd: str = "") -> bool:
        """Whether a conversation did anything that must not show, or did so in some directory."""
        if not (self._hidden or self._closed):
            return False
        sql = f"{_ITS_RECORDS.format('?1')} AND NOT ({self.visible(project='p.project')})"
        return bool(
            self.store.value(f"{sql} AND ?2 IN ('', rtrim(path, '/.')) LIMIT 1", conversation, cwd.rstrip("/."))
        )

    def _conversation(self, row: tuple[object, ...]) -> Conversation:
        found = Conversation(row, self.hides_any_of)
        found.rejected = self.rejected.get(found.id, found.rejected)
        if found.project in self._closed or found.place in self._hidden:
            found.hidden, found.cwd, found.file = True, "", ""
        return found

    def _enter(self, cwd: str) -> None:
        self.cwd = located(cwd)
        project = self.project = aliases.find_project(self.store.db, cwd)
        self.excluded, self.isolated = self._is("exclude", cwd, project), self._is("isolate", cwd, project)
        if project is None:
            return
        self.projects = [project, ids.EVERYWHERE]
        if aliases.first_known(self.store.db, [f"folder:{self.cwd}"]) == project:
            sql = "SELECT project, path FROM places WHERE path > ?1 || '/' AND path < ?1 || '/.0' AND project != ?2"
            if below := {other for other, path in self.store.rows(sql, cwd, project) if unsuffixed(path) == cwd}:
                self.projects += sorted(below - self._closed)
                sql = "SELECT c.id FROM conversations c JOIN places ON places.id = place WHERE project = ?"
                self._begun_here = {conversation for (conversation,) in self.store.rows(sql, project)}

    def _is(self, setting: str, cwd: str, project: int | None) -> bool:
        entries = self.store.settings[f"projects.{setting}"]
        flags = self._flags.get(project)
        if not entries:  # another machine may isolate it
            return bool(flags and flags[setting == "isolate"])
        rule = Rule(self.store.db, entries)
        return bool(flags[setting == "isolate"] if flags else rule.has_stranger(cwd)) or rule.has_folder(cwd, project)

    def _copy(self) -> Scope:
        copy = object.__new__(Scope)
        vars(copy).update(vars(self))
        return copy
