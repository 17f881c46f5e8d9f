"""`deja bench context`: what it costs, in tokens, to bring an earlier fact to the task that needs it."""

from __future__ import annotations

import random
import re
from collections.abc import Callable
from dataclasses import dataclass

from deja.bench.history import Case, History
from deja.bench.sandbox import sandbox
from deja.reports.measures import BYTES_PER_TOKEN, estimate_text, percentile

CHAINS = 30
CONTROLS = 5
REPLAYED = 3  # conversations
GREP_WORDS = 3


@dataclass(frozen=True)
class Arm:
    median_tokens: float
    p10_tokens: float
    p90_tokens: float
    coverage: float  # the percentage of all the chains' facts that were supplied
    median_tokens_when_covered: float | None  # over chains that got all their facts: silence is cheap but no use
    control_tokens: int  # on all the controls together
    uncovered: list[str]  # the tasks that lacked a fact


@dataclass(frozen=True)
class Report:
    seed: int
    chains: int
    controls: int
    arms: dict[str, Arm]
    token_estimate: str = f"bytes / {BYTES_PER_TOKEN}"


def measure(seed: int) -> Report:
    rng = random.Random(seed)
    with sandbox(seed) as box:
        history = History(box, seed)
        chains = rng.sample([case for case in history.cases if case.kind == "task"], CHAINS)
        controls = rng.sample([case for case in history.cases if case.kind == "new-task"], CONTROLS)
        box.index()
        with box.store() as store:
            suppliers: dict[str, Callable[[Case], str]] = {
                "deja": lambda case: box.block(store, case.project, case.prompt),
                "replay": lambda case: replay(history, box.search(store, case.prompt, REPLAYED, case.project)),
                "grep": lambda case: grep(history, case),
                "nothing": lambda case: "",
            }
            arms = {name: score(supply, chains, controls) for name, supply in suppliers.items()}
    return Report(seed, len(chains), len(controls), arms)


def replay(history: History, sessions: list[str]) -> str:
    return "\n".join(message for session in sessions for message in history.conversations[session].messages)


def grep(history: History, case: Case) -> str:
    """The project's messages that hold any of the prompt's rarest words, of those that occur at all."""
    own = [conversation for conversation in history.conversations.values() if conversation.project == case.project]
    messages = [message for conversation in own for message in conversation.messages]
    words = dict.fromkeys(re.findall(r"\w{4,}", case.prompt.casefold()))
    matches = [[n for n, message in enumerate(messages) if word in message.casefold()] for word in words]
    rarest = sorted(filter(None, matches), key=len)[:GREP_WORDS]
    return "\n".join(messages[n] for n in sorted({n for found in rarest for n in found}))


def score(supply: Callable[[Case], str], chains: list[Case], controls: list[Case]) -> Arm:
    costs, covered, uncovered, held = [], [], [], 0
    for case in chains:
        text = supply(case)
        costs.append(estimate_text(text))
        held += case.held(text)
        if case.held(text) == len(case.facts):
            covered.append(costs[-1])
        else:
            uncovered.append(case.prompt)
    return Arm(
        median_tokens=percentile(costs, 50),
        p10_tokens=percentile(costs, 10),
        p90_tokens=percentile(costs, 90),
        coverage=round(100 * held / sum(len(case.facts) for case in chains), 1),
        median_tokens_when_covered=percentile(covered, 50) if covered else None,
        control_tokens=sum(estimate_text(supply(case)) for case in controls),
        uncovered=uncovered,
    )
