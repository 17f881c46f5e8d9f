"""Recall's quality may not drop below its recorded floor."""

import re

import pytest

from deja.bench import material, recall
from deja.bench.history import Case, History
from deja.bench.sandbox import sandbox
from deja.recall.prompt import engine
from deja.recall.search import ranking

# A little under what `deja bench recall --seed 1` prints. Raise it when recall improves.
SEED = 1
FLOOR = {"hit_at_1": 71, "hit_at_5": 81, "mrr": 0.77, "answered": 78, "silent": 91}


def below_floor():
    report = recall.measure(SEED)
    return {name: getattr(report, name) for name, floor in FLOOR.items() if getattr(report, name) < floor}


def worst_first(monkeypatch, module, name):
    ranker = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **options: ranker(*args, **options)[::-1])


def test_recall_stays_above_its_floor():
    assert below_floor() == {}


def test_a_broken_ranker_for_the_hook_falls_below_the_floor(monkeypatch):
    worst_first(monkeypatch, engine, "rank")
    assert "answered" in below_floor()


def test_a_broken_ranker_for_search_falls_below_the_floor(monkeypatch):
    worst_first(monkeypatch, ranking, "ranked")
    assert {"hit_at_1", "hit_at_5", "mrr"} <= set(below_floor())


def test_a_gate_that_never_objects_falls_below_the_floor(monkeypatch):
    monkeypatch.setattr(engine.gate, "objection", lambda *args, **options: "")
    assert "silent" in below_floor()


@pytest.mark.parametrize(
    ("block", "answered"),
    [
        ("Use `Luxon`, but\nnot  for logs.", True),
        ("Use Luxon, but not for logs. Replaced: use Day.js", True),
        ("Use Day.js. Later: Luxon, but not for logs.", False),
        ("Use Luxon.", False),
        ("", False),
    ],
)
def test_an_answer_holds_every_fact_ahead_of_reversed_advice(block, answered):
    case = Case("reversed", "tickets", "which library?", ["luxon", "not for logs"], stale="use Day.js")
    assert case.answered_by(block) is answered


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_only_the_relevant_conversation_holds_a_prompts_facts(seed):
    with sandbox(seed) as box:
        history = History(box, seed)
    texts = {session: "\n".join(conversation.messages) for session, conversation in history.conversations.items()}
    for case in {case.session: case for case in history.cases if case.facts}.values():
        assert case.held(texts[case.session]) == len(case.facts), case
        assert [session for session, text in texts.items() if case.held(text)] == [case.session], case
        assert not case.stale or sum(case.stale in text for text in texts.values()) == 1, case


def test_prompts_neither_give_the_answer_away_nor_repeat_what_was_said():
    def runs_of_words(text):
        words = re.findall(r"\w+", text.casefold())
        return {tuple(words[i : i + 5]) for i in range(len(words) - 4)}

    for project in material.projects():
        for lesson in project.lessons:
            for prompt in lesson.prompts.values():
                assert not Case("", "", prompt, lesson.facts).held(prompt), prompt
                assert not runs_of_words(prompt) & runs_of_words(f"{lesson.ask} {lesson.outcome}"), prompt
