"""Roo Code: a folder for each task, as in the Cline extension from which it was forked."""

from deja.sources.formats.cline_tasks import read_task as read

__all__ = ["read"]
