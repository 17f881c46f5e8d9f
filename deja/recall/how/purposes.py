"""Find the commands around which some words were used: in their stated purpose, beside them, or in the prompt."""

from __future__ import annotations

from deja.index import reader, units
from deja.index.reader import Masks
from deja.recall.matching.plan import Plan
from deja.recall.steps.remarks import turn_steps
from deja.recall.steps.runs import Key, Runs, rewrites
from deja.records import kinds
from deja.shell.outcomes import worked
from deja.store import history, ids
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.terms import terms

POSTINGS = 400  # of each term, the newest
TURNS = 40
STEPS, ALL_STEPS = 500, 2500  # of one turn, and of them all
# How much of a word's weight a command earns, by where the word is.
IN_PURPOSE, IN_FOLDER, IN_FILE, IN_REMARK, IN_PROMPT, IN_TURN_BEFORE = 0.9, 0.8, 0.65, 0.65, 0.6, 0.55
REJECTED = 0.5  # what is left of a command's score if the user rejected that turn's work
NEARBY = 300  # characters of a message that count as being about the command beside it
FEW = 6  # commands in a turn, for its prompt to speak for each


class Candidate:
    def __init__(self, plan: Plan, key: Key) -> None:
        words = key[1].split()
        paths = [word for word in words[1:] if "/" in word and word[0] != "-" and "=" not in word]
        files = [word for word in words[1:] if word.rpartition(".")[2].isalpha() and "." in word.lstrip(".")]
        named = [word for word in words if word not in paths and word not in files]
        # The name of a file says what a command was run on, not what for. To a formatter, all files are alike.
        self.layers = [(1.0, _mask(plan, " ".join(named)))]
        self.layers += [(IN_FOLDER, _mask(plan, " ".join([key[0], *set(paths).difference(files)])))]
        self.layers += [] if rewrites(words) else [(IN_FILE, _mask(plan, " ".join(files)))]
        self.own = _earned(plan, self.layers) / plan.total
        self.extra = sum(term not in plan.all for term in set(terms(key[1])))  # terms that were not asked for
        self.shares: list[float] = []  # of the query's weight, for each run that was looked at
        self.runs: list[Stored] = []


def candidates(scope: Scope, plan: Plan, runs: Runs, masks: Masks) -> dict[Key, Candidate]:
    found: dict[Key, Candidate] = {}
    left = ALL_STEPS
    for conversation, number in _turns(scope, plan, masks):
        turn = turn_steps(scope, conversation, number, min(STEPS, left))
        places = [i for i, step in enumerate(turn) if worked(step) and runs.keys(step)]
        asked = _asked(scope, plan, turn[0]) if 0 < len(places) <= FEW else []
        trust = REJECTED if places and _was_rejected(scope, turn[0]) else 1.0
        for i in places:
            beside = [step.text[-NEARBY:] for step in turn[max(0, i - 1) : i] if step.kind == kinds.AGENT]
            beside += [step.text[:NEARBY] for step in turn[i + 1 : i + 2] if step.kind == kinds.AGENT]
            layers = [(IN_PURPOSE, _mask(plan, turn[i].target)), (IN_REMARK, _mask(plan, " ".join(beside))), *asked]
            for key in runs.keys(turn[i]):
                candidate = found.get(key) or found.setdefault(key, Candidate(plan, key))
                candidate.shares.append(trust * _earned(plan, candidate.layers + layers) / plan.total)
                candidate.runs.append(turn[i])
        if (left := left - len(turn)) <= 0:
            break
    return found


def passages_for(scope: Scope, plan: Plan) -> Masks:
    """The newest passages with each of the query's terms, and with its heaviest ones together."""
    probes = [([term.text], 1 << i, POSTINGS) for i, term in enumerate(plan.terms)]
    probes += [(probes[0][0] + words, 1 | bit, POSTINGS) for words, bit, _ in probes[1:3]]
    return reader.masks(scope, probes, plan.projects, newest=True)


def _turns(scope: Scope, plan: Plan, passages: Masks) -> list[tuple[int, int]]:
    """The turns that ran something and hold most of the query, or follow one that does."""
    masks: dict[int, int] = {}
    for passage, mask in passages.items():
        masks[ids.turn_key(passage)] = masks.get(ids.turn_key(passage), 0) | mask
    worth = {key + 1: IN_TURN_BEFORE * plan.weight(mask) for key, mask in masks.items()}
    for key, mask in masks.items():
        worth[key] = _earned(plan, [(1.0, mask), (IN_TURN_BEFORE, masks.get(key - 1, 0))])
    found = []
    for key in sorted(worth, key=lambda key: (-worth[key], -key))[: 20 * TURNS]:
        _, conversation, turn = ids.locate_turn(key)
        span = ids.record_range(conversation, turn, turn)
        if not scope.seen.holds(conversation, turn) and history.has(scope, span, kinds.RUN, working=True):
            found.append((conversation, turn))
            if len(found) == TURNS:
                break
    return found


def _asked(scope: Scope, plan: Plan, opening: Stored) -> list[tuple[float, int]]:
    """A terse prompt such as "do what CI does" leans on the turn before."""
    found = [(IN_PROMPT, _mask(plan, opening.text[:NEARBY]))]
    if len(opening.text) < NEARBY // 4 and opening.turn > 1:
        before = turn_steps(scope, opening.conversation, opening.turn - 1, 3 * FEW)
        said = [step.text[:NEARBY] for step in before if step.kind in (kinds.USER, kinds.AGENT)]
        if sum(map(worked, before)) <= FEW // 2:
            found.append((IN_TURN_BEFORE, _mask(plan, " ".join(said[:1] + said[1:][-2:]))))
    return found


def _was_rejected(scope: Scope, opening: Stored) -> bool:
    """By `deja reject`, or by the user's next message."""
    if opening.turn in scope.rejected.get(opening.conversation, ()):
        return True
    span = ids.passage_range(opening.project, opening.conversation, opening.turn, opening.turn)
    both = units.CLOSING | units.DISPROVED
    return any(flags & both == both for passage in reader.gist(scope, span, -1) for flags in passage.flags)


def _earned(plan: Plan, layers: list[tuple[float, int]]) -> float:
    """Each term counts once, in the best layer that has it."""
    earned, seen = 0.0, 0
    for share, mask in sorted(layers, reverse=True):
        earned += share * plan.weight(mask & ~seen)
        seen |= mask
    return earned


def _mask(plan: Plan, text: str) -> int:
    return plan.mask(f" {' '.join(terms(text))} ")
