"""Ask before deleting what may be the only copy."""

from __future__ import annotations

import os
import sys

import click

from deja.system import host


def agreed(question: str, *, stdin_is_data: bool = False) -> bool:
    """Whether someone at a terminal says yes. Where there is none, nothing is read and the answer is no."""
    if not os.isatty(2 if stdin_is_data else 0):
        return False
    try:
        with open(host.TERMINAL if stdin_is_data else sys.stdin.fileno(), "rb", 0, closefd=stdin_is_data) as terminal:
            click.echo(f"{question} [y/N]: ", nl=False, err=True)
            return terminal.readline().strip().lower() in (b"y", b"yes")
    except OSError:
        return False
