"""Whether and how a failure went away, judged from the commands that follow it."""

from __future__ import annotations

from deja import kinds
from deja.text.commands import same_job, working_steps
from deja.text.signatures import error_lines, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    class Step(Protocol):
        kind: str
        text: str
        detail: str
        outcome: int | None


REACH = 80  # records within which a success still belongs to the failure


def failed(step: Step) -> bool:
    """A pipe hides the exit code, so a command with an error excerpt has failed whatever its code says."""
    return step.kind == kinds.RUN and bool(step.outcome or step.detail)


def worked(step: Step) -> bool:
    return step.kind == kinds.RUN and step.outcome == 0 and not step.detail


def same_error(first: str, second: str) -> bool:
    """Whether two outputs share their main error."""
    ours = [words for words in map(signature, error_lines(first)) if len(words) > 2][:2]
    return bool(ours) and any(signature(line) in ours for line in error_lines(second))


def resolution(steps: Sequence[Step], start: int) -> tuple[int, int | None]:
    """For the failure at `start`: where its error came for the last time, and where the same job then worked."""
    job = working_steps(steps[start].text)
    last = start
    for i in range(start + 1, min(len(steps), start + REACH)):
        step = steps[i]
        if failed(step) and same_error(steps[start].detail, step.detail):
            last = i
        elif worked(step) and same_job(job, working_steps(step.text)):
            return last, i
    return last, None
