"""Which of the agent's remarks explain an error: those that speak of it, and those that stand next to its remedy."""

from __future__ import annotations

from deja.index import units
from deja.recall.fix.episodes import Episode
from deja.recall.steps.remarks import Remark
from deja.records import kinds
from deja.shell.signatures import ENOUGH, weight
from deja.text.terms import subject, terms

NAMED, MOST = 1.35, 0.6  # the weight of an error's terms that name it, and their share if none is rare
ALL_OF_IT = 3.0
CARRIED = 0.6  # of a remark's bearing on the error, to the next one in its message
LONG = 1200  # characters that halve a remark's value
ASIDE = 0.1  # the bearing below which a remark, among many, may be about other work
LEAST, RUNNER_UP = 0.5, 0.5  # the value that is worth quoting, and its share of the best
MANY = 8  # remarks, among which a term can be seen to be everywhere
ADJACENT = 4  # positions in a turn. Further on, the agent has read or searched in between.
_BY_FLAG = ((units.CAUSE, 0.35), (units.CLOSING, 0.3), (units.CHANGE, 0.2), (units.CODE, 0.15))


def error_terms(error: str) -> dict[str, float]:
    """With their weights. A path counts by its last part, since its folders are those of every other path."""
    words = [word for word in error.split() if "://" not in word]
    words = [word.rstrip("/").rpartition("/")[2] if word.count("/") > 1 else word for word in words]
    return {term: weight(term) for term in terms(" ".join(words)) if not term.isdigit() and weight(term)}


def bearing(error: dict[str, float], said: set[str]) -> float:
    return sum(error[term] for term in said.intersection(error))


def names(error: dict[str, float], said: set[str]) -> bool:
    """Whether some terms speak of an error. A few of its ordinary words may come together by chance."""
    shared = bearing(error, said)
    rare = any(error[term] >= 1 for term in said.intersection(error))
    return shared >= (NAMED if rare else max(ENOUGH - 0.01, MOST * sum(error.values())))


def appraise(story: Episode, line: str) -> None:
    """Give each remark its value as a part of the explanation."""
    error, remedy, leading = error_terms(line), _remedy_terms(story), _leading(story)
    first = story.work[0] if story.work and story.trouble.kind == kinds.RUN else None
    story.is_named = any(_stands(one) and names(error, one.terms) for one in story.remarks)
    for term in error if len(story.remarks) > MANY else ():
        error[term] /= 1 + 2 * sum(term in remark.terms for remark in story.remarks) / len(story.remarks)
    carried, message = 0.0, None
    for remark in story.remarks:
        own = min(1.0, bearing(error, remark.terms) / ALL_OF_IT)
        carried = max(own, CARRIED * carried * (remark.record is message))
        message, shared = remark.record, len(remedy & remark.terms)
        placed = 0.4 * (message is first) + 0.3 * (message.id in leading)
        placed += 0.4 * bool(remark.flags & units.CLOSING and not (remark.start or story.edits))  # an answer leads
        value = 1.2 * carried + 0.1 * min(4, shared) + placed + 0.3 / (1 + remark.start / 200)
        value += sum(worth for flag, worth in _BY_FLAG if remark.flags & flag)
        value /= (1 + len(remark.text) / LONG) * (1 + 0.5 * (remark.text.count(" | ") > 3))  # a table reads badly
        if len(story.remarks) > MANY and carried < ASIDE:
            value *= 0.8 if remark.flags & units.CLOSING else 0.6
        if not story.edits and message.turn > story.trouble.turn and carried < ASIDE:
            value *= 0.5  # the talk has moved on
        if remark.flags & units.EMPTY and message.id in leading and (own or shared) and "?" not in remark.text:
            remark.flags &= ~units.EMPTY  # "Let me pin `urllib3`:" may be all that is said of a fix
            value *= 0.7
        remark.value = value if _stands(remark) and len(remark.terms) > 2 else 0
    least = max(LEAST, RUNNER_UP * max((remark.value for remark in story.remarks), default=0))
    for remark in story.remarks:
        remark.value *= remark.value >= least


def _stands(remark: Remark) -> bool:
    return units.is_quotable(remark.flags)


def _remedy_terms(story: Episode) -> set[str]:
    texts = [f"{edit.target.rpartition('/')[2]} {edit.text} {edit.detail}" for edit in story.edits]
    texts += [command.text[:200] for command in story.commands]
    if story.proof and story.trouble.kind == kinds.RUN:
        texts += set(story.proof.text[:600].split()) ^ set(story.trouble.text[:600].split())
    return subject(" ".join(texts))


def _leading(story: Episode) -> set[int]:
    """The messages with which the agent announced a step of the remedy."""
    acts = story.edits[:3] + story.commands[:2] or story.work[-1:]
    return {
        said.id
        for said, step in zip(story.work, story.work[1:], strict=False)
        if said.kind == kinds.AGENT and step in acts and step.id - said.id <= ADJACENT
    }
