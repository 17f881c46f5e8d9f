"""The digest of whatever was named: a project, a subject of notes, or any topic."""

from __future__ import annotations

import copy
from dataclasses import replace

from deja import kinds
from deja.digest import history, page, sections
from deja.digest.decisions import covers, decisions
from deja.digest.history import Stretch
from deja.digest.page import Digest, Line
from deja.digest.project import project_digest
from deja.errors import DejaError
from deja.lookup import answers, references
from deja.lookup.search import Query, Results, search
from deja.notes.markdown import folded
from deja.recall.scope import Scope
from deja.store import ids
from deja.store.reader import Store, slots
from deja.text.safe import clipped, quoted
from deja.text.terms import terms
from deja.work.how import ways
from deja.work.recurring import recurring_errors

CONVERSATIONS = 12
FLOOR = 0.5  # of the best hit's score
LONGEST_FINDING = 420


def digest_of(store: Store, scope: Scope, subject: str, by_hand: bool) -> Digest:
    """With no subject, the current project's; a topic is looked for in the current project.

    Someone who asks `by_hand` may name an isolated project, and outside any project gets a topic from them all.
    """
    subject = subject.strip()
    named = _projects(store, subject) if subject not in ("", ".") else []
    if subject in ("", ".") or scope.project in named:
        return project_digest(store, scope)
    if named:
        reachable = [
            project
            for project in named
            if (by_hand or scope.may_borrow_from(project)) and not store.project(project).excluded
        ]
        if not reachable:
            raise DejaError(f"the project {subject} is out of reach: it is isolated or excluded")
        if len(reachable) > 1:
            uids = ", ".join(store.project(project).uid for project in reachable)
            raise DejaError(f"{len(reachable)} projects are named {subject!r}; give an id: {uids}")
        return project_digest(store, _moved(scope, reachable[0]))
    roams = by_hand and (scope.project is None or scope.excluded)
    return _topic(store, scope, subject, references.searchable_projects(store) if roams else scope.projects)


def _projects(store: Store, subject: str) -> list[int]:
    """A word that happens to be a folder here, such as `tests`, is a topic."""
    if subject.startswith(("/", "./", "../", "~")) or subject == "..":
        return [project.id for project in references.find_projects(store, f"{subject}/")]
    return [project.id for project in store.projects() if folded(subject) in (project.uid, folded(project.name))]


def _moved(scope: Scope, project: int) -> Scope:
    moved = copy.copy(scope)
    moved.project, moved.projects, moved.excluded = project, [project, ids.EVERYWHERE], False
    return moved


def _topic(store: Store, scope: Scope, subject: str, projects: list[int]) -> Digest:
    results = search(store, Query(subject, projects, limit=CONVERSATIONS))
    topic = set(terms(results.corrected or subject))
    hits = [hit for hit in results.hits if hit.conversation.agent != kinds.NOTES]
    hits = [h for h in hits if h.score >= FLOOR * hits[0].score and not scope.hides(h.conversation.id, h.turn)]
    latest = sorted(hits, key=lambda hit: -hit.time)
    stretches = history.loaded(store, [Stretch(h.conversation, h.project, h.turn, h.turn + 2) for h in latest])
    recurring = [error for error in recurring_errors(store, scope) if covers(error.line, topic)]
    candidates = {
        page.NOTES: _notes(store, subject, topic, results, projects),
        page.FINDINGS: _findings(store, scope, replace(results, hits=hits), topic),
        page.DECISIONS: decisions(store, stretches, topic),
        page.COMMANDS: sections.commands(store, ways(store, scope, subject)[:4]),
        page.ERRORS: sections.errors(store, recurring, len(stretches)),
        page.FILES: sections.files(store, stretches),
    }
    return Digest(subject, f"Digest of {clipped(quoted(results.corrected or subject), 80)}", candidates, page.TARGET)


def _notes(store: Store, subject: str, topic: set[str], results: Results, projects: list[int]) -> list[Line]:
    """All of a subject's own notes, then those elsewhere that have all its terms."""
    files = store.conversations(f"agent = ? AND places.project IN ({slots(projects)})", kinds.NOTES, *projects)
    own = [file.id for file in files if folded(subject) in (folded(file.title), folded(file.title).rpartition("/")[2])]
    found = sections.standing_notes(store, f"c.id IN ({slots(own)})", *own)
    for file in [hit.conversation for hit in results.hits if hit.conversation.agent == kinds.NOTES]:
        for note in store.turns(file.id) if file.id not in own else ():
            if note.kind == kinds.NOTE and not note.data and topic <= set(terms(f"{note.target} {note.text}")):
                found.append(sections.note_line(file.short, note))
    return found


def _findings(store: Store, scope: Scope, results: Results, topic: set[str]) -> list[Line]:
    """Of each conversation's evidence, the bundle that has most of the topic."""
    found = []
    for entry in answers.answer(store, results, scope, 1000):
        quotes, source = [], ""
        for line in entry:
            if heading := answers.source_of(line):
                source = heading
            elif len(line) <= LONGEST_FINDING and not line.startswith(("ran ok: ", "error: ", "|")):
                quotes.append((len(topic & set(terms(line))), not line.startswith("user: "), source, line))
        _, _, source, text = max(quotes, key=lambda quote: quote[:2], default=(0, False, "", ""))
        hit = next((hit for hit in results.hits if source.startswith(hit.conversation.short)), None)
        if hit and covers(text, topic):
            found.append(Line(source, hit.time, text.removeprefix("- "), dated=True))
    return found
