"""Roo Code: a folder for each task, in the storage of whichever editor runs the extension."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from deja.records.record import Batch, Json
from deja.sources.base import Source
from deja.sources.formats import tasks


class Roo(Source):
    name = "roo"
    label = "Roo Code"
    version = 2
    depth = 1

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return tasks.task_roots(env, "rooveterinaryinc.roo-cline")

    def wants(self, path: str) -> bool:
        return path.endswith(f"/{tasks.HISTORY}")

    def read(self, path: str, cursor: Json) -> Batch:
        return tasks.read_task(path, cursor)


SOURCE = Roo()
