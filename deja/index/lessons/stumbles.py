"""One failed command, read for what a lesson needs: which step failed, on what, what was said and what came next."""

from __future__ import annotations

import re
from collections.abc import Callable

from deja.index.derive.bundles import sentences_of
from deja.index.lessons.table import Span
from deja.records import kinds
from deja.shell.commands import Stage, is_routine, same_job, stages, working_steps
from deja.shell.faults import error_lines, is_assertion, names_test
from deja.shell.misuse import is_misuse
from deja.shell.outcomes import failed, worked
from deja.shell.signatures import MARKS, VALUE, signature
from deja.store.reader import Stored
from deja.text.english.sentences import is_empty

AHEAD = 14  # records in which a failure is looked into and got round
LONGEST_REASON = 260

Shape = tuple[str, ...]  # a program, its subcommands, and the word of the command that its error names

_SETS_UP = ("cd", "source", ".", "export")  # stages that change the shell for those after them
_SHELL = re.compile(r"\(eval\)|(?:/\S*/)?(?:zsh|bash|dash|sh|fish):")
_IN_A_FILE = re.compile(r"\S+\.\w+[:(]\d+")
_OPTION = re.compile(r"option (?:-- )?['‘`]?-?(\w)\b")
_PIECES = re.compile(r"[^\s'\"`‘’:,()]+")
_CODE = re.compile(r"`([^`\n]{3,60})`")


class Stumble:
    def __init__(self, run: Stored, ahead: list[Stored], noise: set[str]) -> None:
        """`ahead` is what followed in its turn; `noise` the lines that commands print although they work."""
        self.run = run
        self.error = _main_error(run, noise)
        self.stage, self.culprit = _blamed(run, self.error)
        self.by_shell = bool(_SHELL.match(self.error))
        # A program that is missing, and that the command does not name, is one that a script of the project runs.
        quoting = self.by_shell and "command not found" not in self.error
        self.is_misuse = is_misuse(self.error) and bool(self.culprit or quoting)
        self.shape = shape_of(self.stage, self.culprit)
        if self.by_shell and self.is_misuse and not self.culprit.replace("-", "").isalnum():
            self.shape = ()  # it is the quoting, whatever the program
        self.signature = " ".join(word.lstrip(MARKS) for word in signature(self._cause()) if word[0] != VALUE)
        self.remedy: tuple[Stored, Stage] | None = None
        self.aid: set[str] = set()  # what the remedy puts around the same words: a folder, a variable, an argument
        self.reasons: list[tuple[Span, str]] = []
        self.edited = False  # then it was the code that was wrong, and not the command
        self.calls = 1
        self._follow(ahead)

    def blames(self) -> set[str]:
        """The names that the agent set apart when it explained the failure, other than the command's own."""
        named = {code.strip("/") for _, text in self.reasons for code in _CODE.findall(text)}
        return {name for name in named if name not in self.run.text}

    def _cause(self) -> str:
        return self.error.replace(self.culprit, " ") if len(self.culprit) > 2 else self.error

    def _follow(self, ahead: list[Stored]) -> None:
        for later in stages(self.run.text):  # `a || b` carries its own way round
            if later.start > self.stage.start and self.stage.operator == "||" and self._is_variant(later):
                self.remedy = (self.run, later) if self.run.outcome == 0 else None
        between: list[tuple[Stored, Stage]] = []
        for count, step in enumerate(ahead if not self.remedy else (), 1):
            if step.kind == kinds.AGENT and len(self.reasons) < 4:
                self.reasons += _reasons(step)
            elif step.made:
                self.edited = not self.is_misuse
                break
            elif step.kind == kinds.RUN and not step.void and (worked(step) or (self.is_misuse and not step.outcome)):
                own = stages(step.text)
                again = [stage for stage in own if stage.words == self.stage.words or self._repeats(stage)]
                variant = next(filter(self._is_variant, own), None)
                if self.is_misuse and self.error in step.detail:
                    continue
                if aided := self._aided(step, own):
                    self.remedy, self.aid = (step, aided), set(aided.text.split()).difference(self.run.text.split())
                elif variant and not (again and self.shape):
                    self.remedy = (step, variant)
                elif again:
                    between += [(step, stage) for stage in own if stage.start < again[0].start and _changes(stage)]
                    self.remedy = None if self.is_misuse else self._likeliest(between)
                else:
                    between += [(step, s) for s in own if _changes(s) or (len(own) == 1 and s.words[0] in _SETS_UP)]
                    continue
                self.calls += sum(earlier.kind in kinds.CALLS for earlier in ahead[: count - 1])
                break

    def _aided(self, step: Stored, own: list[Stage]) -> Stage | None:
        """The failed stage, typed again with more around it. Only an error that is the command's own calls for that."""
        typed, whole = set(self.stage.text.split()), set(self.run.text.split())
        for stage in own if self.error else ():
            if stage.words == self.stage.words and typed <= {*stage.text.split(), stage.words[0]}:
                first = own[0] if own[0].words[0] in _SETS_UP and own[0].text not in self.run.text else stage
                text = step.text[first.start : stage.start + len(stage.text)]
                if any(word not in whole and ">" not in word for word in text.split()):
                    return Stage(text, first.start, stage.words, stage.operator)
        return None

    def _likeliest(self, between: list[tuple[Stored, Stage]]) -> tuple[Stored, Stage] | None:
        """Of what ran before a command worked, the first that it had not run itself. The rest checked the result."""
        own = [stage.words for stage in stages(self.run.text)]
        return next((pair for pair in between if pair[1].words not in own), None)

    def _repeats(self, stage: Stage) -> bool:
        return bool(self.culprit) and shape_of(stage, self.culprit) == self.shape and _holds(stage, self.culprit)

    def _is_variant(self, stage: Stage) -> bool:
        """Whether a stage does the same job in another way."""
        ours, theirs = self.stage.words, stage.words
        if not self.shape:  # only the same words in quotes show what the shell wants
            return stage.text != self.stage.text and _unquoted(stage.text).startswith(_unquoted(self.stage.text))
        if self.error and _is_relaunched(ours, theirs):
            return True
        if not self.culprit:
            return ours != theirs and shape_of(stage) == self.shape and _flags(ours) < _flags(theirs)
        kept = 1 if self.culprit in shape_of(self.stage)[1:] else 2  # the task itself is what the program lacks
        related = shape_of(stage)[:kept] == shape_of(self.stage)[:kept] or same_job([ours], [theirs])
        return ours != theirs and (related or 2 * len(set(ours) & set(theirs)) > len(ours))


def stumbles(runs: list[Stored], ahead: Callable[[Stored], list[Stored]], noise: set[str]) -> list[Stumble]:
    """The failed and the refused among some commands."""
    return [Stumble(run, ahead(run), noise) for run in runs if _stumbled(run) and stages(run.text)]


def _stumbled(run: Stored) -> bool:
    if run.void:
        return run.void == kinds.REFUSED
    return bool(run.outcome or run.detail) and (failed(run) or any(map(is_misuse, run.detail.splitlines())))


def shape_of(stage: Stage, culprit: str = "") -> Shape:
    words = [stage.words[0]]
    for word in stage.words[1:3]:
        if words[-1] == culprit or not word.replace(":", "").replace("-", "").isalpha() or word[0] == "-":
            break
        words.append(word)
    return (*words, culprit) if culprit and culprit not in words else tuple(words)


def has_shape(run: Stored, stumble: Stumble) -> bool:
    """Whether another command does what a stumble did, and not by way of another folder or one more flag."""
    if stumble.aid and stumble.aid <= set(run.text.split()):
        return False
    culprit, found = stumble.culprit, stages(run.text)
    alike = [stage for stage in found if shape_of(stage, culprit) == stumble.shape]
    if not culprit or stumble.is_misuse:
        return any(not culprit or _holds(stage, culprit) for stage in alike)
    moved = found[0].words[0] == "cd" and not stumble.run.text.startswith(found[0].text) if found else False
    return not moved and any(_holds(s, culprit) and _flags(s.words) <= _flags(stumble.stage.words) for s in alike)


def _main_error(run: Stored, noise: set[str]) -> str:
    """The line that says what is wrong with a command, as against the code or the tests that it ran."""
    detail = run.detail
    lines = [line.strip() for line in detail.split("\n")]
    misused = next(filter(is_misuse, lines), "")
    alone = lines if run.outcome and len(lines) == 1 and lines[0].count(" ") > 3 else []  # it is why, in any words
    stated = [line for line in error_lines(detail) or alone if line not in noise]
    if misused or not stated or any(_IN_A_FILE.match(s) or is_assertion(s) or names_test(s) for s in stated):
        return misused
    if stated[0].endswith(":") and (whole := re.search(rf"{re.escape(stated[0])}\s*\S[^\n]*", detail)):
        return whole[0]
    return stated[0]


def _blamed(run: Stored, error: str) -> tuple[Stage, str]:
    """The stage that an error is about, and the word of it that the error names, if any."""
    found = stages(run.text)
    named = [f"-{option[1]}" for option in [_OPTION.search(error)] if option] + _PIECES.findall(error)[::-1]
    speaker = error.partition(":")[0].rpartition("/")[2]
    for word in named:
        quoted = any(f"{m}{word}" in error and f"{m}{word} " not in error for m in "'\"`‘") or error.endswith(
            f": {word}"
        )
        if word != speaker and (quoted or not word.isalpha() or f"{word}: " in error) and len(word) > 1:
            holders = [stage for stage in found if _holds(stage, word)]
            if holders:
                return next((stage for stage in holders if stage.words[0] == speaker), holders[0]), word
    spoke = [stage for stage in found if stage.words[0] == speaker]
    working = [stage for stage in found if stage.words in working_steps(run.text)]
    return (spoke or [stage for stage in working if not is_routine([stage.words])] or working[::-1] or found)[0], ""


def _is_relaunched(ours: list[str], theirs: list[str]) -> bool:
    """Whether the same words are given to a launcher, or the same task to another program."""
    task = ours[1:] if ours[1:] and ours[1].isalpha() else ours
    same = (len(theirs) > len(task) and theirs[-len(task) :] == task) or same_job([ours], [theirs])
    return ours[0] != theirs[0] and same


def _holds(stage: Stage, word: str) -> bool:
    if len(word) == 2 and word[0] == "-":
        return any(own[:1] == "-" and own[1:2] != "-" and word[1] in own for own in stage.words)
    return any(own == word or own.startswith((f"{word}/", f"{word}=")) for own in stage.text.replace('"', "").split())


def _unquoted(text: str) -> str:
    return text.replace('"', "").replace("'", "").replace("\\", "")


def _flags(words: list[str]) -> set[str]:
    return {word for word in words if word.startswith("-")}


def _changes(stage: Stage) -> bool:
    """Whether a stage may have removed the cause of a failure."""
    return bool(working_steps(stage.text)) and ("git" not in stage.words[:2] or not is_routine([stage.words]))


def _reasons(said: Stored) -> list[tuple[Span, str]]:
    """The first things that a message states."""
    found = [((said.id, start, end), said.text[start:end]) for start, end in sentences_of(said.text[:700])[:2]]
    return [(span, text) for span, text in found if len(text) <= LONGEST_REASON and not is_empty(text)]
