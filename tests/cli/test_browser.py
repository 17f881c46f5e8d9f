"""The browser, in a real pseudo-terminal of 80 by 24."""

import base64
import re
from datetime import date, timedelta

import pytest

from tests import histories
from tests.machine import run
from tests.rigs.terminal import DOWN, END, ENTER, ESCAPE, PAGE_DOWN, control
from tests.stores import FIX, ingest, said, short, solved

READY = "Enter resume"


@pytest.fixture
def ledger(machine):
    machine.chat("blog", str(date.today() - timedelta(2))).turn(
        "add an atom feed", run("hugo"), "The feed is in place."
    )
    chat = solved(machine)
    ingest(machine)
    return chat


def selected(screen):
    return "".join(re.findall(r"^> .*", screen.text, re.MULTILINE))


def test_typing_searches_and_marks_the_matches_even_without_colour(terminal, ledger):
    with terminal(env={"NO_COLOR": "1"}) as screen:
        text = screen.until(READY, "agent: The feed is in place.")
        assert text.index("add an atom feed") < text.index("the ledger export times out")
        screen.type("quok").until("quokka cursor was never closed", gone=["atom feed"])
        cells = [cell for line in screen.cells() for cell in line]
        assert "".join(cell.data for cell in cells if cell.underscore) == "quokka"
        assert {(cell.fg, cell.bg) for cell in cells} == {("default", "default")}
        screen.type("zz").until("Nothing found")
        screen.type(ENTER).until("no conversation is selected")
        screen.type(control("u")).until("atom feed", READY)
        assert screen.type(ESCAPE).finish() == 0
        assert screen.raw.rindex(b"\x1b[?1049l") > screen.raw.rindex(b"\x1b[?1049h")  # the shell's screen is back


def test_filters_narrow_by_project_agent_and_time(machine, terminal, ledger):
    histories.lay_out("codex", machine.root)
    ingest(machine)
    with terminal() as screen:
        screen.until(READY, "codex")
        screen.type(control("p") + "sho" + ENTER).until("project: shop", "ledger export", gone=["atom feed", "codex"])
        screen.type(control("p") + ENTER + control("g") + "cod" + ENTER).until("parse_port", gone=["claude"])
        screen.type(control("g") + "cla" + ENTER + control("t") + "7d" + ENTER)
        screen.until("since: 7d", "atom feed", gone=["ledger export"])
        screen.type("feed" + control("t")).until("since>")
        screen.type(ESCAPE).until("deja> feed", "since: 7d")


def test_it_scrolls_to_the_oldest_and_follows_the_terminal_s_size(machine, terminal):
    for n in range(45):
        machine.chat(date=str(date(2026, 1, 1) + timedelta(n))).turn(f"quokka{n} " + "宽" * 70, "Done.")
    ingest(machine)
    with terminal() as screen:
        screen.until(READY)
        screen.type(DOWN).until(lambda: "quokka43 " in selected(screen))
        screen.type(PAGE_DOWN * 6).until("45/45", lambda: "quokka0 " in selected(screen))
        for size in ((20, 4), (140, 50)):
            screen.resize(*size)
            screen.until(READY, "deja>")
        screen.until("quokka19 ", "user: quokka0")
        assert screen.type(control("c")).finish() == 0


def test_a_conversation_is_read_from_the_match_and_its_text_moves_no_cursor(machine, terminal):
    chat = machine.chat().turn("opening words", "line\n" * 40)
    chat.turn("find the wombat \x1b[2J\x1b]0;owned\x07", run("make burrow"), "line\n" * 40 + "closing words")
    with terminal("browse", "wombat") as screen:
        screen.until(READY)
        screen.type(control("o")).until("ran ok: make burrow", gone=["opening words"])
        screen.type(END).until("closing words")
        screen.type("q").until("deja> wombat\n", "^O read")
        assert b"\x1b]0" not in screen.raw


def test_enter_resumes_what_was_typed_even_before_it_shows(machine, terminal, install, ledger):
    with terminal() as screen:
        screen.until(READY)
        screen.type(ENTER).until("`claude` is not on the PATH")
        started = install("claude")
        assert screen.type("quokka" + ENTER).finish() == 7
    assert started() == [str(ledger.cwd), "claude", "--resume", ledger.session]


def test_it_hands_over_to_an_agent_that_is_installed(terminal, install, ledger):
    started = install("codex", "gemini")
    with terminal("browse", "quokka") as screen:
        screen.until(READY)
        screen.type(control("s")).until("codex", "gemini", gone=["claude"])
        assert screen.type("codex" + ENTER).finish() == 7
    assert started()[1] == "codex" and FIX in started()[2]


def test_it_copies_with_the_system_s_tool_or_else_through_the_terminal(machine, terminal, install, ledger):
    with terminal("browse", "quokka") as screen:
        screen.until(READY)
        screen.type(control("y") + ENTER).until("Asked the terminal to copy the id")
        assert b"\x1b]52;c;" + base64.b64encode(f"{short(machine, ledger)}:1".encode()) in screen.raw
        copied = install("wl-copy")
        screen.type(control("y") + "hand" + ENTER).until("Copied the hand-over")
    assert FIX in copied()[-1]


def test_it_forgets_only_after_a_yes(machine, terminal, ledger):
    with terminal() as screen:
        screen.until(READY)
        screen.type(DOWN + control("x")).until("Go on?")
        screen.type(ENTER).until("nothing was forgotten", "^P project")
        assert FIX in said(machine)
        screen.type(control("x")).until("Go on?")
        screen.type("y" + ENTER).until("Done: deja forget", "atom feed", gone=["ledger export"])
    assert FIX not in said(machine) and "add an atom feed" in said(machine)


def test_without_history_or_a_terminal_it_says_what_to_do(terminal, deja):
    assert "`deja list`" in deja("browse", status=2)
    with terminal() as screen:
        assert screen.finish() == 1 and "deja doctor" in screen.text


def test_json_has_the_rows_and_their_previews(deja, ledger):
    [row] = deja("browse", "--json", "quok")["rows"]
    assert (row["turn"], row["preview"]["matches"]) == (1, ["quokka"])
