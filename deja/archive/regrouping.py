"""Merge, split and isolate projects as the user has on any machine, and note what they do on this one.

The ties that stand are applied again after each arrival, since a project may come later than the word about it. Where
one machine has merged what another has split, neither knowing of the other, the merge stands.
"""

from __future__ import annotations

from collections import defaultdict
from functools import reduce
from operator import or_

from deja.archive.foreign_projects import marks_of
from deja.archive.ties import APART, ISOLATED, TOGETHER, Side, Tie, Ties, anchor
from deja.ingest import regroup
from deja.ingest.placing import Placer
from deja.ingest.writer import Writer
from deja.store import aliases
from deja.store.folders import ancestors, located
from deja.store.keys import repository_mark
from deja.store.tombstones import spelled
from deja.store.write import places
from deja.store.write.projects import ISOLATED as ISOLATION
from deja.store.write.projects import Projects

LEAVING, STAYING = 0, 1  # the sides of a split


def merge(writer: Writer, source: int, target: int) -> None:
    ties, atlas = Ties(writer.home), _Atlas(writer.projects)
    undone = [tie for tie in ties.live(APART) if all(atlas.find(side) & {source, target} for side in tie.sides)]
    ties.make(TOGETHER, (atlas.sides[source], atlas.sides[target]), undone)
    writer.projects.merge(source, target, by_hand=True)
    ties.save()


def split(writer: Writer, reference: str) -> tuple[int, int]:
    """As `regroup.split`. If it undoes a merge, what other machines had of that side goes along."""
    parted, rest = regroup.split(writer.placer, reference)
    ties, atlas = Ties(writer.home), _Atlas(writer.projects)
    leaving, merges = atlas.sides[parted], ties.live(TOGETHER)
    staying, local = atlas.sides[rest], reduce(or_, _clones(writer.projects, rest).values(), Side())
    earlier = [side for tie in merges for side in tie.sides if side.paths & leaving.paths]
    former = min(earlier, key=lambda side: len(side.paths), default=staying)
    if former.paths.isdisjoint(local.paths) and staying.paths - former.paths:
        # Clones that other machines have brought since may be of either side, which only those can tell.
        remotes = frozenset(anchor(f"remote:{name}") for name in aliases.names(writer.db, rest, "remote"))
        certain = reduce(or_, (side for tie in merges for side in tie.sides), local | Side(remotes))
        leaving, staying = leaving | former, staying - (staying - certain)
    undone = [tie for tie in merges if any(side - leaving != side for side in tie.sides)]
    for tie in undone:
        if len(others := [side - leaving for side in tie.sides if (side - leaving).anchors()]) > 1:
            ties.make(TOGETHER, others)
    ties.make(APART, (leaving, staying - leaving), undone)
    apply(writer, ties)
    return parted, rest


def declare(writer: Writer, ties: Ties) -> None:
    """Add what the other machines have to know of this one's config, and of merges from before it had ties."""
    projects, atlas = writer.projects, _Atlas(writer.projects)
    if all(tie.kind == ISOLATED or tie.id not in ties.own for tie in ties.all.values()) and not ties.live(APART):
        covered = {project for tie in ties.live(TOGETHER) for side in tie.sides for project in atlas.find(side)}
        for project in set(projects.aliases_of_kinds("merged").values()) - covered:
            side = atlas.sides[project]
            folders = frozenset(map(anchor, aliases.names(writer.db, project, "folder")))
            ties.make(TOGETHER, (side - Side(paths=folders), Side(paths=folders)))
    listed = set(filter(projects.isolate.has_project, atlas.sides))
    standing = {tie: atlas.find(tie.sides[0], anywhere=True) for tie in ties.live(ISOLATED)}
    own = [found for tie, found in standing.items() if tie.id in ties.own]
    # Any other machine that still lists such a project says so again.
    if lifted := {project for found in own if found.isdisjoint(listed) for project in found}:
        ties.make(ISOLATED, (), [tie for tie, found in standing.items() if found & lifted and found.isdisjoint(listed)])
    for project in listed.difference(*own):
        if atlas.sides[project].anchors():
            ties.make(ISOLATED, [atlas.sides[project]])


def apply(writer: Writer, ties: Ties) -> None:
    """Within the caller's transaction."""
    projects = writer.projects
    if not ties.all:
        return
    merges, atlas = ties.live(TOGETHER), _Atlas(projects)
    linked = _linked(merges)
    for tie in ties.live(APART):
        groups = [{linked.get(each, each) for each in side.anchors()} for side in tie.sides]
        if groups[LEAVING].isdisjoint(groups[STAYING]) and _part(projects, atlas, ties, tie):
            atlas = _Atlas(projects)
    for tie in merges:
        _join(projects, atlas, tie)
    for tie in ties.live(ISOLATED):
        for project in atlas.find(tie.sides[0], anywhere=True):
            projects.isolate_for(project, [spelled(tie.id)])
    ended = set(map(spelled, ties.ended()))
    for alias, project in projects.aliases_of_kinds(ISOLATION).items():
        if alias.partition(":")[2].partition(" ")[0] in ended:
            projects.unname(project, [alias])
            projects.apply_settings(project)
    writer.placer = Placer(projects)  # what it remembers may have moved
    ties.save()


class _Atlas:
    """This store's projects in the terms of ties."""

    def __init__(self, projects: Projects) -> None:
        self.sides: dict[int, Side] = {}
        self._holders: dict[int, set[int]] = defaultdict(set)
        self._former: dict[int, set[int]] = defaultdict(set)  # of paths that prove nothing alone
        self._merged: dict[int, int] = {}
        db = projects.db
        for project in projects.names():
            names = [*marks_of(db, project), *(f"remote:{name}" for name in aliases.names(db, project, "remote"))]
            present, past = aliases.names(db, project, "checkout", "folder"), aliases.names(db, project, "was")
            self.sides[project] = Side(frozenset(map(anchor, names)), frozenset(map(anchor, present + past)))
            for holders, held in ((self._holders, names + present), (self._former, past)):
                for name in held:
                    holders[anchor(name)].add(project)

    def find(self, side: Side, anywhere: bool = False) -> set[int]:
        tables = (self._holders, self._former) if anywhere else (self._holders,)
        return {self._now(project) for table in tables for each in side.anchors() for project in table.get(each, ())}

    def note_merge(self, source: int, target: int) -> None:
        self._merged[source] = target

    def _now(self, project: int) -> int:
        while project in self._merged:
            project = self._merged[project]
        return project


def _linked(merges: list[Tie]) -> dict[int, int]:
    """For each anchor, one that stands for all which some merges join it to."""
    groups: dict[int, set[int]] = {}
    for tie in merges:
        group = {other for side in tie.sides for each in side.anchors() for other in groups.get(each, [each])}
        groups.update(dict.fromkeys(group, group))
    return {each: min(group) for each, group in groups.items()}


def _join(projects: Projects, atlas: _Atlas, tie: Tie) -> None:
    """An excluded project stays out of it. An isolated one takes in the others, since the config may name its id."""
    found = [project for side in reversed(tie.sides) for project in sorted(atlas.find(side))]
    found = [project for project in dict.fromkeys(found) if not projects.exclude.has_project(project)]
    found.sort(key=lambda project: not projects.isolate.has_project(project))
    for source in found[1:]:
        projects.merge(source, found[0], by_hand=True)
        atlas.note_merge(source, found[0])


def _part(projects: Projects, atlas: _Atlas, ties: Ties, tie: Tie) -> bool:
    """Sort the work of the projects that hold either side. Returns whether anything moved."""
    involved = sorted(set().union(*(atlas.find(side, anywhere=True) for side in tie.sides)))
    folders = {each: _folders(projects, each, tie) for each in involved if not projects.exclude.has_project(each)}
    held = {project: set(found.values()) for project, found in folders.items()}
    mixed = [project for project, sides in held.items() if len(sides) == 2]
    pure = [[project for project in held if held[project] == {side}] for side in (LEAVING, STAYING)]
    for group in pure:  # one that has a repository here cannot be taken into another
        group.sort(key=lambda project: not aliases.names(projects.db, project, "birth"))
    spare = iter(mixed)
    staying, leaving = (next(iter(pure[side]), 0) or next(spare, 0) for side in (STAYING, LEAVING))
    if mixed and not leaving:
        leaving = projects.found_at(min(path for path, side in folders[mixed[0]].items() if side == LEAVING))
    homes, moving = (leaving, staying), {path: side for each in mixed for path, side in folders[each].items()}
    for path in sorted(moving, key=len):  # one folder may lie in another, which takes it along
        for project in {*mixed, *homes} - {homes[moving[path]]}:
            projects.hand_over(project, homes[moving[path]], [path])
    changed = all(homes) and _hand_over_names(projects, tie, homes, {*mixed, *homes})
    for project in spare:
        if not places.of_project(projects.db, project):
            projects.merge(project, staying)
    others = [other for other in ties.live(APART) if other is not tie]
    for home, *rest in filter(None, pure):  # word of one side has come twice, in states that had nothing in common
        for project in rest:
            parted = any(all(atlas.find(side, True) & {home, project} for side in other.sides) for other in others)
            if not (parted or aliases.names(projects.db, project, "birth")):
                projects.merge(project, home)
                changed = True
    _extend(projects, ties, tie, [*filter(None, homes)])
    return changed or bool(mixed)


def _hand_over_names(projects: Projects, tie: Tie, homes: tuple[int, int], holders: set[int]) -> bool:
    changed = False
    for side, home in zip(tie.sides, homes, strict=True):
        for project in holders - {home}:
            own = [f"{k}:{name}" for k in ("remote", "mark") for name in aliases.names(projects.db, project, k)]
            if astray := [alias for alias in own if anchor(alias) in side.names]:
                projects.unname(project, astray)
                projects.name(home, astray)
                changed = True
    return changed


def _extend(projects: Projects, ties: Ties, tie: Tie, homes: list[int]) -> None:
    """Only this machine can tell which side its own clones are on, so it tells the others."""
    sides = list(tie.sides)
    for project in homes:
        for birth, clone in _clones(projects, project).items():
            if _side_of(clone, tie) is None and (side := _side_of(_remotes(projects, project, birth), tie)) is not None:
                sides[side] |= clone
    if tuple(sides) != tie.sides:
        ties.make(APART, sides, [tie])


def _folders(projects: Projects, project: int, tie: Tie) -> dict[str, int]:
    """The folders of a project that belong to a side of a split, each with that side."""
    db, found = projects.db, {}
    sides = {each: side for side in (STAYING, LEAVING) for each in tie.sides[side].paths}
    worked = [located(place.path) for place in places.of_project(db, project)]
    for path in [*aliases.names(db, project, *aliases.PATH_KINDS), *worked]:
        if folder := next((folder for folder in ancestors(path) if anchor(folder) in sides), ""):
            found[folder] = sides[anchor(folder)]
    for birth, clone in _clones(projects, project).items():
        side = _side_of(clone, tie)
        if (side := _side_of(_remotes(projects, project, birth), tie) if side is None else side) is not None:
            found = dict.fromkeys(aliases.of_birth(db, project, "site", birth), side) | found
    return found


def _clones(projects: Projects, project: int) -> dict[str, Side]:
    """This machine's repositories in a project, by birth."""
    found: dict[str, Side] = defaultdict(Side)
    for birth, _, path in (site.partition(" ") for site in aliases.names(projects.db, project, "site")):
        found[birth] |= Side(frozenset([anchor(repository_mark(f"birth:{birth}", path))]), frozenset([anchor(path)]))
    return found


def _remotes(projects: Projects, project: int, birth: str) -> Side:
    return Side(frozenset(anchor(f"remote:{name}") for name in aliases.of_birth(projects.db, project, "clone", birth)))


def _side_of(part: Side, tie: Tie) -> int | None:
    return next((side for side in (LEAVING, STAYING) if part - tie.sides[side] != part), None)
