"""Edit one value of a JSON document, and leave every other character as it was.

Removing a value undoes adding it, so a settings file keeps its layout, comments, key order and number spelling.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from deja.errors import DejaError

Keys = tuple[str | int, ...]

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Span(NamedTuple):
    key: str | int
    start: int  # of the key, in an object
    value: int
    end: int


class JsonText:
    def __init__(self, text: str, *, comments: bool = False, trailing_commas: bool = False) -> None:
        self._comments = comments
        self._trailing_commas = trailing_commas
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "
        self._load(text)
        if not isinstance(self.data, dict):
            raise DejaError("line 1: expected a JSON object")

    def _load(self, text: str) -> None:
        self.text = text
        self._bare = _blank(_COMMENT, text) if self._comments else text  # same offsets as the text
        try:
            self.data = json.loads(_blank(_TRAILING_COMMA, self._bare) if self._trailing_commas else self._bare)
        except json.JSONDecodeError as error:
            raise DejaError(_explain(error)) from error
        except (ValueError, RecursionError) as error:
            raise DejaError(f"cannot be read as JSON: {error}") from error

    def get(self, keys: Keys) -> Any:
        """The value at a path, or None."""
        value = self.data
        for key in keys:
            try:
                value = value[key]
            except (LookupError, TypeError):
                return None
        return value

    def source(self, keys: Keys) -> str:
        """A value as it is written."""
        span = self._find(keys)
        return self.text[span.value : span.end]

    def line(self, keys: Keys) -> int:
        return self.text.count("\n", 0, self._find(keys).value) + 1

    def rewrite(self, keys: Keys, source: str) -> None:
        span = self._find(keys)
        self._load(self.text[: span.value] + source + self.text[span.end :])

    def set(self, keys: Keys, value: Any) -> None:
        """Replace a value, or add it at the end of its parent, which has to exist."""
        parent = self._find(keys[:-1])
        children = self._children(parent)
        if all(child.key != keys[-1] for child in children):
            model = keys[:-1] if children else keys[:-2]  # an empty container follows the one around it
            inline = bool(self.get(model)) and "\n" not in self.source(model)
            self._append(parent, children, keys[-1], value, inline=inline)
        elif self.get(keys) != value:
            self.rewrite(keys, self._render(value, self._margin(self._find(keys).start)))

    def remove(self, keys: Keys) -> None:
        span = self._find(keys)
        earlier = [child for child in self._children(self._find(keys[:-1])) if child.start < span.start]
        head, tail = self.text[: span.start], self.text[span.end :]
        if (comma := self._comma_after(span)) is not None:
            tail = self.text[span.end : comma] + self.text[comma + 1 :]
        elif earlier and (comma := self._comma_after(earlier[-1])) is not None:
            head = head[:comma] + head[comma + 1 :]
        # The space before the value goes with it, unless that would pull what follows up into a // comment.
        safe = "\r\n" if self._comments else "\r\n]}"
        if "\n" not in head[len(head.rstrip()) :] or tail.lstrip(" \t")[:1] in safe:
            head = head.rstrip()
        self._load(head + tail)

    def _append(self, parent: Span, children: list[Span], key: str | int, value: Any, *, inline: bool) -> None:
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        close = parent.end - 1
        at = len(self.text[:close].rstrip())  # past any comment on the last child
        head, tail = self.text[:at], self.text[at:]
        if inline:
            member = (" " if children else "") + label + json.dumps(value, ensure_ascii=False)
        else:
            outer = self._margin(parent.value)
            on_own_line = children and "\n" in self.text[parent.value : children[-1].start]
            margin = self._margin(children[-1].start) if on_own_line else outer + self._step
            member = self._newline + margin + label + self._render(value, margin)
            if not children:
                tail = self._newline + outer + self.text[close:]
        if children and self._comma_after(children[-1]) is None:
            head = head[: children[-1].end] + "," + head[children[-1].end :]
        elif children:
            member += ","
        self._load(head + member + tail)

    def _render(self, value: Any, margin: str) -> str:
        return json.dumps(value, indent=self._step, ensure_ascii=False).replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _comma_after(self, span: Span) -> int | None:
        at = len(self._bare) - len(self._bare[span.end :].lstrip())
        return at if self._bare[at] == "," else None

    def _find(self, keys: Keys) -> Span:
        start = len(self._bare) - len(self._bare.lstrip())
        span = Span("", start, start, len(self._bare.rstrip()))
        for key in keys:
            span = {child.key: child for child in self._children(span)}[key]  # of repeated keys, the last counts
        return span

    def _children(self, parent: Span) -> list[Span]:
        strict = _blank(_TRAILING_COMMA, self._bare) if self._trailing_commas else self._bare
        children: list[Span] = []
        at = parent.value + 1
        while (start := _skip(strict, at)) < parent.end - 1:
            key, at = _DECODER.raw_decode(strict, start) if strict[parent.value] == "{" else (len(children), start)
            value = _skip(strict, at)
            _, at = _DECODER.raw_decode(strict, value)
            children.append(Span(key, start, value, at))
        return children


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Turn what the pattern's group matches into spaces."""
    return pattern.sub(lambda match: re.sub(r"[^\r\n]", " ", match[1]) if match[1] else match[0], text)


def _explain(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("}", "]")):  # Python before 3.13 blames the bracket's line
        line = before.count("\n") + 1
        return f"line {line}: a trailing comma, which this file may not have"
    if after.startswith(("//", "/*")):
        return f"line {error.lineno}: a comment, which this file may not have"
    return f"line {error.lineno}: {error.msg}"
