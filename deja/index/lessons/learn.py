"""Draw a project's lessons from its latest conversations. The work is bounded, however long its history."""

from __future__ import annotations

from deja.index import reader
from deja.index.lessons.instructions import instructions
from deja.index.lessons.slips import slips
from deja.index.lessons.stumbles import AHEAD, stumbles
from deja.index.lessons.table import Lesson
from deja.records import kinds
from deja.shell.outcomes import worked
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope

CONVERSATIONS = 120
RECORDS = 600  # prompts and commands: the latest of each conversation
HALF_LIFE = 30 * 86400  # counted back from the project's newest activity, so that time away costs nothing


def learn(scope: Scope, project: int) -> tuple[int, list[Lesson]]:
    """When a project was last worked on, and its lessons."""
    talks = reader.latest_conversations(scope, project, CONVERSATIONS)
    spans = [ids.record_range(talk.id) for talk in talks]
    records = [record for span in spans for record in history.prompts_and_runs(scope, span, project, RECORDS)]
    newest = max((record.time for record in records), default=0)
    runs = sorted((record for record in records if record.kind == kinds.RUN), key=lambda run: run.time)
    noise = {line.strip() for run in runs if run.detail and worked(run) for line in run.detail.split("\n")}

    def weight(time: int) -> float:
        return float(0.5 ** ((newest - time) / HALF_LIFE))

    def ahead(run: Stored) -> list[Stored]:
        rest = (run.id + 1, ids.record_range(run.conversation, run.turn, run.turn)[1])
        return history.earliest(scope, rest, (kinds.AGENT, *kinds.CALLS), AHEAD)

    prompts = [record for record in records if record.kind == kinds.USER and not record.void]
    found = stumbles(runs, ahead, noise)
    return newest, [
        *slips(found, runs, weight),
        *instructions(prompts, weight),
    ]
