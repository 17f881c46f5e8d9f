"""What the user has said of projects: that some are one, that two are not, that one is isolated.

Each statement is a tie. It names projects by hashes of their remotes, marks and paths, so it holds no text. Ties are
only ever added; one that changes the user's mind lists those that it ends. `regrouping` applies them.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from deja.records.record import Json
from deja.store.durable import write
from deja.store.home import Home
from deja.store.keys import record_key
from deja.store.tombstones import parsed, spelled
from deja.system.files import read

TOGETHER, APART, ISOLATED = KINDS = "together", "apart", "isolated"


@dataclass(frozen=True)
class Side:
    """A project, or a part of one, as a machine knew it."""

    names: frozenset[int] = frozenset()  # remotes and marks
    paths: frozenset[int] = frozenset()

    def __or__(self, other: Side) -> Side:
        return Side(self.names | other.names, self.paths | other.paths)

    def __sub__(self, other: Side) -> Side:
        return Side(self.names - other.names, self.paths - other.paths)

    def anchors(self) -> frozenset[int]:
        """What finds it on another machine. A path does only where there is nothing better."""
        return self.names or self.paths


@dataclass(frozen=True)
class Tie:
    id: int
    kind: str
    sides: tuple[Side, ...]  # of a split, first the part that left; none if it only ends others
    ends: frozenset[int]

    def encoded(self) -> Json:
        sides = [{"names": _spelled(side.names), "paths": _spelled(side.paths)} for side in self.sides]
        return {"id": spelled(self.id), "kind": self.kind, "sides": sides, "ends": _spelled(self.ends)}

    @classmethod
    def decoded(cls, tie: Json) -> Tie:
        """Raises ValueError, KeyError or TypeError if it is none."""
        sides = tuple(Side(_parsed(side["names"]), _parsed(side["paths"])) for side in tie["sides"])
        if tie["kind"] not in KINDS or (tie["kind"] == APART and len(sides) != 2):
            raise ValueError("not a tie")
        return cls(parsed(tie["id"]), tie["kind"], sides, _parsed(tie["ends"]))


class Ties:
    """Those that a machine knows, in a file that outlives any store. Only the ingester's lock holder changes it."""

    def __init__(self, home: Home) -> None:
        self._path = f"{home.data}/ties"
        self.all: dict[int, Tie] = {}
        self.own: set[int] = set()  # those that were made here
        for line in read(self._path).splitlines():
            try:
                tie = Tie.decoded(fields := orjson.loads(line))
            except (ValueError, KeyError, TypeError):
                continue
            self.all[tie.id] = tie
            self.own.update([tie.id] * bool(fields.get("own")))
        self._saved = len(self.all)

    def ended(self) -> set[int]:
        return {earlier for tie in self.all.values() for earlier in tie.ends}

    def live(self, kind: str) -> list[Tie]:
        ended = self.ended()
        return [tie for id, tie in sorted(self.all.items()) if tie.kind == kind and tie.sides and id not in ended]

    def make(self, kind: str, sides: Iterable[Side], ends: Iterable[Tie] = ()) -> None:
        tie = Tie(parsed(os.urandom(8).hex()), kind, tuple(sides), frozenset(earlier.id for earlier in ends))
        self.all[tie.id] = tie
        self.own.add(tie.id)

    def learn(self, theirs: Iterable[Tie]) -> None:
        self.all = {tie.id: tie for tie in theirs} | self.all

    def save(self) -> None:
        if len(self.all) != self._saved:
            lines = (orjson.dumps(tie.encoded() | {"own": id in self.own}) + b"\n" for id, tie in self.all.items())
            write(self._path, b"".join(lines))
            self._saved = len(self.all)


def anchor(name: str) -> int:
    """Of a path, or of an alias for a remote or a mark."""
    return record_key("project", name)


def _spelled(keys: Iterable[int]) -> list[str]:
    return sorted(map(spelled, keys))


def _parsed(keys: Iterable[str]) -> frozenset[int]:
    return frozenset(map(parsed, keys))
