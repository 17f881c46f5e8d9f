"""Draw a session. Colour only adds to what the layout, the `>` and underlining already say."""

from __future__ import annotations

import re

import click
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text

from deja.cli.browser.session import Menu, Page, Session
from deja.cli.columns import age, fitted, widest, wrapped
from deja.records import kinds
from deja.text.safe import printable, quoted
from deja.text.terms import is_unspaced

Line = StyleAndTextTuples

KEYS = "Enter resume  ^O read  ^Y copy  ^S hand over  ^X forget  Esc quit"
MENU_KEYS = "Type to narrow  ↑↓ choose  Enter take  Esc back"
PAGE_KEYS = "↑↓ PgUp PgDn Home End scroll  Enter resume  Esc back"
MARK = "bold underline fg:ansired"
_LABELS = {kinds.USER: "fg:ansigreen", kinds.BRIEF: "fg:ansigreen", kinds.AGENT: "fg:ansicyan"}


def list_height(height: int) -> int:
    """Of the lines between the query and the keys, those that the rows get."""
    return max(1, (height - 2) * 9 // 20)


def body(session: Session, width: int, height: int) -> list[Line]:
    if session.menu:
        return _menu(session.menu, width, height)
    if session.page:
        return _page(session.page, _matches(session), height)
    room = list_height(height)
    rows = _rows(session, width, room)
    lines = [_filters(session, width), *rows, *[[]] * (room - len(rows))]
    return lines + _preview(session, width, height - len(lines))


def footer(session: Session, width: int) -> Line:
    keys = MENU_KEYS if session.menu else PAGE_KEYS if session.page else KEYS
    return [("reverse", fitted(f" {' '.join(printable(session.status).split()) or keys}", width))]


def _filters(session: Session, width: int) -> Line:
    wanted, count = session.wanted, len(session.found.rows)
    line: Line = []
    for key, value in (("^P project", session.project_name), ("^G agent", wanted.agent), ("^T since", wanted.since)):
        line += [("", f"  {key}: "), ("bold" if value else "", fitted(quoted(value or "any"), 20).rstrip())]
    place = f"{session.selected + 1}/{count}{'+' * (count == wanted.limit)}" if count else ""
    used = widest(["".join(piece[1] for piece in line)], width)
    return [*line, ("", ("…" if session.searching else place).rjust(width - used - 1))]


def _rows(session: Session, width: int, height: int) -> list[Line]:
    rows = session.found.rows
    if not rows:
        advice = "" if session.searching else "Nothing found. Try other words, or widen a filter."
        return [[("", line)] for line in wrapped(f"  {quoted(session.found.remark) or advice}", width)[:height]]
    top = _top(session.selected, len(rows), height)
    project, agent = widest([row.project for row in rows], width // 6), widest([row.agent for row in rows], 8)
    lines: list[Line] = []
    for i, row in enumerate(rows[top : top + height], top):
        line: Line = [("", f"{'>' if i == session.selected else ' '} {age(row.time):>5}  ")]
        line += [("fg:ansicyan", fitted(row.project, project)), ("", f"  {fitted(row.agent, agent)}  ")]
        line += [("", fitted(row.title, max(1, width - project - agent - 13)))]
        lines.append([("reverse", piece[1]) for piece in line] if i == session.selected else line)
    return lines


def _preview(session: Session, width: int, height: int) -> list[Line]:
    preview, matches = session.preview(), _matches(session)
    if not preview.facts:
        return []
    rule = f"── {' · '.join(preview.facts)} "
    lines: list[Line] = [[("fg:ansiyellow", fitted(rule + "─" * (width - widest([rule], width)), width))]]
    if session.found.remark:
        lines.append([("italic", fitted(quoted(session.found.remark), width))])
    for label, text in preview.lines:
        if len(lines) < height:
            first, *rest = wrapped(f"{label}: {text}"[: width * height], width)
            lines.append(
                [(_LABELS.get(label, ""), first[: len(label) + 1]), *_marked(first[len(label) + 1 :], matches)]
            )
            lines += [_marked(line, matches) for line in rest]
    return lines[:height]


def _menu(menu: Menu, width: int, height: int) -> list[Line]:
    options = menu.fitting()
    top = _top(menu.selected, len(options), height)
    return [
        [("reverse", fitted(f"> {label}", width))] if i == menu.selected else [("", fitted(f"  {label}", width))]
        for i, (label, _) in enumerate(options[top : top + height], top)
    ]


def _page(page: Page, matches: re.Pattern[str] | None, height: int) -> list[Line]:
    """Its lines are those of `deja show`, whose only escapes are deja's own colours."""
    page.top = max(0, min(page.top, len(page.lines) - height))
    return [
        _marked(click.unstyle(line), matches) if matches and matches.search(line) else to_formatted_text(ANSI(line))
        for line in page.lines[page.top : page.top + height]
    ]


def _matches(session: Session) -> re.Pattern[str] | None:
    """The words that matched in the selected row, wherever else they stand."""
    words = sorted(session.preview().matches, key=len, reverse=True)
    whole = (re.escape(word) if is_unspaced(word[0]) else rf"(?<![a-z]){re.escape(word)}(?![a-z])" for word in words)
    return re.compile(f"({'|'.join(whole)})", re.IGNORECASE) if words else None


def _marked(text: str, matches: re.Pattern[str] | None) -> Line:
    return [(MARK if i % 2 else "", piece) for i, piece in enumerate(matches.split(text) if matches else [text])]


def _top(selected: int, count: int, height: int) -> int:
    """The first row to show, so that the selection stays near the middle."""
    return max(0, min(selected - height // 2, count - height))
