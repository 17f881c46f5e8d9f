"""Whether and how a failure went away, judged from the commands that follow it."""

from __future__ import annotations

from deja.records import kinds
from deja.shell.commands import hides_status, same_job, working_steps
from deja.shell.faults import ends_green, error_lines, names_test
from deja.shell.likeness import ONE_ERROR, Comparison
from deja.shell.signatures import signature, telling
from deja.text.memo import remembered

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
    """A pipe hides the exit code, so there the output decides. Elsewhere errors in the output of a success are logs."""
    if step.kind != kinds.RUN or step.outcome or not step.detail:
        return step.kind == kinds.RUN and bool(step.outcome)
    return (step.outcome is None or hides_status(step.text)) and not ends_green(step.detail)


def worked(step: Step) -> bool:
    return step.kind == kinds.RUN and step.outcome == 0 and not failed(step)


def same_error(first: str, second: str) -> bool:
    """Whether the main error of one output, its first or its last, is in another."""
    return any(states(second, words) for words in _main_errors(first))


def unchanged(first: str, second: str) -> bool:
    """Whether all of one output's main errors are in another. If one has gone, what was tried did some good."""
    main = _main_errors(first)
    return bool(main) and all(states(second, words) for words in main)


def states(output: str, words: list[str]) -> bool:
    """Whether an output has the error with some signature."""
    return any(
        words == theirs or (len(set(words) & set(theirs)) > 1 and Comparison(words, theirs).likeness >= ONE_ERROR)
        for theirs in _stated(output).values()
    )


def resolution(steps: Sequence[Step], start: int) -> tuple[int, int | None]:
    """For the failure at `start`: where its error came for the last time, and where the same job then worked."""
    job = working_steps(steps[start].text)
    last = start
    for i in range(start + 1, min(len(steps), start + REACH)):
        step = steps[i]
        if failed(step):
            last = i if unchanged(steps[start].detail, step.detail) else last
        elif step.kind == kinds.RUN and step.outcome == 0 and same_job(job, working_steps(step.text)):
            return last, i
    return last, None


def _main_errors(output: str) -> list[list[str]]:
    """One test fails for many reasons, so its name counts only where no reason is given."""
    stated = _stated(output)
    specific = {line: words for line, words in stated.items() if telling(words)}
    main = [words for line, words in specific.items() if not names_test(line)] or list(specific.values())
    main = main or [words for words in stated.values() if len(words) > 2]
    return main[:1] + main[1:][-1:]


@remembered(1000)  # each output is compared with many of its neighbours
def _stated(output: str) -> dict[str, list[str]]:
    lines = error_lines(output)
    return {line: signature(line) for line in lines[:8] + lines[8:][-8:]}
