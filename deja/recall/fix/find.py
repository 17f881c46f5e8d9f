"""What was edited and run after an error before, when it then went away, with the agent's explanation."""

from __future__ import annotations

from deja.evidence import block, entry
from deja.evidence.entry import Entry, Line, cite
from deja.evidence.fitting import Room
from deja.recall.fix.episodes import Episode
from deja.recall.fix.failures import after_failure
from deja.recall.fix.reports import after_report
from deja.recall.matching.lending import Lender
from deja.recall.matching.occurrences import Occurrence, occurrences
from deja.recall.matching.wordings import main_error, same_wording
from deja.recall.steps.files import Change, checkouts_for, notice
from deja.recall.steps.remarks import best, contrasted, one_line
from deja.records import kinds
from deja.shell.commands import is_sifted, untrimmed
from deja.shell.faults import error_lines
from deja.store import history, ids
from deja.store.scope import Scope
from deja.text.harness import without_own_blocks
from deja.text.safe import clipped, printable, quoted

MAX_TEXT = 200_000  # characters read: half from each end of anything longer
CHECKED = 40  # occurrences
LESS_ALIKE = 0.2  # by so much, an occurrence is most likely another error under the same wrappers
VAGUER = 0.75  # of the most that any occurrence shares with the error
AHEAD_TURNS, AHEAD_STEPS = 6, 400  # in which an error is followed
EXPLANATION_BYTES = 900
ERROR_BYTES = 160
EDIT_BYTES = 380  # the most that an edit takes with its old and new text
FILES, COMMANDS = 4, 3  # listed in an entry


class Fix:
    def __init__(self, scope: Scope, occurrence: Occurrence, found: Episode, cwd: str, asked: str) -> None:
        self.occurrence, self.episode = occurrence, found
        self.conversation = scope.conversation(occurrence.conversation)
        self.project = scope.store.project(occurrence.project)
        self.borrowed = not scope.owns(occurrence.project, occurrence.conversation)
        last = found.proof or (found.edits or found.work)[-1]
        # A fix may take several turns. If one was rejected, that is the one to cite, with its mark.
        last = next((step for step in found.work if step.turn in self.conversation.rejected), last)
        self.turn, self.time = last.turn, last.time
        self.rejected = self.turn in self.conversation.rejected
        checkouts = checkouts_for(scope, occurrence.project, cwd)
        self.files: dict[str, list[Change]] = {}
        for change in [Change(edit, checkouts) for edit in found.edits]:
            self.files.setdefault(change.path, []).append(change)
        self.verified_by = found.proof.text if found.proof else ""
        proof = untrimmed(self.verified_by)
        ran = dict.fromkeys(untrimmed(command.text) for command in found.commands)
        self.commands = [command for command in ran if command != proof]
        self.explanation = best(found.remarks, EXPLANATION_BYTES)
        # Without an edit or another command, the remedy is to run the job differently.
        self.instead_of = ""
        differs = untrimmed(found.trouble.text) != proof and not is_sifted(self.verified_by)
        if found.proof and differs and not (self.files or occurrence.pasted):
            self.instead_of = found.trouble.text
        self.changed_files = len(self.files)
        if self.borrowed:
            lender = Lender(scope, occurrence.project, occurrence.record, occurrence.line, asked)
            self.files = {}
            self.explanation = [quoted(said) for said in map(lender.said, self.explanation) if said]
            self.commands = [lender.ran(one_line(command)) for command in self.commands]
            self.verified_by = self.verified_by and lender.ran(one_line(self.verified_by))

    def is_real(self) -> bool:
        """A job that worked at the second try, with nothing changed, teaches nothing."""
        explained = self.explanation and (self.changed_files or not self.episode.proof)
        return bool(self.files or self.commands or self.instead_of or explained)

    def is_clear(self) -> bool:
        """Whether it can be told from other work, and a command or the agent's words vouch for it."""
        story = self.episode
        if self.rejected or story.is_mixed or (self.borrowed and not (story.proof and story.is_small)):
            return False
        if self.occurrence.pasted:
            return bool(self.explanation) or (story.is_small and bool(story.proof))
        if story.proof:
            return story.is_small or (story.is_named and bool(self.explanation))
        return bool(self.explanation) and not (story.edits or self.commands)

    @property
    def label(self) -> str:
        if not (self.files or self.commands or self.verified_by):
            return "answer"
        return "fix" if self.episode.proof or self.occurrence.pasted else "unconfirmed fix"

    def entry(self, spans: bool = True) -> Entry:
        """What fits a block. Blocks that are injected unasked leave out `spans`, which are files' content."""
        citation = cite(self.conversation, self.turn, self.time, self.label + " from another project" * self.borrowed)
        error = Line(entry.ERROR, quoted(self.occurrence.line).removeprefix("error: "), ERROR_BYTES)
        lines = [error] * (not (self.borrowed or self.occurrence.quoted))
        lines += [Line(entry.PLAIN, said) for said in self.explanation]
        ending = [Line(entry.THEN_RAN, one_line(self.verified_by, 200))] if self.verified_by else []
        if self.instead_of and not self.borrowed:
            before, after = contrasted(self.instead_of, self.verified_by, 180)
            ending = [Line(entry.FAILED, before), Line(entry.THEN_RAN, after)]
        room = Room(block.ROOM, citation, *lines)
        ending = ending if room.take(*ending) else []
        whole = room.left // EDIT_BYTES if spans else 0
        details = [self._edited(path, n < whole) for n, path in enumerate(list(self.files)[:FILES])]
        details += [Line(entry.PLAIN, f"and edited {len(self.files) - FILES} more")] * (len(self.files) > FILES)
        details += [Line(entry.RAN, one_line(command)) for command in self.commands[:COMMANDS]]
        return Entry(citation, [*lines, *filter(room.take, details), *ending])

    def _edited(self, path: str, spans: bool) -> Line:
        changes = self.files[path]
        shown = f": {changes[0].spans()}" if spans and changes[0].spans() else ""
        more = f" and {len(changes) - 1} more" if shown and len(changes) > 1 else ""
        return Line(entry.PLAIN, f"edited {clipped(quoted(path), 160)}", remark=notice(changes) + shown + more)


def fixes(scope: Scope, error_text: str, cwd: str = "", limit: int = 10) -> list[Fix]:
    """By signature, or failing that word for word; best first. Files are looked at in the checkout of `cwd`."""
    if scope.excluded:
        return []
    text = readable(error_text)
    stated = error_lines(text)
    lines = stated or [line for line in text.split("\n") if line.strip()]
    found = resolved(scope, occurrences(scope, text, lines, CHECKED), cwd, limit, text)
    if not any(fix.is_clear() and not fix.borrowed for fix in found):
        worded = resolved(scope, same_wording(scope, main_error(stated) or lines), cwd, limit)
        known = {fix.conversation.id for fix in found}
        found = _ranked(found + [fix for fix in worded if fix.conversation.id not in known])
    closest = max((fix.occurrence.likeness for fix in found), default=0)
    return [fix for fix in found if fix.occurrence.likeness >= closest - LESS_ALIKE][:limit]


def readable(output: str) -> str:
    if len(output) > MAX_TEXT:
        output = f"{output[: MAX_TEXT // 2]}\n{output[-MAX_TEXT // 2 :]}"
    return printable(without_own_blocks(output).replace("\r", "\n"))


def resolved(scope: Scope, found: list[Occurrence], cwd: str, limit: int, asked: str = "") -> list[Fix]:
    """The distinct fixes of some occurrences. An error that was pasted again later had not been fixed before."""
    last_paste: dict[int, int] = {}
    for occurrence in found:
        if occurrence.pasted and not occurrence.quoted:
            last_paste[occurrence.conversation] = max(occurrence.record, last_paste.get(occurrence.conversation, 0))
    kept: dict[object, Fix] = {}
    settled: set[int] = set()
    for occurrence in sorted(found, key=lambda o: o.project != scope.project)[:CHECKED]:
        clear = [fix.occurrence.evidence for fix in kept.values() if fix.is_clear()]
        if len(clear) >= limit and min(clear) >= VAGUER * occurrence.evidence:
            continue
        if occurrence.conversation in settled or occurrence.record < last_paste.get(occurrence.conversation, 0):
            continue
        story = _episode(scope, occurrence)
        if story and not scope.seen.holds(occurrence.conversation, story.work[-1].turn):
            fix = Fix(scope, occurrence, story, cwd, asked)
            if fix.is_real():
                settled.update([occurrence.conversation] * fix.is_clear())
                kept.setdefault(
                    (*fix.files, *fix.commands, untrimmed(fix.verified_by), *fix.explanation * (not fix.instead_of)),
                    fix,
                )
    return _ranked(list(kept.values()))[:limit]


def _ranked(found: list[Fix]) -> list[Fix]:
    """Among equals, the order of the occurrences stands: the most alike, and then the newest."""
    most = max((fix.occurrence.evidence for fix in found), default=0)

    def rank(fix: Fix) -> tuple[bool, ...]:
        unproved = not (fix.episode.proof or fix.occurrence.pasted)
        vaguer = fix.occurrence.evidence < VAGUER * most
        return fix.rejected, fix.borrowed, not fix.is_clear(), fix.episode.is_mixed, unproved, vaguer

    return sorted(found, key=rank)


def _episode(scope: Scope, occurrence: Occurrence) -> Episode | None:
    """None if the error never went away, as far as the history tells."""
    end = ids.record_range(occurrence.conversation, 0, occurrence.turn + AHEAD_TURNS)[1]
    ahead = history.earliest(scope, (occurrence.record, end), limit=AHEAD_STEPS)
    if not ahead or ahead[0].id != occurrence.record:
        return None
    return (after_failure if ahead[0].kind == kinds.RUN else after_report)(scope, occurrence, ahead)
