"""What a search finds, in which order, and what an agent is given of it."""

import pytest

from deja.evidence import paging
from deja.recall.search import candidates
from deja.recall.search.answers import answer
from deja.recall.search.find import search
from deja.store import rejections
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import run
from tests.stores import ingest


@pytest.fixture
def scope(machine):
    """Indexes what has been written, and gives an agent's view of it."""

    def indexed():
        ingest(machine)
        return Scope.for_agent(Store(machine.home), str(machine.project()))

    return indexed


def found(scope, text, limit=10, **options):
    return [hit.conversation.session for hit in search(scope, text, limit, **options).hits]


def page(scope, text, budget=1000):
    return paging.page(answer(scope, search(scope, text, 30), budget), budget).text


def test_a_near_word_finds_and_a_loose_one_only_ranks(machine, scope):
    photo = machine.chat(date="2026-01-01").turn("resize", "Each photo is scaled by libvips.")
    other = machine.chat().turn("resize", "Each font is subset by libvips.")
    machine.chat().turn("and", "The password is asked twice.")
    seen = scope()
    assert found(seen, "pictures") == [photo.session]
    assert found(seen, "libvips pictures") == [photo.session, other.session]
    assert found(seen, "login") == []


def test_a_word_that_is_still_being_typed_finds_its_completions(machine, scope):
    chat = machine.chat().turn("go on", "The migration locks the ledger.")
    seen = scope()
    for typed in ("mi", "migra", "migrati", "migration", "ledger migr"):
        assert found(seen, typed, typing=True) == [chat.session]
    assert found(seen, "migartion", typing=True) == []


@pytest.mark.parametrize("postings", [candidates.POSTINGS, 100])
def test_the_newest_answer_is_reached_however_common_its_words(machine, scope, monkeypatch, postings):
    monkeypatch.setattr(candidates, "POSTINGS", postings)
    newest = machine.chat(date="2026-06-01").turn("go on", "The Grafana dashboard for Kafka lost its licence.")
    scope()
    for day in range(1, 21):
        old = machine.chat(date=f"2026-03-{day:02}")
        for n in range(15):
            old.turn("go on", f"The Grafana dashboard for Kafka shows lag{n}.")
    scope()
    later = machine.chat(date="2026-02-01")
    for n in range(15):
        later.turn("go on", f"The Grafana dashboard for Kafka shows lag{n}.")
    assert newest.session in found(scope(), "grafana dashboard for kafka", 30)
    assert "licence" in page(scope(), "grafana kafka licence")


def test_the_runs_of_one_script_are_one_hit_unless_the_query_tells_them_apart(machine, scope):
    real = machine.chat().turn("checkout hangs", "The payment webhook hit its timeout because it sent mail inline.")
    reports = ["A certificate expired."] + ["No payment webhook timeout in the last hour."] * 199
    expired, *_ = [
        machine.chat(date="2026-04-01").turn(f"Run {n}: check the payment webhook for a timeout.", report)
        for n, report in enumerate(reports)
    ]
    seen = scope()
    hits = search(seen, "payment webhook timeout").hits
    assert [len(hit.repeats) for hit in hits if hit.conversation.session != real.session] == [199]
    assert len(hits) == 2
    assert found(seen, "payment webhook certificate")[0] == expired.session
    text = page(seen, "payment webhook timeout")
    assert (text.count("sent mail inline"), text.count("in the last hour")) == (1, 1)
    assert "199 more runs" in machine.deja("recall", "payment webhook timeout").stdout


def test_a_pasted_transcript_does_not_outrank_the_turn_that_answers(machine, scope):
    lines = [f"Step {n} moved widget{n} to shelf{n} and logged entry{n} for audit{n}." for n in range(400)]
    lines[300] = "The invoice export uses the ledger."
    machine.chat(date="2026-05-01").turn("\n\n".join(lines), "Summarised.")
    chat = machine.chat().turn(
        "how does it work?", "The invoice export uses the ledger, which is read in pages of 500."
    )
    assert found(scope(), "invoice export ledger")[0] == chat.session


def test_the_answer_is_picked_from_deep_in_a_long_message(machine, scope):
    filler = [f"Module{n} was tidied and its helper{n} renamed, which changes no behaviour{n}." for n in range(150)]
    filler[100] = "The retry limit is 7 because the gateway bans a client after its eighth attempt."
    machine.chat().turn("tidy everything", "\n\n".join(filler))
    text = page(scope(), "why is the retry limit 7?")
    assert "eighth attempt" in text
    assert text.count("was tidied") < 30


def test_replaced_advice_comes_last_and_is_marked(machine, scope):
    machine.chat(date="2026-01-05").turn(
        "which queue for background jobs?", "I recommend Celery.\n\nFrom now on all background jobs go through Celery."
    )
    machine.chat(date="2026-05-05").turn("mails arrive twice", "A task ran before the transaction committed.").turn(
        "then change it", run("pytest"), "We removed Celery. Jobs now use procrastinate."
    )
    text = page(scope(), "which queue do background jobs go through?")
    assert text.index("procrastinate") < text.index("2026-01-05 claude, replaced]") < text.index("go through Celery")


def test_a_rule_is_never_given_without_its_exception(machine, scope):
    between = "\n\n".join(f"Table{n} keeps its columns{n} in the order that report{n} expects." for n in range(12))
    rule = f"Always shard the ledger by tenant.\n\n{between}\n\nAudit rows are exempt from that, except in tests."
    machine.chat().turn("lay it out", rule)
    seen = scope()
    pages = [page(seen, "shard the ledger", budget) for budget in range(60, 260, 10)]
    assert {("Always shard" in text, "Audit rows" in text) for text in pages} == {(False, False), (True, True)}


def test_a_rejected_turn_is_found_last_and_with_its_mark(machine, scope):
    right = machine.chat(date="2026-01-05").turn("why?", "The ledger export is slow for want of an index.")
    wrong = machine.chat().turn("why is the ledger export slow?", "The ledger export is slow because of DNS.")
    seen = scope()
    best = search(seen, "ledger export slow").hits[0]
    assert best.conversation.session == wrong.session
    rejections.switch(seen.store, [(best.conversation.id, best.turn)], on=True)
    assert found(scope(), "ledger export slow") == [right.session, wrong.session]
    assert [hit["rejected"] for hit in machine.hits("ledger export slow")] == [False, True]
    text = page(scope(), "ledger export slow", 4000)
    assert text.index("an index") < text.index("rejected as wrong") < text.index("DNS")
