"""The digest of one project."""

from __future__ import annotations

from deja.evidence.entry import COMMIT
from deja.recall.digest import page, sections
from deja.recall.digest.decisions import decisions
from deja.recall.digest.page import Digest, Point
from deja.recall.digest.progress import progress
from deja.recall.digest.recurring import recurring_errors
from deja.recall.digest.stretches import CONVERSATIONS, recent
from deja.recall.how.find import working_commands
from deja.store import history, ids
from deja.store.folders import is_absolute
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

BRIEF = 12  # conversations whose commands are read for the opening block, which has the hook's deadline to meet


def project_digest(scope: Scope, budget: int = page.TARGET) -> Digest:
    name = scope.store.project(scope.project).name if scope.project else ""
    title = f"Digest of {clipped(quoted(name), 80) or 'this project'}"
    if scope.excluded:
        return Digest(name, title, {}, budget)
    stretches = recent(scope, scope.project) if scope.project else []
    habits = BRIEF if budget < page.TARGET else CONVERSATIONS
    files = history.note_files(scope, [scope.project or ids.EVERYWHERE, ids.EVERYWHERE])
    # A vault that applies everywhere is for recall: none of it is more to the point here than the rest.
    files = [file for file in files if file.project or not is_absolute(file.session)]
    underway = progress(scope, stretches)
    told = [point.line.text for point in underway]
    decided = [one for one in decisions(scope, stretches) if one.line.text not in told]
    candidates = {
        page.NOTES: sections.standing_notes(scope, files),
        page.PROGRESS: [one for one in underway if not _is_repeated(one, decided[:3])],
        page.DECISIONS: decided,
        page.COMMANDS: sections.commands(scope, working_commands(scope, habits)),
        page.ERRORS: sections.errors(scope, recurring_errors(scope, habits, limit=3), len(stretches)),
        page.FILES: sections.files(scope, stretches),
    }
    return Digest(name, title, candidates, budget)


def _is_repeated(point: Point, decided: list[Point]) -> bool:
    """Whether a commit stands among the decisions too, with its reason."""
    return point.line.role == COMMIT and any(one.line.text.startswith(point.line.text) for one in decided)
