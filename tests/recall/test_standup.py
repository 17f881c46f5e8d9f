"""`deja digest --since`: what was done, committed, decided and left open."""

import pytest

from deja.recall.digest.standup import CONVERSATIONS
from tests.machine import edit, run

URL = "https://example.org/shop/pull/12"


def standup(machine, *words, since="2026-03-04"):
    found = machine.json("digest", *words, "--since", since, status=None)["projects"]
    return {
        one["project"]: {key: [line["text"] for line in lines] for key, lines in one.items() if isinstance(lines, list)}
        for one in found
    }


@pytest.fixture
def busy(machine):
    machine.chat(date="2026-03-01").turn(
        "add the old gift cards", edit("gift.ts", "a", "b"), run("git commit -m 'Gifts'")
    )
    chat = machine.chat(date="2026-03-05").turn(
        "round the invoice totals",
        edit("invoice.ts", "a", "b"),
        "Invoice totals are now rounded half up in `invoice.ts`.",
    )
    chat.turn("From now on, always store prices in cents.", "Understood.")
    chat.turn(
        "commit and open a PR",
        run("git commit -m 'Rejected by a hook'", "error: lint", 1),
        run("git commit -m 'Round invoice totals'"),
        run('gh pr create --title "Round totals half up" --body "See the commit."'),
        f"It is open: [#12]({URL}). Should the credit notes be rounded the same way?",
    )
    failure = run("make export", "TypeError: schema.fields is not iterable", 1)
    machine.chat("ledger", "2026-03-06").turn("migrate the exporter to parquet", edit("export.py", "a", "b"), failure)
    return machine


def test_each_project_has_what_was_done_decided_and_left_open(busy):
    found = standup(busy)
    assert list(found) == ["ledger", "shop"]
    assert found["shop"] == {
        "done": ["round the invoice totals (1 file edited) → Invoice totals are now rounded half up in `invoice.ts`."],
        "commits": ["Round invoice totals"],
        "pull_requests": [f"Round totals half up {URL}"],
        "decided": ["user: From now on, always store prices in cents."],
        "open": ["unanswered: Should the credit notes be rounded the same way?"],
    }
    assert found["ledger"]["open"] == ["left failing: make export: TypeError: schema.fields is not iterable"]
    page = busy.deja("digest", "--since", "2026-03-04").stdout
    assert page.index("# ledger") < page.index("# shop") < page.index(URL) and "gift" not in page.lower()


def test_a_project_can_be_named_or_excluded(busy):
    assert list(standup(busy, "shop")) == ["shop"]
    assert "no project" in busy.deja("digest", "zeppelin", "--since", "1w", status=2).stderr
    busy.configure('[projects]\nexclude = ["ledger"]\n')
    assert list(standup(busy)) == ["shop"]


def test_edits_that_a_later_conversation_committed_are_not_open(machine):
    machine.chat(date="2026-03-05").turn("round the invoice totals", edit("invoice.ts", "a", "b"))
    assert standup(machine)["shop"]["open"] == ["edited, no commit seen: invoice.ts"]
    machine.chat(date="2026-03-06").turn("commit", run("git commit -am 'Round invoice totals'"))
    assert standup(machine)["shop"]["open"] == []


def test_a_note_written_in_the_period_is_a_decision(machine):
    machine.chat().turn("hello", "Hello.")
    machine.deja("remember", "Releases go out on Tuesdays.", cwd="shop")
    assert standup(machine, since="yesterday")["shop"]["decided"] == ["Releases go out on Tuesdays."]


def test_an_empty_period_a_bad_date_and_too_much_work_each_get_one_line(machine):
    for n in range(CONVERSATIONS + 1):
        machine.chat().turn(f"tune the shard balancer {n}", edit(f"shard{n}.py", "a", "b"))
    assert "no work since" in machine.deja("digest", "--since", "today", status=1).stderr
    assert "cannot read the date" in machine.deja("digest", "--since", "soon", status=2).stderr
    done = machine.deja("digest", "--since", "2026-01-01")
    assert f"the last 12 of {CONVERSATIONS}" in done.stdout and f"latest {CONVERSATIONS} conversations" in done.stderr
