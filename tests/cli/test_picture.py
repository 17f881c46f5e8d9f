"""The README's picture of the browser, on invented history. `python -m tests.cli.test_picture` draws it again."""

import tempfile
import uuid
from datetime import datetime, timedelta, timezone
from html import escape
from itertools import groupby
from xml.etree import ElementTree

from deja.cli.browser.screen import KEYS
from tests.machine import DEJA, REPOSITORY, Machine, edit, run
from tests.rigs.terminal import Terminal

PICTURE = REPOSITORY / "docs" / "browser.svg"
COLUMNS, LINES, WIDTH, HEIGHT, MARGIN = 88, 17, 8.4, 19, 14
PAPER, INK = "#1d2026", "#d8dce3"
COLOURS = {"red": "#ff8b7e", "green": "#9bd17c", "brown": "#e6c273", "cyan": "#6cc7d3"}

HISTORY = [  # hours ago, project, prompt, and the last reply
    (
        3,
        "shop-api",
        "checkout times out under load, is it the connection pool?",
        "Yes. Each request held its connection while it waited for the payment provider, so the pool of 10 ran dry. "
        "The call now happens after the commit, and the load test passes at 400 requests a second.",
    ),
    (27, "uploader", "big uploads die with connection reset", "The proxy closed idle streams after 60 seconds."),
    (75, "shop-api", "tests hang when they drop the database", "A connection outlived its fixture. It is closed now."),
    (200, "metrics", "why does the worker leak memory overnight?", "Each retry opened a new client and its pool."),
    (
        530,
        "infra",
        "move staging behind pgbouncer",
        "Staging now goes through pgbouncer, one connection a transaction.",
    ),
]


def draw(machine):
    for hours, project, prompt, reply in HISTORY:
        chat = machine.chat(project, session=str(uuid.uuid5(uuid.NAMESPACE_URL, prompt)))
        chat.time = datetime.now(timezone.utc) - timedelta(hours=hours, minutes=20)
        chat.turn(prompt, edit("app.py", "a", "b"), run("git commit -am 'Fix it'"), reply)
    machine.deja("index")
    with Terminal([DEJA], machine.env, machine.root, COLUMNS, LINES) as terminal:
        terminal.until(KEYS)
        terminal.type("pool connec").until("deja> pool connec", f"1/{len(HISTORY)}")
        shapes = [shape for y, cells in enumerate(terminal.cells()) for shape in _line(y, cells)]
    size = f'width="{COLUMNS * WIDTH + 2 * MARGIN:.0f}" height="{LINES * HEIGHT + 2 * MARGIN}"'
    font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font} xml:space="preserve">'
    return "\n".join([opening, f'<rect {size} rx="8" fill="{PAPER}"/>', *shapes, "</svg>\n"])


def _line(y, cells):
    x, top = MARGIN, MARGIN + y * HEIGHT
    for (colour, bold, underlined, reverse), alike in groupby(cells, lambda c: (c.fg, c.bold, c.underscore, c.reverse)):
        text = "".join(cell.data for cell in alike)
        if reverse:
            yield f'<rect x="{x:.1f}" y="{top}" width="{len(text) * WIDTH:.1f}" height="{HEIGHT}" fill="{INK}"/>'
        if words := text.strip():
            place = f'x="{x + text.index(words) * WIDTH:.1f}" y="{top + 14}" textLength="{len(words) * WIDTH:.1f}"'
            style = ' font-weight="bold"' * bold + ' text-decoration="underline"' * underlined
            yield f'<text {place} fill="{PAPER if reverse else COLOURS.get(colour, INK)}"{style}>{escape(words)}</text>'
        x += len(text) * WIDTH


def test_the_picture_has_the_browser_s_rows_and_keys(machine):
    for picture in (draw(machine), PICTURE.read_text()):
        text = "".join(ElementTree.fromstring(picture).itertext())
        assert [part for part in (KEYS, *(prompt for _, _, prompt, _ in HISTORY)) if part not in text] == []


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(draw(Machine(folder)))
