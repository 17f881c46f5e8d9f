"""Wait for the semantic extra's vectors, with a progress bar."""

from __future__ import annotations

import sys

import click

from deja.semantic import extra
from deja.store.home import Home

STEPS = 1000


def embed_with_progress(home: Home) -> None:
    if extra.is_usable(home):
        from deja.semantic.embedding import catch_up

        with click.progressbar(length=STEPS, label="Embedding", file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
            catch_up(home, lambda done, total: bar.update(max(0, STEPS * done // total - bar.pos)))
            bar.update(STEPS - bar.pos)
