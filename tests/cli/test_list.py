"""`deja list`, and the listing behind it."""

import pytest

from deja.recall.browse.listing import recent
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import edit, run
from tests.stores import ingest, short, subagent_of

EDIT, COMMIT = edit("pay.py", "a", "b"), run("git add -A && git commit -m 'Round half to even'")
RED = run("pytest", "ValueError: bad amount", 1)


def titles(found):
    return [each["title"] for each in found["conversations"]]


def test_the_last_active_comes_first_and_filters_narrow(machine, deja):
    old = machine.chat("shop", "2026-01-01").turn("ledger rounding", "Fixed.")
    subagent_of(machine, old, "search the ledger", "Found.")
    machine.chat("blog", "2026-02-01").turn("atom feed", "Added.")
    deja("remember", "Feeds are cached.", cwd="blog")
    assert titles(deja("list", "--json")) == ["atom feed", "ledger rounding"]
    assert titles(deja("list", "--json", "--project", ".", cwd="shop")) == ["ledger rounding"]
    assert titles(deja("ls", "--json", "--since", "2026-01-15")) == titles(deja("list", "--json", "--limit", 1))
    assert "fewer options" in deja("list", "--agent", "codex", status=1)
    id, _age, *rest = deja("list").splitlines()[1].split()
    assert (id, rest) == (short(machine, old), ["claude", "shop", "main", "answered", "ledger", "rounding"])
    old.time = old.time.replace(month=3)
    old.turn("go on")
    assert titles(deja("list", "--json"))[0] == "ledger rounding"


def test_the_outcome_is_what_was_done_and_not_what_was_claimed(machine, deja):
    cases = [
        ("unanswered", []),
        ("answered", [run("cat missing", "cat: missing: No such file or directory", 1), "It is committed."]),
        ("answered", [run("echo 'git commit'"), RED, run("pytest")]),
        ("failing", [EDIT, RED, "All done, and everything passes."]),
        ("edited", [RED, EDIT]),
        ("edited", [EDIT, COMMIT, EDIT]),
        ("edited", [EDIT, run("git commit -m x", "hook rejected it", 1)]),
        ("committed", [RED, EDIT, COMMIT]),
        ("pull request", [EDIT, COMMIT, run("git push && gh pr create --fill")]),
    ]
    for day, (_, steps) in enumerate(cases, 1):
        machine.chat(date=f"2026-03-{day:02}").turn("round the ledger", *steps)
    assert [each["outcome"] for each in deja("list", "--json")["conversations"]][::-1] == [name for name, _ in cases]


def test_a_conversation_is_listed_where_it_worked_with_only_what_is_in_scope(machine):
    chat = machine.chat("client").turn("pay the zebra bonus", "The zebra is paid.")
    chat.cwd = machine.project("shop")
    chat.turn("restyle the storefront", "It has a border.")
    chat.cwd = machine.project("client")
    chat.turn("and the zebra tax?", EDIT, "The zebra tax is due.")
    machine.chat("client").turn("zebra salaries", "Late.")
    machine.configure('projects.isolate = ["client"]')
    ingest(machine)
    with Store(machine.home) as store:
        scope = Scope.for_agent(store, str(machine.project("shop")))
        for each in (scope, scope.own()):
            [listed] = [one.as_json() for one in recent(each, 10)]
            assert "zebra" not in str(listed)
            assert (listed["project"], listed["reply"], listed["outcome"]) == ("shop", "It has a border.", "answered")
        assert len(recent(Scope.for_agent(store, str(machine.project("client"))), 10)) == 2


@pytest.mark.parametrize(("command", "status"), [("list", 1), ("show last", 2), ("resume", 2), ("handoff", 2)])
def test_an_empty_history_gets_one_line_and_a_next_step(deja, command, status):
    [line] = deja(*command.split(), status=status).splitlines()
    assert "no conversations yet; `deja doctor`" in line


@pytest.mark.parametrize(("columns", "lines"), [(60, 2), (120, 1)])
def test_it_fits_the_terminal(machine, terminal, columns, lines):
    machine.chat().turn("导出" * 60, "Done.")
    with terminal("list", columns=columns) as screen:
        assert screen.finish() == 0
        assert len(screen.text.strip().split("\n")) == lines and screen.text.strip().endswith("…")


def test_a_quiet_project_s_conversation_is_found_behind_many_newer_ones(machine, deja):
    machine.chat("blog", "2026-01-01").turn("atom feed")
    for _ in range(25):
        machine.chat("shop").turn("ledger rounding")
    assert titles(deja("list", "--json", "--project", "blog", "--limit", 1)) == ["atom feed"]
