"""`deja bench recall`: does search find the right conversation, and does the block carry the answer or stay away?"""

from __future__ import annotations

from dataclasses import dataclass

from deja.bench.history import Case, History
from deja.bench.sandbox import sandbox
from deja.reports.measures import percent

DEPTH = 10  # conversations asked of a search; one that ranks lower counts as not found


@dataclass(frozen=True)
class Miss:
    kind: str
    project: str
    prompt: str
    wanted: list[str]  # nothing, if silence was
    block: str


@dataclass(frozen=True)
class Report:
    """Rates are percentages."""

    seed: int
    conversations: int
    answerable: int
    unanswerable: int
    hit_at_1: float
    hit_at_3: float
    hit_at_5: float
    mrr: float
    answered: float
    silent: float
    kinds: dict[str, dict[str, int]]  # for each kind of prompt: how many blocks were `right`, `of` how many
    misses: list[Miss]


def measure(seed: int) -> Report:
    with sandbox(seed) as box:
        history = History(box, seed)
        box.index()
        with box.store() as store:
            blocks = [box.block(store, case.project, case.prompt) for case in history.cases]
            ranks = [_rank(case, box.search(store, case.prompt, DEPTH)) for case in history.cases if case.facts]
    answered: list[bool] = []
    silent: list[bool] = []
    kinds: dict[str, dict[str, int]] = {}
    misses = []
    for case, block in sorted(zip(history.cases, blocks, strict=True), key=lambda p: (not p[0].facts, p[0].kind)):
        right = case.answered_by(block) if case.facts else not block
        (answered if case.facts else silent).append(right)
        tally = kinds.setdefault(case.kind, {"right": 0, "of": 0})
        tally["right"] += right
        tally["of"] += 1
        if not right:
            misses.append(Miss(case.kind, case.project, case.prompt, case.facts, block))
    return Report(
        seed=seed,
        conversations=len(history.conversations),
        answerable=len(answered),
        unanswerable=len(silent),
        hit_at_1=percent([rank <= 1 for rank in ranks]),
        hit_at_3=percent([rank <= 3 for rank in ranks]),
        hit_at_5=percent([rank <= 5 for rank in ranks]),
        mrr=round(sum(1 / rank for rank in ranks) / len(ranks), 3),
        answered=percent(answered),
        silent=percent(silent),
        kinds=kinds,
        misses=misses,
    )


def _rank(case: Case, sessions: list[str]) -> float:
    return sessions.index(case.session) + 1 if case.session in sessions else float("inf")
