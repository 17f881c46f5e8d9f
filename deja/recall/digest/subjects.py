"""The digest of whatever was named: a project, a subject of notes, or any topic."""

from __future__ import annotations

from deja.errors import DejaError
from deja.evidence import entry
from deja.evidence.entry import Line
from deja.index import units
from deja.index.passage import Unit
from deja.notes.markdown import folded
from deja.recall.digest import page, sections
from deja.recall.digest.decisions import decisions
from deja.recall.digest.page import Digest, Point
from deja.recall.digest.project import project_digest
from deja.recall.digest.recurring import recurring_errors
from deja.recall.digest.stretches import Stretch, loaded, said, speech
from deja.recall.how.find import ways
from deja.recall.search.find import Results, search
from deja.records import kinds
from deja.store import history, references
from deja.store.folders import is_absolute, portable
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted
from deja.text.terms import terms

CONVERSATIONS = 12
FLOOR = 0.5  # of the best hit's score
AFTER = 8  # turns
SURE = 0.8  # the score of a command that is about the topic
LONGEST_FINDING = 420


def digest_of(scope: Scope, subject: str, by_hand: bool) -> Digest:
    """With no subject, the current project's; a topic is looked for in the current project.

    Someone who asks `by_hand` may name an isolated project, and outside any project gets a topic from them all.
    """
    subject = subject.strip()
    named = _projects(scope, subject) if subject not in ("", ".") else []
    if subject in ("", ".") or scope.project in named:
        return project_digest(scope)
    if named:
        reachable = list(filter(scope.allows, named))
        if not reachable:
            raise DejaError(f"the project {subject} is out of reach: it is isolated or excluded")
        if len(reachable) > 1:
            uids = ", ".join(scope.store.project(project).uid for project in reachable)
            raise DejaError(f"{len(reachable)} projects are named {subject!r}; give an id: {uids}")
        return project_digest(scope.moved_to(reachable[0]))
    roams = by_hand and (scope.project is None or scope.excluded)
    return _topic(scope if roams else scope.own(), subject)


def _projects(scope: Scope, subject: str) -> list[int]:
    """A word that happens to be a folder here, such as `tests`, is a topic."""
    if is_absolute(portable(subject)) or portable(subject).startswith(("./", "../", "~")) or subject == "..":
        return [project.id for project in references.find_projects(scope.store, f"{subject}/")]
    return [project.id for project in scope.store.projects() if folded(subject) in (project.uid, folded(project.name))]


def _topic(scope: Scope, subject: str) -> Digest:
    results = search(scope, subject, CONVERSATIONS)
    topic = set(terms(results.corrected or subject))
    hits = [hit for hit in results.hits if hit.conversation.agent != kinds.NOTES]
    hits = [h for h in hits if h.score >= FLOOR * hits[0].score and not scope.seen.holds(h.conversation.id, h.turn)]
    latest = sorted(hits, key=lambda hit: -hit.time)
    # A hit is often where the talk began; what came of it is some turns further on.
    stretches = loaded(scope, [Stretch(h.conversation, h.project, max(0, h.turn - 2), h.turn + AFTER) for h in latest])
    recurring = recurring_errors(scope, topic=topic) if topic else []
    candidates = {
        page.NOTES: _notes(scope, subject, topic, results),
        page.FINDINGS: _findings(scope, stretches, topic),
        page.DECISIONS: decisions(scope, stretches, topic),
        page.COMMANDS: sections.commands(scope, [one for one in ways(scope, subject, 4) if one.score >= SURE]),
        page.ERRORS: sections.errors(scope, recurring, len(stretches)),
        page.FILES: sections.files(scope, stretches, topic),
    }
    return Digest(subject, f"Digest of {clipped(quoted(results.corrected or subject), 80)}", candidates, page.TARGET)


def _notes(scope: Scope, subject: str, topic: set[str], results: Results) -> list[Point]:
    """All of a subject's own notes, then those elsewhere that have all its terms."""
    files = history.note_files(scope, scope.allowed())
    own = [file for file in files if folded(subject) in (folded(file.title), folded(file.title).rpartition("/")[2])]
    found = sections.standing_notes(scope, own)
    for file in [hit.conversation for hit in results.hits if hit.conversation.agent == kinds.NOTES]:
        for note in scope.turns(file.id) if all(file.id != other.id for other in own) else ():
            if note.kind == kinds.NOTE and not note.data and topic <= set(terms(f"{note.target} {note.text}")):
                found.append(sections.note_point(file, note))
    return found


def _findings(scope: Scope, stretches: list[Stretch], topic: set[str]) -> list[Point]:
    """Of each conversation, the conclusion that has most of the topic: one with a reason or a change, and the last."""
    found = []
    for stretch in stretches:
        ends = [one for one in speech(scope, stretch)[0] if one.role == units.AGENT and one.length <= LONGEST_FINDING]
        ends = [one for one in ends if 3 * _telling(one, topic)[0] >= 2 * len(topic) > 0]
        ends.sort(key=lambda one: _telling(one, topic), reverse=True)
        for unit, text in [(unit, text) for unit in ends[:3] if (text := said(scope, unit))[:1] != "|"][:1]:
            found.append((_telling(unit, topic)[0], Point(stretch.cite(unit), Line(entry.PLAIN, text), dated=True)))
    return [point for _, point in sorted(found, key=lambda pair: -pair[0])]


def _telling(unit: Unit, topic: set[str]) -> tuple[int, bool, int]:
    settled = unit.flags & (units.CAUSE | units.CHANGE | units.RULE) and not unit.flags & units.GUESS
    return len(topic.intersection(unit.terms.split())), bool(settled), unit.turn
