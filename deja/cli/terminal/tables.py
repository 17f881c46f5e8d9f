"""Tables, bars and numbers for the reports. Cells are never read as markup."""

from __future__ import annotations

import math
import os
import shutil
import sys
from collections.abc import Iterable, Sequence

import click
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from deja.text.safe import printable

PIPE_WIDTH = 120
MISSING = "-"
Cell = str | Text


def show(*sections: Iterable[RenderableType]) -> None:
    """Print the sections that have anything in them, a blank line apart."""
    terminal = sys.stdout.isatty()
    console = Console(
        width=(terminal and shutil.get_terminal_size().columns) or PIPE_WIDTH,  # a terminal may say 0
        color_system="standard" if terminal and not os.environ.get("NO_COLOR") else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    texts = []
    for section in sections:
        with console.capture() as captured:
            for part in section:
                console.print(part)
        texts.append("\n".join(line.rstrip() for line in captured.get().splitlines()))
    click.echo("\n\n".join(filter(None, texts)))


def line(text: str, style: str = "") -> Text:
    """Stored text, on one line."""
    return Text(" ".join(printable(text).split()), style)


def heading(title: str, note: str = "") -> Text:
    return Text.assemble(line(title, "bold"), "  " if note else "", line(note, "dim"))


def table(columns: Sequence[str], rows: Iterable[Sequence[Cell]], header: bool = True) -> Table:
    """A column named `>NAME` is set to the right. One named `*NAME` is cut short first if the screen is narrow."""
    result = Table(box=None, show_header=header, header_style="dim", padding=(0, 0, 0, 2))
    for name in columns:
        result.add_column(name.lstrip(">*"), justify="right" if name[:1] == ">" else "left", no_wrap=name[:1] != "*")
    for row in rows:
        cells = [cell if isinstance(cell, Text) else line(cell) for cell in row]
        for cell in cells:
            cell.no_wrap, cell.overflow = True, "ellipsis"
        result.add_row(*cells)
    return result


def bar(part: float, whole: float, width: int = 20, style: str = "cyan") -> Text:
    eighths = round(8 * width * min(1, part / whole)) if whole else 0
    filled = "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()
    return Text.assemble((filled, style), ("·" * (width - len(filled)), "dim"))


def number(value: float | None) -> str:
    return MISSING if value is None else f"{math.floor(value + 0.5):,}"


def rounded(value: float) -> str:
    """Three figures at most, such as 950, 12.3k and 4.56M."""
    for unit in ("", "k", "M"):
        if value < 999.5:
            return f"{value:.3g}{unit}"
        value /= 1000
    return f"{value:.3g}B" if value < 999.5 else f"{value:,.0f}B"


def percent(share: float | None) -> str:
    """With as many digits as it takes to tell a little from none, and most from all."""
    if share is None:
        return MISSING
    if 0 < share < 0.0001:
        return "<0.01%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.{2 if 0 < share < 0.01 else 1 if 0.99 < share < 1 else 0}%}"
