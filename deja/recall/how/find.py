"""The invocations that worked in a project, found by their words or by the purpose stated around them."""

from __future__ import annotations

import math

from deja.evidence.entry import CHAIN, PURPOSE, Entry, Line, cite
from deja.index import reader
from deja.recall.how.purposes import Candidate, candidates, passages_for
from deja.recall.how.suggestions import suggestions
from deja.recall.matching.plan import Plan
from deja.recall.steps.files import Checkouts
from deja.recall.steps.runs import Invocation, Key, Runs, job_of
from deja.records import kinds
from deja.store import activity, history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope

TERMS = 8
CANDIDATES = 30
COUNTED, COUNTED_RUNS = 150, 800  # the latest conversations, and the most of their commands, in which uses are counted
COVERAGE = 0.4  # of the query's weight
LEAST, SUGGESTED = 0.35, 0.42  # the score of a command that is listed, and of a suggestion
SURE = 0.95  # the score of a command beside which no suggestion is needed
RUNNER_UP = 0.65  # of the best score
HABIT = 0.05  # what each doubling of its uses adds to the weight of a command's own words
RETRY = 0.1  # of a use, for each further run within a conversation
EXTRA, MOST_EXTRA = 0.012, 20  # what each term costs that was not asked for, so that the plainest command leads
FAILED_SINCE = 0.9
ELSEWHERE = 0.7  # for a command that ran outside the project's checkouts
SPELLED_OUT = 1.5  # for a command that begins with the query
VARIANTS = 2  # of one job that are listed, unless the query names it


class Ways:
    """The commands that worked for a task, best first, and those that the agent only told the user to run."""

    def __init__(self, scope: Scope, worked: list[Invocation], suggested: list[tuple[float, Entry]]) -> None:
        self._scope, self.worked, self._suggested = scope, worked, suggested
        self.suggested = [one for _, one in suggested]

    def entries(self) -> list[Entry]:
        scored = [(one.score, entry(self._scope, one)) for one in self.worked] + self._suggested
        return [one for _, one in sorted(scored, key=lambda pair: -round(pair[0], 2))]


def entry(scope: Scope, invocation: Invocation) -> Entry:
    run = invocation.last
    lines = [invocation.line(), Line(PURPOSE, invocation.purpose, 160), Line(CHAIN, invocation.chain)]
    citation = cite(scope.conversation(run.conversation), run.turn, run.time, invocation.record())
    return Entry(citation, [line for line in lines if line.text])


def ways(scope: Scope, what: str, limit: int = 10) -> list[Invocation]:
    return find_ways(scope, what, limit).worked


def find_ways(scope: Scope, what: str, limit: int = 10) -> Ways:
    """With no words to go by, the project's most used."""
    if scope.project is None or scope.excluded:
        return Ways(scope, [], [])
    if not what.strip():
        return Ways(scope, _distinct(working_commands(scope), 1)[:limit], [])
    plan = Plan(scope, what, [scope.project], scope.now, TERMS)
    runs, masks = Runs(Checkouts(scope, scope.project)), passages_for(scope, plan)
    met = candidates(scope, plan, runs, masks)
    wanted = sorted(met, key=lambda key: (-round(max(met[key].shares), 2), -len(met[key].shares), len(key[1])))
    wanted = [key for key in wanted if max(met[key].shares) >= COVERAGE][: max(CANDIDATES, limit)]
    found = _counted(scope, runs, {key: met[key] for key in wanted})
    for invocation in found:
        invocation.score = _score(invocation, met[invocation.directory, invocation.command])
        invocation.score *= SPELLED_OUT if f"{invocation.command} ".startswith(f"{what.strip()} ") else 1
    found.sort(key=lambda invocation: (-round(invocation.score, 2), -invocation.last.time))
    best = found[0].score if found else 0
    told = suggestions(scope, plan, masks, [one.command for one in found], max(SUGGESTED, best)) if best < SURE else []
    least = max(LEAST, RUNNER_UP * max([best, *(score for score, _ in told)]))
    named = bool(found) and what.split()[0] == job_of(found[0].command)[0]
    found = _distinct([one for one in found if one.score >= least], limit if named else VARIANTS)
    return Ways(scope, found[:limit], told[:limit])


def working_commands(scope: Scope, conversations: int = 30) -> list[Invocation]:
    """What worked in the project's latest conversations: first what most of them used."""
    if scope.project is None or scope.excluded:
        return []
    found = Runs(Checkouts(scope, scope.project)).gather(recent_runs(scope, conversations)).values()
    return sorted(found, key=lambda one: (-len(one.conversations), -one.successes, -one.last.time))


def recent_runs(scope: Scope, conversations: int) -> list[Stored]:
    """Subagents are left out, since a dozen of them may repeat one slip within a minute."""
    spans = [ids.record_range(one.id) for one in reader.latest_conversations(scope, scope.project or 0, conversations)]
    found = [run for span in spans for run in history.latest(scope, span, (kinds.RUN,), 80, scope.project)[::-1]]
    return [run for run in found if not scope.seen.holds(run.conversation, run.turn)]


def _score(invocation: Invocation, candidate: Candidate) -> float:
    """A command that is run all the time was once beside any word, so its setting counts as far as it is typical."""
    share = max(candidate.shares)
    own = min(share, candidate.own)
    typical = min(1.0, 2 * sum(other >= 0.8 * share for other in candidate.shares) / invocation.successes)
    uses = len(invocation.conversations) + RETRY * (invocation.successes - len(invocation.conversations))
    score = own * (1 + HABIT * math.log2(uses * len(invocation.conversations))) + (share - own) * math.sqrt(typical)
    score *= 1 - EXTRA * min(candidate.extra, MOST_EXTRA)
    score *= ELSEWHERE if invocation.is_elsewhere else 1
    return score * (FAILED_SINCE if invocation.failed_since else 1)


def _distinct(found: list[Invocation], variants: int) -> list[Invocation]:
    """Without a command's repeats in other checkouts, and with only the first few variants of each job."""
    jobs: dict[tuple[str, ...], list[str]] = {}
    kept = []
    for one in found:
        listed = jobs.setdefault(job_of(one.command), [])
        if len(listed) < variants and not (one.command in listed and one.is_elsewhere):
            listed.append(one.command)
            kept.append(one)
    return kept


def _counted(scope: Scope, runs: Runs, met: dict[Key, Candidate]) -> list[Invocation]:
    """Invocations with their uses: those that were met, and those in the project's latest conversations."""
    # A command may have been typed over several lines, but its longest word was not.
    needles = list({max(command.rpartition("; ")[2].split() or [""], key=len) for _, command in met})
    seen = {run.id: run for candidate in met.values() for run in candidate.runs}
    project, left = scope.project or 0, COUNTED_RUNS
    for conversation in history.begun_in(scope, project, COUNTED) if met else ():
        uses = activity.holding(scope, ids.record_range(conversation.id), project, kinds.RUN, needles, min(left, 150))
        seen |= {run.id: run for run in uses}
        if (left := left - len(uses)) <= 0:
            break
    found = runs.gather(list(seen.values()))
    return [found[key] for key in met if key in found]
