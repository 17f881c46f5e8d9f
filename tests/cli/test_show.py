"""Ranges, `last`, the outline, paging and completion of `deja show`; and help."""

import pytest

from deja.cli import group
from tests.machine import edit, run
from tests.stores import ingest, short


@pytest.fixture
def long(machine):
    chat = machine.chat()
    for n in range(1, 13):
        chat.turn(f"migrate table {n}", run(f"make step{n}"), edit("db.py", "a", "b"), f"Table {n} is migrated.")
    ingest(machine)
    return short(machine, chat)


def test_turns_are_given_as_one_a_range_or_the_last(deja, long):
    wanted = {"3": [3], "10-12": [10, 11, 12], "11-": [11, 12], "11-99": [11, 12], "last": [12], "11-last": [11, 12]}
    for turns, numbers in wanted.items():
        assert [turn["turn"] for turn in deja("show", f"{long}:{turns}", "--json")["turns"]] == numbers
    assert f"give {long}:3-5" in deja("show", f"{long}:5-3", status=2)
    assert "its last is 12" in deja("show", f"{long}:13-14", status=2)
    assert "not a range" in deja("forget", "--yes", f"{long}:1-2", status=2)


def test_last_is_this_project_s_latest_or_else_any_s(machine, deja, long):
    later = machine.chat("blog", "2026-05-01").turn("atom feed")
    assert deja("show", "last", "--json")["session"] == later.session
    assert deja("show", "last", "--json", cwd="unused")["session"] == later.session
    assert "Table 12" in deja("show", "last:last", cwd="shop")
    assert "no conversation has the id" in deja("forget", "--yes", "last", status=2)


def test_an_outline_has_each_turn_s_ends_and_a_pipe_gets_everything(deja, long):
    assert "make step7" in deja("show", long)
    outline = deja("show", long, "--outline")
    assert "1 command, 1 edit\nuser: migrate table 7\nagent: Table 7 is migrated" in outline
    assert "make step7" not in outline
    turn = deja("show", f"{long}:7", "--outline", "--json")["turns"][0]
    assert ([step["kind"] for step in turn["steps"]], turn["commands"], turn["edits"]) == (["user", "agent"], 1, 1)


@pytest.mark.parametrize("flags", [[], ["--full"]])
def test_in_a_terminal_a_long_conversation_is_outlined_and_paged(machine, terminal, install, long, flags):
    paged = install("pager")
    with terminal("show", long, *flags, env={"PAGER": "pager"}) as screen:
        assert screen.finish() == 0
    assert "migrate table 12" in paged()[-1]
    assert ("make step7" in paged()[-1]) == bool(flags)


def test_in_a_terminal_lines_wrap_between_words_and_text_moves_no_cursor(machine, terminal):
    chat = machine.chat().turn("explain", "alpha \x1b[2J\x1b]0;owned\x07" + "bravo " * 20 + "宽" * 30)
    with terminal("show", chat.session, columns=40, env={"NO_COLOR": "1"}) as screen:
        assert screen.finish() == 0
        assert b"\x1b" not in screen.raw and b"\x07" not in screen.raw
        reply = screen.text.partition("agent: ")[2].partition("\n\n")[0]
    assert reply.count("bravo") == 20 and reply.count("宽") == 30
    assert all(line.startswith("  ") for line in reply.split("\n")[1:])


def test_the_shell_completes_ids_with_their_titles(machine, long):
    def completed(*words):
        env = {"_DEJA_COMPLETE": "zsh_complete", "COMP_WORDS": " ".join(["deja", *words]), "COMP_CWORD": "2"}
        return machine.deja(env=env).stdout.strip().split("\n")

    assert completed("show", long[:2]) == ["plain", long, "migrate table 1"]
    assert completed("resume", "la")[1] == "last"
    machine.configure('projects.exclude = ["shop"]')
    assert long not in completed("share", long[:2])


def test_search_is_recall(deja, long):
    assert deja("search", "--json", "step7")["hits"][0]["id"] == long


def test_help_is_the_flag_s_text(deja):
    assert deja("help") == deja("--help")
    assert deja("help", "notes", "list") == deja("notes", "list", "--help")
    assert "Did you mean 'show'" in deja("help", "shwo", status=2)
    assert "--outline / --full" in deja("help", "show", "--json")["options"]


def test_help_lists_each_command_once_even_if_no_task_names_it(deja, monkeypatch):
    monkeypatch.setattr(group, "TASKS", {task: names for task, names in group.TASKS.items() if task != "Look up"})
    listing = deja("--help").partition("\nBrowse:")[2]
    assert sorted(line.split()[0] for line in listing.split("\n") if line.startswith("  ")) == sorted(group.COMMANDS)
    assert "\n  fix " in listing.partition("\nMore:")[2]


def test_piped_deja_alone_prints_its_help(machine):
    assert "Usage: deja" in machine.deja(status=2).stderr
