"""The invocations that worked in a project, found by their words or by the purpose stated around them."""

from __future__ import annotations

import math

from deja import kinds
from deja.recall import block
from deja.recall.plan import Plan
from deja.recall.resolution import worked
from deja.recall.scope import Scope
from deja.store import ids
from deja.store.reader import Store, Stored
from deja.text.safe import clipped, quoted
from deja.text.terms import terms
from deja.work.files import Checkouts
from deja.work.remarks import steps
from deja.work.runs import Invocation, Key, Runs

TERMS = 8
POSTINGS = 400  # of each term, the newest
TURNS = 60
CANDIDATES = 24
# How much of a word's weight a command earns, by where the word is.
IN_PURPOSE, IN_REMARK, IN_PROMPT = 0.9, 0.6, 0.55
COVERAGE = 0.4  # of the query's weight
RUNNER_UP = 0.6  # of the best score
HABIT = 0.06  # what each doubling of its successes adds to a command's score
NEARBY = 400  # characters of a message that count as being about the command beside it

_NEWEST = "SELECT rowid FROM postings WHERE postings MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?"
_IN_PROJECT = f"kind = '{kinds.RUN}' AND place IN (SELECT id FROM places WHERE project = ?)"


def how_entries(store: Store, scope: Scope, what: str) -> list[list[str]]:
    return [entry(store, invocation) for invocation in ways(store, scope, what)]


def entry(store: Store, invocation: Invocation) -> list[str]:
    run = invocation.last
    heading = block.heading(store.conversation(run.conversation), run.turn, run.time, invocation.record())
    purpose = [f"for: {clipped(quoted(invocation.purpose), 160)}"] if invocation.purpose else []
    return [heading, invocation.line(), *purpose]


def ways(store: Store, scope: Scope, what: str, limit: int = 10) -> list[Invocation]:
    """Best first. With no words to go by, the project's most used."""
    if scope.project is None or scope.excluded:
        return []
    if not what.strip():
        return working_commands(store, scope)[:limit]
    plan = Plan(store, what, [scope.project], scope.now, TERMS)
    runs = Runs(Checkouts(store, scope.project))
    scores: dict[Key, float] = {}
    for conversation, turn in _turns(store, plan, scope):
        for run, earned in _commands(plan, steps(store, *ids.record_range(conversation, turn, turn))):
            for key in runs.keys(run):
                score = earned(f"{key[0]} {key[1]}") / plan.total
                scores[key] = max(score, scores.get(key, 0))
    wanted = sorted((key for key in scores if scores[key] >= COVERAGE), key=lambda key: (-scores[key], len(key[1])))
    found = _counted(store, scope, runs, wanted[: max(CANDIDATES, limit)])
    for invocation in found:
        habit = 1 + HABIT * math.log2(invocation.successes * len(invocation.conversations))
        invocation.score = (
            scores[invocation.directory, invocation.command] * habit * (1 - 0.1 * invocation.failed_since)
        )
    found.sort(key=lambda invocation: (-round(invocation.score, 2), -invocation.last.time))
    return [invocation for invocation in found if invocation.score >= RUNNER_UP * found[0].score][:limit]


def working_commands(store: Store, scope: Scope, conversations: int = 30) -> list[Invocation]:
    """What worked in the project's latest conversations: first what most of them used."""
    if scope.project is None or scope.excluded:
        return []
    found = Runs(Checkouts(store, scope.project)).gather(recent_runs(store, scope, conversations)).values()
    return sorted(found, key=lambda one: (-len(one.conversations), -one.successes, -one.last.time))


def recent_runs(store: Store, scope: Scope, conversations: int) -> list[Stored]:
    latest = store.conversations("places.project = ? ORDER BY ended DESC LIMIT ?", scope.project, conversations)
    where = f"r.id BETWEEN ? AND ? AND {_IN_PROJECT} ORDER BY r.id DESC LIMIT 200"
    found = [run for one in latest for run in store.records(where, *ids.record_range(one.id), scope.project)]
    return [run for run in found if not scope.hides(run.conversation, run.turn)]


def _turns(store: Store, plan: Plan, scope: Scope) -> list[tuple[int, int]]:
    """The turns that ran something and hold most of the query."""
    masks: dict[int, int] = {}
    span = ids.project_range(scope.project or 0)
    queries = [(f'"{term.text}"', 1 << i) for i, term in enumerate(plan.terms)]
    queries += [(f"{queries[0][0]} AND {query}", 1 | bit) for query, bit in queries[1:3]]
    for query, mask in queries:
        for (passage,) in store.rows(_NEWEST, query, *span, POSTINGS):
            masks[passage >> 8] = masks.get(passage >> 8, 0) | mask
    found = []
    for key in sorted(masks, key=lambda key: (-plan.weight(masks[key]), -key)):
        _, conversation, turn = ids.locate_passage(key << 8)
        has_runs = "SELECT 1 FROM records WHERE id BETWEEN ? AND ? AND kind = 'run' AND outcome = 0 LIMIT 1"
        if not scope.hides(conversation, turn) and store.value(has_runs, *ids.record_range(conversation, turn, turn)):
            found.append((conversation, turn))
            if len(found) == TURNS:
                break
    return found


class _Setting:
    """The query's words around one command."""

    def __init__(self, plan: Plan, purpose: str, remarks: str, prompt: int) -> None:
        self.plan = plan
        self.layers = ((IN_PURPOSE, _mask(plan, purpose)), (IN_REMARK, _mask(plan, remarks)), (IN_PROMPT, prompt))

    def __call__(self, command: str) -> float:
        """The weight that a command earns here."""
        seen = _mask(self.plan, command)
        earned = self.plan.weight(seen)
        for share, mask in self.layers:
            earned += share * self.plan.weight(mask & ~seen)
            seen |= mask
        return earned


def _commands(plan: Plan, turn: list[Stored]) -> list[tuple[Stored, _Setting]]:
    """The commands that worked in a turn. The prompt speaks for them only if they are few."""
    places = [i for i, step in enumerate(turn) if worked(step)]
    prompt = _mask(plan, turn[0].text[:NEARBY]) if places and turn[0].kind in kinds.OPENS_TURN else 0
    found = []
    for i in places:
        before = [step.text[-NEARBY:] for step in turn[max(0, i - 1) : i] if step.kind == kinds.AGENT]
        after = [step.text[:NEARBY] for step in turn[i + 1 : i + 2] if step.kind == kinds.AGENT]
        found.append((turn[i], _Setting(plan, turn[i].target, " ".join(before + after), prompt * (len(places) < 7))))
    return found


def _mask(plan: Plan, text: str) -> int:
    return plan.mask(f" {' '.join(terms(text))} ")


def _counted(store: Store, scope: Scope, runs: Runs, keys: list[Key]) -> list[Invocation]:
    """Invocations with their whole history, in one pass over the project's commands."""
    if not keys:
        return []
    # A command may have been typed over several lines, but its longest word was not.
    needles = list({max(command.rpartition("; ")[2].split() or [""], key=len) for _, command in keys})
    where = f"{_IN_PROJECT} AND ({' OR '.join(['instr(text, ?)'] * len(needles))})"
    found = runs.gather(store.records(where, scope.project, *needles))
    return [found[key] for key in keys if key in found]
