"""Kilo Code: opencode's database since version 7, and before that Roo Code's task folders."""

from __future__ import annotations

from deja.records.record import Batch, Json
from deja.sources.agents.opencode import sweep
from deja.sources.base import Source
from deja.sources.formats import cline_tasks
from deja.sources.formats.database import read_database

SOURCE = Source(
    "kilo",
    "Kilo Code",
    ["{data}/kilo/$KILO_DB | {data}/kilo", "{editor}/globalStorage/kilocode.kilo-code/tasks"],
    ["kilo*.db", cline_tasks.HISTORY],
    depth=1,
    folders=["tasks/*"],
    has_log=True,
    resumes="kilo --session {}",
    resumable="^ses_",
    starts="kilo --prompt {}",
)


def read(path: str, cursor: Json) -> Batch:
    if path.endswith(cline_tasks.HISTORY):
        return cline_tasks.read_task(path, cursor)
    return read_database(path, cursor, SOURCE.label, sweep.rows)
