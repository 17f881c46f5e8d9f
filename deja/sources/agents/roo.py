"""Roo Code: a folder for each task, as in the Cline extension from which it was forked."""

from deja.sources.base import Source
from deja.sources.formats.cline_tasks import HISTORY
from deja.sources.formats.cline_tasks import read_task as read

__all__ = ["SOURCE", "read"]

SOURCE = Source(
    "roo", "Roo Code", ["{editor}/globalStorage/rooveterinaryinc.roo-cline/tasks"], [HISTORY], depth=1, version=2
)
