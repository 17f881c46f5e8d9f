"""Read a Markdown file as notes, and change some of its lines while every other byte stays."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

LONG = 900  # characters, beyond which a list or a paragraph is more use in parts

_NO_BREAK = re.compile("[\u00a0\u2007\u202f]")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"(={3,}|-{3,})\s*")
_RULE = re.compile(r" {0,3}(?:[-*_] ?){3,}\s*")
_BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_FIELD = re.compile(r"(\w[\w-]*):[ \t]*(.*)")
_REPLACED = re.compile(r"\(replaced(?: \d{4}-\d\d-\d\d)?\)\s+(.+)|~~((?:(?!~~).)+)~~", re.DOTALL)
_QUALIFIES = re.compile(
    r"\W*(?:but|however|except|unless|otherwise|because|caveat|(?:the )?(?:one |only )?exceptions?"
    r"|why(?=\W*:)|reason(?=\W*:)|how to apply)\b",
    re.IGNORECASE,
)
_LISTS_LIMITS = re.compile(r"except|unless|only (?:if|when)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\sa-z])|(?<=[。！？])|\n(?=\s*(?:[-*+|]|\d+\.) )")


@dataclass(frozen=True)
class Note:
    """One evidence bundle: a list item or a paragraph, with whatever qualifies it."""

    text: str
    headings: tuple[str, ...]  # those that it stands under, outermost first
    start: int  # its lines, as a slice
    end: int
    replaced: bool = False

    @property
    def section(self) -> str:
        return " > ".join(self.headings)

    def is_under(self, section: str) -> bool:
        """Whether it is in a section, named by its heading or as `Outer > Inner`, or in one of its subsections."""
        return f" > {folded(section.lstrip('#'))} > " in f" > {folded(self.section)} > "


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    path: tuple[str, ...]


@dataclass
class _Block:
    start: int
    end: int
    headings: tuple[str, ...]
    item: bool


def plain(text: str) -> str:
    """Text with ordinary line ends and spaces, whatever editor or web page it came through."""
    return _NO_BREAK.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n"))


def folded(name: str) -> str:
    """The form in which names of subjects and sections are compared."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


class Document:
    """A file's lines. Each change parses them again, so notes taken before it are out of date."""

    def __init__(self, data: bytes, subject: str = "") -> None:
        wide = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(data[:2])
        self._codec = (wide, "replace") if wide else ("utf-8", "surrogateescape")
        text = data.decode(*self._codec)
        self._bom = "\ufeff" if text.startswith("\ufeff") else ""
        self._newline = next((end for end in ("\r\n", "\n", "\r") if end in text), "\n")
        self._subject = folded(subject.rpartition("/")[2])
        self.lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text.removeprefix(self._bom))
        self._parse()

    def encode(self) -> bytes:
        return (self._bom + "".join(self.lines)).encode(*self._codec)

    def add(self, text: str, section: str = "", after: Note | None = None) -> Note:
        """Add a note after another, or at the end of a section (made if need be), or before the first section."""
        first, *rest = text.split("\n")
        item = [f"- {first}", *(f"  {line}" if line.strip() else "" for line in rest)]
        at, headings = (after.end, []) if after else self._end_of(section)
        while at > self._body and not self._bare[at - 1].strip():
            at -= 1
        before = [""] * (at > 0) + [line for heading in headings for line in (heading, "")]
        gap = [""] * (at < len(self.lines) and bool(self._bare[at].strip()))
        if at and not self.lines[at - 1].endswith(("\n", "\r")):
            self.lines[at - 1] += self._newline
        self._splice(at, at, before + item + gap)
        line = at + len(before)
        return next((note for note in self.notes if note.start <= line < note.end), Note(text, (), line, line))

    def add_fields(self, lines: list[str]) -> None:
        """Add lines to the front matter, which is made if need be. One in TOML is left alone."""
        if not self._body:
            self._splice(0, 0, ["---", *lines, "---", ""])
        elif self._bare[0].startswith("-"):
            self._splice(1, 1, lines)

    def remove(self, note: Note) -> None:
        spaced = note.start > 0 and not self._bare[note.start - 1].strip()
        followed = note.end < len(self.lines) and bool(self._bare[note.end].strip())
        self._splice(note.start - (spaced and not followed), note.end, [])

    def mark_replaced(self, note: Note, date: str) -> Note:
        line = self.lines[note.start].rstrip("\r\n")
        bullet = _BULLET.match(plain(line))
        cut = bullet.end() if bullet else 0
        opens_code = _FENCE.fullmatch(line[cut:].strip())
        mark = f"{line[:cut]}(replaced {date})"
        lines = [mark, " " * cut + line[cut:]] if opens_code else [f"{mark} {line[cut:]}"]
        self._splice(note.start, note.start + 1, lines)
        return next(found for found in self.notes if found.start <= note.start < found.end)

    def _splice(self, start: int, end: int, lines: list[str]) -> None:
        self.lines[start:end] = [line + self._newline for line in lines]
        self._parse()

    def _end_of(self, section: str) -> tuple[int, list[str]]:
        """Where a section's own notes end, and the headings that have to be made first."""
        titled = [heading for heading in self.headings if heading.path]
        names = [name.strip() for name in section.split(" > ")] if section else []
        for known in range(len(names), 0, -1):
            wanted = list(map(folded, names[:known]))
            for i, heading in enumerate(titled):
                if list(map(folded, heading.path[-known:])) == wanted:
                    depth = 6 if known == len(names) else heading.level
                    end = next((later.line for later in titled[i + 1 :] if later.level <= depth), len(self.lines))
                    return end, _heading_lines(names[known:], heading.level + 1)
        return (titled[0].line if titled and not names else len(self.lines)), _heading_lines(names, 2)

    def _parse(self) -> None:
        self._bare = [plain(line).rstrip("\n") for line in self.lines]
        self.fields, self._body = _front_matter(self._bare)
        self.headings: list[Heading] = []
        self.notes = [note for note in self._notes(list(self._blocks())) if any(map(str.isalnum, note.text))]

    def _blocks(self) -> Iterator[_Block]:
        """Paragraphs, code blocks and top-level list items. Headings are collected on the way."""
        lines, i = self._bare, self._body
        outline: list[tuple[int, str]] = []
        while i < len(lines):
            line, end = lines[i], i + 1
            underlined = end < len(lines) and _UNDERLINE.fullmatch(lines[end]) and line[:1].isalnum()
            if (match := _HEADING.fullmatch(line)) or (underlined and not _BULLET.match(line)):
                level, name = (len(match[1]), match[2]) if match else (1 if "=" in lines[end] else 2, line)
                name, end = re.sub(r" #+$", "", name.strip()), end + (not match)
                outline = [entry for entry in outline if entry[0] < level]
                if level > 1 or folded(name) != self._subject:  # a title that repeats the subject names no section
                    outline.append((level, name))
                self.headings.append(Heading(i, level, tuple(name for _, name in outline)))
            elif line.strip() and not _RULE.fullmatch(line):
                end = _block_end(lines, i)
                if not (line.startswith("<!--") and lines[end - 1].rstrip().endswith("-->")):
                    yield _Block(i, end, tuple(name for _, name in outline), bool(_BULLET.match(line)))
            i = end

    def _notes(self, blocks: list[_Block]) -> Iterator[Note]:
        groups: list[list[_Block]] = []
        for block in blocks:
            if groups and self._belongs(groups[-1], block):
                groups[-1].append(block)
            else:
                groups.append([block])
        for first, *rest in groups:
            whole = self._note(first, rest[-1].end if rest else first.end)
            lead_in = self._note(first, first.end).text
            is_list = rest and not first.item and len(lead_in) < 200 and all(block.item for block in rest)
            if len(whole.text) <= LONG or whole.replaced or not is_list or _LISTS_LIMITS.search(lead_in):
                yield whole
                continue
            starts = [block for block in rest if block is rest[0] or not _QUALIFIES.match(self._bare[block.start])]
            for block, end in zip(starts, [*(block.start for block in starts[1:]), whole.end], strict=True):
                item = self._note(block, end)
                yield replace(item, text=f"{lead_in} {item.text}")

    def _belongs(self, group: list[_Block], block: _Block) -> bool:
        """Whether a block completes the note before it. An item set off by a blank line never qualifies another."""
        last, line = group[-1], self._bare[block.start]
        if last.headings != block.headings or any(map(str.strip, self._bare[last.end : block.start])):
            return False
        if not last.item and self._bare[last.end - 1].rstrip("*_ ").endswith((":", "：")):
            return True
        if block.item:
            return last.end == block.start and (not group[0].item or bool(_QUALIFIES.match(line)))
        return bool(_QUALIFIES.match(line) or _FENCE.fullmatch(line.strip()))

    def _note(self, first: _Block, end: int) -> Note:
        lines = self._bare[first.start : end]
        if bullet := _BULLET.match(lines[0]):
            lines = [lines[0][bullet.end() :], *(line.removeprefix(" " * bullet.end()) for line in lines[1:])]
        text = "\n".join(lines).strip()
        marked = _REPLACED.fullmatch(text)
        return Note(marked[1] or marked[2] if marked else text, first.headings, first.start, end, bool(marked))


def in_parts(note: Note) -> list[Note]:
    """A long note as runs of sentences, each sentence with those that qualify it. Code stays whole."""
    if len(note.text) <= LONG or "```" in note.text or "PRIVATE KEY" in note.text:
        return [note]
    cuts = [0]
    for stop in _SENTENCE_END.finditer(note.text):
        if stop.end() - cuts[-1] > LONG // 2 and not _QUALIFIES.match(note.text[stop.end() : stop.end() + 40]):
            cuts.append(stop.end())
    parts = (note.text[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True))
    return [replace(note, text=part) for part in parts if part]


def _heading_lines(names: list[str], level: int) -> list[str]:
    return [f"{'#' * min(level + depth, 6)} {name}" for depth, name in enumerate(names)]


def _front_matter(lines: list[str]) -> tuple[dict[str, str], int]:
    """The plain top-level fields, and the first line of the body."""
    if lines and lines[0].rstrip() in ("---", "+++"):
        for end, line in enumerate(lines[1:500], 1):
            if line.rstrip() in (lines[0].rstrip(), "..."):
                fields = filter(None, map(_FIELD.fullmatch, lines[1:end]))
                return {field[1].lower(): _scalar(field[2].strip()) for field in fields}, end + 1
    return {}, 0


def _scalar(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] in "'\"":
        return value[1:-1].replace("''", "'") if value[0] == "'" else value[1:-1]
    return value


def _block_end(lines: list[str], start: int) -> int:
    """Where a block ends. An item takes all that is indented below it, and no heading counts inside code."""
    item = _BULLET.match(lines[start])
    if not item and (fence := _FENCE.fullmatch(lines[start].strip())):
        closings = (i for i in range(start + 1, len(lines)) if lines[i].strip().startswith(fence[1] or fence[2]))
        if (closing := next(closings, None)) is not None:
            return closing + 1
    end = start + 1
    for i in range(start + 1, len(lines)):
        line = lines[i]
        if not line.strip():
            continue
        if not (item and line[0] in " \t"):
            opens = _BULLET.match(line) or _HEADING.fullmatch(line) or _FENCE.fullmatch(line.strip())
            if i > end or opens or _RULE.fullmatch(line):
                break
        end = i + 1
    return end
