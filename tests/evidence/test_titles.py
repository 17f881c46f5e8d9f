"""A conversation without a title gets one from its own words."""

import pytest

from deja.evidence.titles import gist, title
from deja.store import conversations
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.stores import ingest


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Hey, can you please move the exporter to S3?", "move the exporter to S3?"),
        ("Implement the following plan:\n\n# Plan: Retry uploads\n\n## Context\nThey fail.", "Retry uploads"),
        ("orders endpoint 500s on staging\nTraceback (most recent call last):", "orders endpoint 500s on staging"),
        (
            "Odd. The `ledger` export **hangs** after an hour. Logs follow.",
            "Odd. The ledger export hangs after an hour",
        ),
        ("review https://example.com/acme/shop/pull/53", "review shop/pull/53"),
        ("run this\n```\n# as root\nmake\n```", "run this # as root make"),
        ("导出为什么超时？", "导出为什么超时？"),
        ("\x1b[2Jclear\x07 the cache", "clear the cache"),
        ("please", "please"),
        ("word " * 100, "word " * 14 + "word…"),
    ],
)
def test_a_prompt_s_gist(prompt, expected):
    assert gist(prompt) == expected


def titled(machine, chat):
    ingest(machine)
    with Store(machine.home) as store:
        scope = Scope.by_hand(store)
        return title(scope, conversations.by_session(scope, "claude", chat.session))


def test_a_prompt_that_names_nothing_leaves_the_title_to_a_later_one(machine):
    greeted = machine.chat().turn("Hello", "Hi.").turn("the quokka ledger is off by a cent")
    vague = machine.chat().turn("review the changes", "Fine.").turn("yes").turn("drop the quokka cursor")
    assert titled(machine, greeted) == "the quokka ledger is off by a cent"
    assert titled(machine, vague) == "review the changes · drop the quokka cursor"


def test_the_agent_s_own_title_comes_first(machine):
    chat = machine.chat().turn("the quokka ledger is off by a cent")
    assert titled(machine, chat.write(chat.line("ai-title", "", aiTitle="Ledger rounding"))) == "Ledger rounding"


def test_a_title_holds_nothing_that_is_excluded_or_forgotten(machine):
    chat = machine.chat("client").turn("pay the zebra bonus")
    chat.cwd = machine.project("shop")
    chat.turn("restyle the storefront").turn("rename the quokka cursor")
    assert titled(machine, chat) == "pay the zebra bonus"
    machine.configure('projects.exclude = ["client"]')
    assert titled(machine, chat) == "restyle the storefront"
    machine.deja("forget", "--yes", "--matching", "storefront")
    assert titled(machine, chat) == "rename the quokka cursor"
