"""Choose what to forget, write its tombstones, and have it purged."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from functools import cache

from deja.archive import notes
from deja.archive.extent import Extent, find_extent
from deja.errors import DejaError
from deja.ingest import purge
from deja.ingest.run import catch_up, hand_over, index, opened
from deja.records import kinds
from deja.store import ids, lock
from deja.store.folders import ancestors
from deja.store.home import Home, set_aside
from deja.store.keys import conversation_key, event_key, labels_key
from deja.store.reader import Conversation, Store
from deja.store.references import find_conversation
from deja.store.scope import Scope
from deja.store.writer import explained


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

    def holds(self, text: str) -> bool:
        return _plain(self.matching or "") in _plain(text)

    def is_only_text(self) -> bool:
        return not self.references and self.project is None and self.before is None


@dataclass
class Loss:
    """What one conversation loses."""

    conversation: Conversation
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


def forget(home: Home, selection: Selection) -> Plan:
    """Once it has begun, any later pass of the ingester finishes the job if this one does not."""
    with explained(home), lock.locked(home) as held:
        catch_up(home, held)  # what is still unread would get no tombstone
        with Store(home) as store:
            plan = _plan(store, selection)
        if plan:
            whole = (loss.conversation for loss in plan.losses if loss.whole and not selection.matching)
            subjects = {conversation_key(each.agent, each.session) for each in whole if _is_own_notes(each)}
            purge.begin(home, plan.keys, subjects | plan.mentions.log_entries)
            with opened(home) as archive:
                purge.scrub(archive, home)  # the ingester only logs a failure of this
    hand_over(home)
    return plan


def _plan(store: Store, selection: Selection) -> Plan:
    plan = Plan(damaged=set_aside(store.home))
    needle = _plain(selection.matching or "")
    store.db.create_function("holds", -1, lambda *texts: needle in _plain("\0".join(filter(None, texts))))
    store.db.create_function("beyond", 2, _beyond)
    extent = plan.extent = find_extent(store, selection.project) if selection.project else None
    store.db.create_function("covers", 1, cache(extent.covers) if extent else bool)
    spans = _spans(store, selection.references)
    narrowed = (selection.project, selection.before, selection.matching) != (None, None, None)
    conditions = {"project": extent and extent.project.id, "before": selection.before, "needle": needle}

    def chosen(
        select: str, cwd: str, time: str, texts: str, low: int = 0, high: int = (1 << 63) - 1
    ) -> list[tuple[int, int]]:
        sql = f"""{select} AND r.id BETWEEN :low AND :high
                  AND (:project IS NULL OR project = :project AND covers({cwd}))
                  AND (:before IS NULL OR {time} < :before) AND (:needle = '' OR holds({texts}))"""
        return store.db.execute(sql, conditions | {"low": low, "high": high}).fetchall()

    # A note stands until it is replaced, so age is no reason to forget it.
    records = f"""SELECT r.id >> 36, key FROM records r CROSS JOIN places p ON p.id = r.place
                  WHERE (:before IS NULL OR kind != '{kinds.NOTE}')"""
    texts = f"text, detail, CASE WHEN kind != '{kinds.NOTE}' THEN beyond(target, path) END"  # a note's is its heading
    selected = set()
    for span in spans or [(0, (1 << 63) - 1)]:
        for conversation, key in chosen(records, "path", "time", texts, *span):
            selected.add(conversation)
            plan.keys.add(key)
    labelled = set()
    if needle:
        titles = f"SELECT r.id, 0 FROM conversations r JOIN places p ON p.id = r.place WHERE agent != '{kinds.NOTES}'"
        for low, high in spans or [(0, (1 << 63) - 1)]:
            labelled |= {row[0] for row in chosen(titles, "path", "started", "title", low >> 36, high >> 36)}
    _add_losses(store, plan, selected | labelled, labelled if needle else None)
    if not narrowed:
        whole = (loss.conversation for loss in plan.losses if ids.record_range(loss.conversation.id) in spans)
        plan.keys |= {conversation_key(each.agent, each.session) for each in whole if not _is_own_notes(each)}
    if not spans:
        events = chosen("SELECT r.id, 0 FROM events r WHERE 1", "cwd", "r.id / 1000000000", "prompt, reply")
        plan.events = len(events)
        plan.keys |= {event_key(event) for event, _ in events}
    if needle:
        sql = """SELECT DISTINCT name FROM projects WHERE holds(name) OR id IN (
                 SELECT project FROM places WHERE holds(path) UNION SELECT project FROM aliases WHERE holds(alias))"""
        plan.names = [name for (name,) in store.rows(sql)]
        gone = {loss.conversation.id for loss in plan.losses if loss.whole} | labelled
        sql = "SELECT id, short FROM conversations WHERE holds(branch)"
        plan.branches = [short for conversation, short in store.rows(sql) if conversation not in gone]
    if selection.is_only_text():
        plan.mentions = notes.mentions(store.home, selection.holds)
        plan.keys |= plan.mentions.keys
        sql = """SELECT DISTINCT session FROM conversations c JOIN records r ON r.id BETWEEN c.id << 36
                 AND (c.id + 1 << 36) - 1 WHERE agent = ? AND session GLOB '/*' AND holds(target)"""
        plan.mentions.files += [path for (path,) in store.rows(sql, kinds.NOTES)]
    return plan


def _spans(store: Store, references: tuple[str, ...]) -> list[tuple[int, int]]:
    """The record ids that some references name. A whole conversation brings its subagents."""
    spans = []
    for reference in references:
        exact = Scope.whole(store).conversations(
            "?1 IN (short, session)", reference
        )  # this finds those of excluded projects too
        conversation, turn = (exact[0], None) if len(exact) == 1 else find_conversation(Scope.by_hand(store), reference)
        if turn is not None:
            spans.append(ids.record_range(conversation.id, turn, turn))
            continue
        family = [conversation]
        for member in family:
            if ids.record_range(member.id) not in spans:
                spans.append(ids.record_range(member.id))
                family += Scope.whole(store).conversations("parent = ? AND agent = ?", member.session, member.agent)
    return spans


def _add_losses(store: Store, plan: Plan, selected: set[int], labelled: set[int] | None) -> None:
    """Count what each conversation loses, forks included. Its title goes too, unless only the `labelled` ones do,
    or it began outside the folder that is forgotten.
    """
    shown = Scope.by_hand(store)
    store.db.create_function("doomed", 1, plan.keys.__contains__)
    sql = "SELECT id >> 36, sum(doomed(key)), count(*) FROM records GROUP BY 1"
    counts = {conversation: (lost, held) for conversation, lost, held in store.rows(sql)}
    for conversation in Scope.whole(store).conversations("1 ORDER BY started"):
        lost, held = counts.get(conversation.id, (0, 0))
        if lost or conversation.id in selected:
            project = store.project(conversation.project).name
            plan.losses.append(
                Loss(
                    conversation,
                    shown.conversation(conversation.id).title,
                    project,
                    lost,
                    lost == held,
                    conversation.id in selected,
                )
            )
            within = not plan.extent or plan.extent.covers(conversation.cwd)
            untitled = within if labelled is None else conversation.id in labelled
            if conversation.agent != kinds.NOTES and (untitled or lost == held):
                plan.keys.add(labels_key(conversation.agent, conversation.session))


def _is_own_notes(conversation: Conversation) -> bool:
    """Whether it mirrors a file in deja's own notes folder, which is erased rather than barred."""
    return conversation.agent == kinds.NOTES and not conversation.session.startswith("/")


def _beyond(target: str, cwd: str) -> str:
    """What a call's target says that its directory does not. Every path in a project begins with the project's."""
    shared = next((folder for folder in ancestors(cwd) if f"{target}/".startswith(f"{folder}/")), "")
    return target[len(shared) :]


def _plain(text: str) -> str:
    """Text as it is compared: case, Unicode form and line breaks make no difference."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
