"""How a conversation ended, told from what was done and never from what was claimed."""

from __future__ import annotations

from deja.recall.digest.commits import made
from deja.recall.state import unresolved
from deja.records import kinds
from deja.shell.commands import is_routine, steps, working_steps
from deja.shell.outcomes import failed
from deja.store.reader import Stored

UNANSWERED, FAILING, EDITED = "unanswered", "failing", "edited"
PULL_REQUEST, COMMITTED, ANSWERED = "pull request", "committed", "answered"


def outcome(records: list[Stored]) -> str:
    """Of a conversation's last steps. The first that holds, in the order above."""
    if all(record.kind in kinds.OPENS_TURN for record in records):
        return UNANSWERED
    loose = since_commit(records)
    edits, failure = [record.id for record in loose if record.made], left_failing(loose)
    if failure and failure.id > max(edits, default=0):
        return FAILING
    if edits:
        return EDITED
    if any(map(opens_pull_request, records)):
        return PULL_REQUEST
    return COMMITTED if len(loose) < len(records) else ANSWERED


def since_commit(records: list[Stored]) -> list[Stored]:
    return records[next((i + 1 for i in reversed(range(len(records))) if commits(records[i])), 0) :]


def left_failing(records: list[Stored]) -> Stored | None:
    """A failure of the last two turns that is more than a slip in a chore, and whose job has not worked since."""
    last = [record for record in records if record.turn >= records[-1].turn - 1]
    return unresolved([r for r in last if not (failed(r) and is_routine(working_steps(r.text)))])


def commits(record: Stored) -> bool:
    return made(record) and _ran(record, "git", "commit")


def opens_pull_request(record: Stored) -> bool:
    return record.tool == "pr-link" or _ran(record, "gh", "pr", "create") or _ran(record, "glab", "mr", "create")


def _ran(record: Stored, program: str, *words: str) -> bool:
    if record.kind != kinds.RUN or words[-1] not in record.text or record.outcome != 0:
        return False
    return any(step[0] == program and set(words) <= set(step[1:5]) for step in steps(record.text))
