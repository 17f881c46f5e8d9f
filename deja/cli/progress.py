"""Progress bars, for a terminal only."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import click


class Bars(ExitStack):
    """One after another, each drawn from its first step on."""

    def __call__(self, label: str) -> Callable[[int, int], None]:
        bars: list[Any] = []

        def draw(done: int, total: int) -> None:
            if not (total and sys.stderr.isatty()):
                return
            if not bars:
                self.close()
                bars.append(self.enter_context(click.progressbar(length=total, label=label, file=sys.stderr)))
            bars[0].update(max(0, done - bars[0].pos))

        return draw
