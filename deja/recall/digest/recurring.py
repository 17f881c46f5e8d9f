"""The errors that keep coming back in a project."""

from __future__ import annotations

from deja.index.units import ERROR
from deja.recall.digest.decisions import covers
from deja.recall.fix.find import Fix, resolved
from deja.recall.how.find import recent_runs
from deja.recall.matching.occurrences import Occurrence
from deja.shell.faults import error_lines, is_assertion, names_test
from deja.shell.outcomes import failed, worked
from deja.shell.signatures import signature, telling
from deja.store import ids
from deja.store.reader import Stored
from deja.store.scope import Scope

TRIED = 5  # of the times that an error came, in search of its fix


class Recurring:
    def __init__(self, line: str, runs: list[Stored], fix: Fix | None) -> None:
        self.line = line  # as it was last stated
        self.runs = runs  # the latest first
        self.conversations = len({run.conversation for run in runs})
        self.fix = fix


def recurring_errors(
    scope: Scope, conversations: int = 30, limit: int = 5, topic: set[str] | None = None
) -> list[Recurring]:
    """Errors that failed a command in several of the project's latest conversations, the most widespread first."""
    if scope.project is None or scope.excluded:
        return []
    runs = sorted((run for run in recent_runs(scope, conversations) if run.detail), key=lambda run: -run.time)
    logged = {words for run in runs if worked(run) for words in _errors(run)}  # by tests that pass
    groups: dict[tuple[str, ...], list[tuple[Stored, str]]] = {}
    for run in filter(failed, runs):
        for words, line in [item for item in _errors(run).items() if item[0] not in logged][:1]:
            if not topic or covers(line, topic):
                groups.setdefault(words, []).append((run, line))
    found = []
    for group in sorted(groups.values(), key=lambda group: -len({run.conversation for run, _ in group}))[:limit]:
        if len({run.conversation for run, _ in group}) > 1:
            seen = [
                Occurrence(
                    ids.passage_id(scope.project, run.conversation, run.turn), 0, run.id, ERROR, line, 1, run.time
                )
                for run, line in group[:TRIED]
            ]
            fix = next(iter(resolved(scope, seen, "", 1)), None)
            found.append(Recurring(group[0][1], [run for run, _ in group], fix))
    return found


def _errors(run: Stored) -> dict[tuple[str, ...], str]:
    lines = [line for line in error_lines(run.detail) if not (is_assertion(line) or names_test(line))]
    return {tuple(words): line for line in lines if telling(words := signature(line))}
