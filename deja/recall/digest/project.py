"""The digest of one project."""

from __future__ import annotations

from deja.recall.digest import history, page, sections
from deja.recall.digest.decisions import decisions
from deja.recall.digest.page import Digest
from deja.recall.digest.progress import progress
from deja.recall.digest.recurring import recurring_errors
from deja.recall.how.find import working_commands
from deja.store.scope import Scope
from deja.text.safe import clipped, quoted

BRIEF = 12  # conversations whose commands are read for the opening block, which has the hook's deadline to meet
# A vault that applies everywhere is for recall: none of it is more to the point here than the rest.
_NOTES = "places.project = ? OR places.project = 0 AND session NOT GLOB '/*'"


def project_digest(scope: Scope, budget: int = page.TARGET) -> Digest:
    name = scope.store.project(scope.project).name if scope.project else ""
    title = f"Digest of {clipped(quoted(name), 80) or 'this project'}"
    if scope.excluded:
        return Digest(name, title, {}, budget)
    stretches = history.recent(scope, scope.project) if scope.project else []
    habits = BRIEF if budget < page.TARGET else history.CONVERSATIONS
    candidates = {
        page.NOTES: sections.standing_notes(scope, _NOTES, scope.project),
        page.PROGRESS: progress(scope, stretches),
        page.DECISIONS: decisions(scope, stretches),
        page.COMMANDS: sections.commands(scope, working_commands(scope, habits)),
        page.ERRORS: sections.errors(scope, recurring_errors(scope, habits, limit=3), len(stretches)),
        page.FILES: sections.files(scope, stretches),
    }
    return Digest(name, title, candidates, budget)
