"""The invocations that worked in a project, found by their words or by the purpose stated around them."""

from __future__ import annotations

import math

from deja.evidence.entry import CHAIN, PURPOSE, Entry, Line, cite
from deja.recall.how.purposes import Candidate, candidates
from deja.recall.matching.plan import Plan
from deja.recall.steps.files import Checkouts
from deja.recall.steps.runs import Invocation, Key, Runs
from deja.records import kinds
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope

TERMS = 8
CANDIDATES = 24
COVERAGE = 0.4  # of the query's weight
RUNNER_UP = 0.6  # of the best score
HABIT = 0.05  # what each doubling of its successes adds to the weight of a command's own words
FAILED_SINCE = 0.9
SPELLED_OUT = 1.5  # for a command that begins with the query


def entry(scope: Scope, invocation: Invocation) -> Entry:
    run = invocation.last
    lines = [invocation.line(), Line(PURPOSE, invocation.purpose, 160), Line(CHAIN, invocation.chain)]
    citation = cite(scope.conversation(run.conversation), run.turn, run.time, invocation.record())
    return Entry(citation, [line for line in lines if line.text])


def ways(scope: Scope, what: str, limit: int = 10) -> list[Invocation]:
    """Best first. With no words to go by, the project's most used."""
    if scope.project is None or scope.excluded:
        return []
    if not what.strip():
        return working_commands(scope)[:limit]
    plan = Plan(scope, what, [scope.project], scope.now, TERMS)
    runs = Runs(Checkouts(scope, scope.project))
    met = candidates(scope, plan, runs)
    wanted = sorted(met, key=lambda key: (-round(max(met[key].shares), 2), -len(met[key].shares), len(key[1])))
    wanted = [key for key in wanted if max(met[key].shares) >= COVERAGE][: max(CANDIDATES, limit)]
    found = _counted(scope, runs, wanted)
    for invocation in found:
        invocation.score = _score(plan, invocation, met[invocation.directory, invocation.command])
        invocation.score *= SPELLED_OUT if f"{invocation.command} ".startswith(f"{what.strip()} ") else 1
    found.sort(key=lambda invocation: (-round(invocation.score, 2), -invocation.last.time))
    return [invocation for invocation in found if invocation.score >= max(COVERAGE, RUNNER_UP * found[0].score)][:limit]


def working_commands(scope: Scope, conversations: int = 30) -> list[Invocation]:
    """What worked in the project's latest conversations: first what most of them used."""
    if scope.project is None or scope.excluded:
        return []
    found = Runs(Checkouts(scope, scope.project)).gather(recent_runs(scope, conversations)).values()
    return sorted(found, key=lambda one: (-len(one.conversations), -one.successes, -one.last.time))


def recent_runs(scope: Scope, conversations: int) -> list[Stored]:
    spans = [ids.record_range(one.id) for one in history.begun_in(scope, scope.project or 0, conversations)]
    found = [run for span in spans for run in history.latest(scope, span, (kinds.RUN,), 200, scope.project)[::-1]]
    return [run for run in found if not scope.seen.holds(run.conversation, run.turn)]


def _score(plan: Plan, invocation: Invocation, candidate: Candidate) -> float:
    """A command that is run all the time was once beside any word, so its setting counts as far as it is typical."""
    share = max(candidate.shares)
    own = min(share, plan.weight(candidate.mask) / plan.total)
    typical = min(1.0, 2 * sum(other >= 0.8 * share for other in candidate.shares) / invocation.successes)
    habit = 1 + HABIT * math.log2(invocation.successes * len(invocation.conversations))
    return (own * habit + (share - own) * math.sqrt(typical)) * (FAILED_SINCE if invocation.failed_since else 1)


def _counted(scope: Scope, runs: Runs, keys: list[Key]) -> list[Invocation]:
    """Invocations with their whole history, in one pass over the project's commands."""
    if not keys:
        return []
    # A command may have been typed over several lines, but its longest word was not.
    needles = list({max(command.rpartition("; ")[2].split() or [""], key=len) for _, command in keys})
    found = runs.gather(history.runs_holding(scope, scope.project or 0, needles))
    return [found[key] for key in keys if key in found]
