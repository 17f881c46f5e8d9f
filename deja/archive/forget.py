"""Choose what to forget, write its tombstones, and have it purged."""

from __future__ import annotations

import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from deja.archive import notes
from deja.archive.forget_project import Extent, find_extent
from deja.archive.note_counts import Counts
from deja.errors import DejaError
from deja.evidence import titles
from deja.ingest import purge
from deja.ingest.run import Progress, catch_up, holding, index, opened
from deja.notes import audit, folder
from deja.records import kinds
from deja.store import ids, syncing, tombstones
from deja.store.folders import is_absolute, unsuffixed
from deja.store.home import Home, set_aside
from deja.store.keys import conversation_key, event_key, labels_key
from deja.store.reader import Store
from deja.store.references import find_conversation
from deja.store.scope import Scope
from deja.store.write import conversations, records
from deja.store.write.conversations import Header
from deja.store.write.selection import EVERYTHING, Matches, Span

STEPS = 3


@dataclass(frozen=True)
class Selection:
    """What meets every condition that is given."""

    references: tuple[str, ...] = ()  # ID or ID:TURN
    project: str | None = None
    before: int | None = None
    matching: str | None = None

    def __post_init__(self) -> None:
        if any(text is not None and not text.strip() for text in (self.project, self.matching, *self.references)):
            raise DejaError("an empty value would select everything; nothing was forgotten")
        if not self.references and (self.project, self.before, self.matching) == (None, None, None):
            raise DejaError("say what to forget: a conversation's id, --project, --before or --matching")

    def is_only_text(self) -> bool:
        return not self.references and self.project is None and self.before is None


@dataclass
class Loss:
    """What one conversation loses."""

    conversation: Header
    title: str  # none if it is excluded
    project: str
    records: int
    whole: bool
    selected: bool  # otherwise it only shares records with one that is, as a fork or its origin


@dataclass
class Plan:
    losses: list[Loss] = field(default_factory=list)
    events: int = 0  # chosen for themselves; those of the conversations go too
    mentions: notes.Mentions = field(default_factory=notes.Mentions)
    names: list[str] = field(default_factory=list)  # projects whose name or folders hold the text, and which stay
    branches: list[str] = field(default_factory=list)  # conversations whose branch holds it, likewise
    extent: Extent | None = None
    damaged: list[str] = field(default_factory=list)  # files that were set aside, and may hold it all
    keys: set[int] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.keys or self.mentions.log_entries)


def preview(home: Home, selection: Selection) -> Plan:
    index(home)
    with Store(home) as store:
        return _plan(store, selection)


def forget(home: Home, selection: Selection, here: bool = False, progress: Progress = lambda *_: None) -> Plan:
    """Once it has begun, any later pass of the ingester finishes the job if this one does not.

    With `here`, no other machine learns of it.
    """
    with holding(home) as held:
        progress(0, STEPS)
        catch_up(home, held)  # what is still unread would get no tombstone
        with Store(home) as store:
            plan = _plan(store, selection)
        progress(1, STEPS)
        if plan:
            whole = (loss.conversation for loss in plan.losses if loss.whole and not selection.matching)
            subjects = {conversation_key(each.agent, each.session) for each in whole if _is_own_notes(each)}
            keys = plan.keys | _drop_notes(home, plan, subjects, here)
            tombstones.set_reach(home, keys, here)
            purge.begin(home, keys, subjects | plan.mentions.log_entries)
            progress(2, STEPS)
            with opened(home) as writer:
                purge.scrub(writer)  # the ingester only logs a failure of this
        progress(STEPS, STEPS)
    if plan and not here:
        syncing.hurry(home)
        syncing.request(home)
    return plan


def _drop_notes(home: Home, plan: Plan, subjects: set[int], here: bool) -> set[int]:
    """Count the notes that are about to be erased as gone. Returns what names them on other machines."""
    with folder.locked(home):
        counts = Counts(home)
        doomed = {note for note, key in counts.standing().items() if key in plan.keys}
        whole = [sheet for sheet in counts.sheets if conversation_key(kinds.NOTES, sheet.file.session) in subjects]
        doomed.update(note for sheet in whole for note in sheet.ids)
        names = {sheet.file.subject for sheet in whole}
        former = counts.names_in(entry for entry in audit.entries(home) if entry.subject in names)
        counts.drop(doomed, here)
        counts.save()
    return set() if here else doomed.union(plan.mentions.former, *(keys for _, keys in former))


def _plan(store: Store, selection: Selection) -> Plan:
    extent = find_extent(store, selection.project) if selection.project else None
    plan, needle = Plan(extent=extent, damaged=set_aside(store.home)), _plain(selection.matching or "")
    holds = (lambda text: needle in _plain(text)) if needle else None
    project = extent.project.id if extent else None
    matches = Matches(store.db, project, extent.covers if extent else bool, selection.before, holds)
    headers = conversations.every(store.db)
    spans = _spans(store, headers, selection.references)
    found = [match for span in spans or [EVERYTHING] for match in matches.records(span)]
    plan.keys = {key for _, key in found}
    labelled = {each for span in spans or [EVERYTHING] for each in matches.titles(span)} if holds else set()
    _add_losses(store, plan, headers, labelled.union(each for each, _ in found), labelled if holds else None)
    if (selection.project, selection.before, selection.matching) == (None, None, None):
        whole = (loss.conversation for loss in plan.losses if ids.record_range(loss.conversation.id) in spans)
        plan.keys |= {conversation_key(each.agent, each.session) for each in whole if not _is_own_notes(each)}
    if not spans:
        events = matches.events()
        plan.events = len(events)
        plan.keys.update(map(event_key, events))
    if holds:
        plan.names = matches.project_names()
        gone = {loss.conversation.id for loss in plan.losses if loss.whole} | labelled
        plan.branches = [each.short for each in headers if each.id not in gone and holds(each.branch)]
    if holds and selection.is_only_text():
        plan.mentions = notes.mentions(store.home, holds)
        plan.keys |= plan.mentions.keys
        plan.mentions.files += matches.note_files()
    return plan


def _spans(store: Store, headers: list[Header], references: tuple[str, ...]) -> list[Span]:
    """The record ids that some references name. A whole conversation brings its subagents."""
    spans = []
    for reference in references:
        family = [each for each in headers if reference in (each.short, each.session)]  # in excluded projects too
        if len(family) != 1:
            named, turn = find_conversation(Scope.by_hand(store), reference)
            if turn is not None:
                spans.append(ids.record_range(named.id, turn, turn))
                continue
            family = [each for each in headers if each.id == named.id]
        for member in family:
            if ids.record_range(member.id) not in spans:
                spans.append(ids.record_range(member.id))
                family += conversations.with_subagents(store.db, member.agent, member.session)
    return spans


def _add_losses(store: Store, plan: Plan, headers: list[Header], selected: set[int], labelled: set[int] | None) -> None:
    """Count what each conversation loses, forks included. Its title goes too, unless only the `labelled` ones do,
    or it began outside the folder that is forgotten.
    """
    shown, sizes = Scope.by_hand(store), conversations.sizes(store.db)
    lost = Counter(ids.locate_record(record)[0] for record in records.ids_by_key(store.db, plan.keys))
    for each in sorted(headers, key=lambda each: each.started):
        if lost[each.id] or each.id in selected:
            title, project = titles.title(shown, shown.conversation(each.id)), store.project(each.project).name
            whole = lost[each.id] == sizes[each.id]
            plan.losses.append(Loss(each, title, project, lost[each.id], whole, each.id in selected))
            within = not plan.extent or plan.extent.covers(unsuffixed(each.cwd))
            if each.agent != kinds.NOTES and (whole or (within if labelled is None else each.id in labelled)):
                plan.keys.add(labels_key(each.agent, each.session))


def _is_own_notes(conversation: Header) -> bool:
    """Whether it mirrors a file in deja's own notes folder, which is erased rather than barred."""
    return conversation.agent == kinds.NOTES and not is_absolute(conversation.session)


def _plain(text: str) -> str:
    """Text as it is compared: case, Unicode form and line breaks make no difference."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
