"""From the lessons that were learnt to those that hold here and now, each as evidence."""

from __future__ import annotations

from deja.evidence import entry
from deja.evidence.entry import INLINE, Entry, Line, cite
from deja.index.lessons import table
from deja.index.lessons.table import Lesson
from deja.index.units import checksum
from deja.recall.matching.lending import LEFT_OUT, Lender
from deja.store import history, ids, rulings
from deja.store.repos import find_repository
from deja.store.scope import Scope
from deja.text.markdown import plain

LONGEST_COMMAND = 70  # characters, beyond which its operands are left out
ERROR_BYTES = 140
BORROWED, MOST_BORROWED = 0.5, 1.5  # of a lesson's worth, that was learnt in another project: its own come first


class Told:
    """A lesson, with its words from the archive."""

    def __init__(self, scope: Scope, lesson: Lesson) -> None:
        self.lesson = lesson
        self.borrowed = lesson.project != scope.project
        self.key = key_of(scope, lesson)
        self.id = f"{self.key:013x}"[-6:]
        self.texts: dict[str, str] = {}
        for part, (number, start, end) in lesson.spans.items():
            record = history.record(scope, number, with_void=lesson.kind == table.REFUSAL)
            if record and record.turn not in scope.rejected.get(record.conversation, ()):
                text = record.detail if part == table.ERROR else record.text
                self.texts[part] = text[start:end].replace(f"{record.cwd}/", "")
                if part in (table.COMMAND, table.WORDS):
                    self.citation = cite(scope.conversation(record.conversation), record.turn, record.time)
        self.is_whole = len(self.texts) == len(lesson.spans)  # or else some of it is forgotten or excluded
        if self.is_whole and self.borrowed:
            lender = Lender(scope, lesson.project, lesson.spans[table.COMMAND][0], self.error, "")
            commands = (table.COMMAND, table.REMEDY)
            self.texts = {
                part: lender.form_of(text) if part in commands else lender.ran(text)
                for part, text in self.texts.items()
            }
        repository = find_repository(lesson.folder) if lesson.folder else None
        self.folder = lesson.folder[len(repository.checkout) + 1 :] if repository else ""

    @property
    def error(self) -> str:
        return self.texts.get(table.ERROR, "")

    def entry(self) -> Entry:
        kind, texts = self.lesson.kind, self.texts
        count = f" ({len(self.lesson.sources)} conversations)"
        if kind == table.INSTRUCTION:
            return Entry(self.citation, [Line(entry.USER, texts[table.WORDS], remark=count)], INLINE)
        command = self.brief(texts[table.COMMAND]) + (f", run in {self.folder}/" if self.folder else "")
        lines = [
            Line(entry.REFUSED if kind == table.REFUSAL else entry.FAILED, command, remark=count),
            Line(entry.ERROR, self.error.removeprefix("error: "), ERROR_BYTES),
            Line(entry.PLAIN, plain(texts.get(table.REASON, ""))),
            Line(entry.THEN_RAN, self.brief(texts.get(table.REMEDY, ""))),
        ]
        return Entry(self.citation, [line for line in lines if line.text], INLINE)

    def brief(self, command: str) -> str:
        return " && ".join(map(self._brief_step, command.split(" && ")))

    def _brief_step(self, command: str) -> str:
        """A long command by its first words, its flags and what its error names."""
        words = command.partition(' "$(')[0].split()
        command = " ".join([word for i, word in enumerate(words) if word != LEFT_OUT or words[i - 1] != LEFT_OUT])
        if len(command) <= LONGEST_COMMAND:
            return command
        kept: list[str] = []
        for i, word in enumerate(command.split()):
            named = next((piece for piece in self.error.split() if "/" in piece and word.startswith(piece)), "")
            if (
                len(word) < 30
                and word[0] not in "\"'"
                and ((i < 3 and "/" not in word) or word[0] == "-" or word in self.error)
            ):
                kept.append(word)
            elif named or kept[-1:] != [LEFT_OUT]:
                kept.append(f"{named}/{LEFT_OUT}" if named else LEFT_OUT)
        return " ".join(kept)


def lessons(scope: Scope, dropped: bool = False) -> list[Lesson]:
    """The costliest first. One about the machine counts its conversations in every project that may lend to this."""
    if scope.excluded:
        return []
    found = {lesson.key: lesson for lesson in table.of(scope, scope.project or ids.EVERYWHERE)}
    others = [lesson for lesson in table.of_the_machine(scope) if lesson.project != scope.project]
    lenders = set(filter(scope.lends_unasked, {lesson.project for lesson in others}))
    for lesson in sorted(others, key=lambda lesson: (table.REMEDY not in lesson.spans, -lesson.worth)):
        if lesson.project in lenders:
            lesson.worth = min(lesson.worth * BORROWED, MOST_BORROWED)
            if known := found.get(lesson.key):
                kept, other = (
                    (known, lesson)
                    if table.REMEDY in known.spans or table.REMEDY not in lesson.spans
                    else (lesson, known)
                )
                kept.sources += other.sources
                kept.calls += other.calls
                kept.worth += other.worth
                lesson = kept
            found[lesson.key] = lesson
    ruled = rulings.holding(scope, rulings.LESSON)
    held = [one for one in found.values() if len(one.sources) > 1 and (key_of(scope, one) in ruled) == dropped]
    return sorted(held, key=lambda lesson: -lesson.worth)


def told(scope: Scope, some: list[Lesson]) -> list[Told]:
    return [one for one in (Told(scope, lesson) for lesson in some) if one.is_whole and not one.citation.rejected]


def key_of(scope: Scope, lesson: Lesson) -> int:
    """The same on every machine, and for a lesson about the machine in every project."""
    project = "" if lesson.kind == table.MACHINE else scope.store.project(lesson.project).uid
    return checksum(f"lesson {lesson.key} {project}")
