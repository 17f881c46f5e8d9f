"""`deja recall`, `deja show` and `deja why`."""

import os
import pty
import subprocess

import pytest

from deja.store.lock import locked
from tests.machine import DEJA, call, edit, run


@pytest.fixture
def chat(machine):
    machine.chat("blog", "2026-01-05").turn("timeout of the feed", "The pool of the feed reader has no timeout.")
    return (
        machine.chat("shop", "2026-03-04")
        .turn(
            "checkout stalls",
            run("pytest tests/pay", "TimeoutError: gateway took too long", exit=1),
            edit("db.py", "timeout=5", "timeout=45"),
            "I raised the pool timeout to 45 seconds.",
        )
        .turn("and the migration?", "It can't run in c++ mode; see src/app, v1.2 AND the pre-commit TODO: x. Why?")
    )


def sessions(hits):
    return [hit["session"] for hit in hits]


def test_a_hit_names_its_date_project_agent_and_id_and_highlights_the_words(machine, chat):
    hit = machine.hits("why did we raise that timeout on the pool")[0]
    assert (hit["session"], hit["project"], hit["agent"], hit["turn"]) == (chat.session, "shop", "claude", 1)
    assert hit["time"].startswith("2026-03-04")
    excerpt = hit["excerpts"][-1]
    assert [excerpt["text"][start:end] for start, end in excerpt["highlights"]] == ["raised", "pool", "timeout"]
    assert f"{hit['id']}:1  2026-03-04  shop  claude" in machine.deja("recall", "raised", "pool").stdout


@pytest.mark.parametrize(
    "query",
    [
        "can't",
        "pre-commit",
        "src/app",
        "v1.2",
        "TODO: x",
        "c++",
        "why?",
        "AND",
        '"migration',
        "--pre-commit",
        "*migration^",
    ],
)
def test_punctuation_is_text(machine, chat, query):
    assert chat.session in sessions(machine.hits(query))


def test_a_quoted_phrase_is_required(machine, chat):
    assert len(machine.hits("pool timeout")) == 2
    assert sessions(machine.hits('"pool timeout"')) == [chat.session]
    assert machine.hits('"timeout pool"') == []


@pytest.mark.parametrize("query", ["超时", "连接超时", "redis", "超"])
def test_unspaced_scripts_are_found(machine, query):
    chat = machine.chat().turn("先检查redis连接超时的问题", "好的。")
    assert sessions(machine.hits(query)) == [chat.session]


def test_a_close_spelling_is_tried_when_nothing_matches(machine, chat):
    found = machine.json("recall", "migartion")
    assert (sessions(found["hits"]), found["corrected"]) == ([chat.session], "migration")


def test_flags_narrow_the_search(machine, chat):
    assert sessions(machine.hits("pool", "--project", "shop")) == [chat.session]
    assert sessions(machine.json("recall", "pool", "--project", ".", cwd="shop")["hits"]) == [chat.session]
    assert sessions(machine.hits("pool", "--since", "2026-02-01")) == [chat.session]
    assert len(machine.hits("pool", "--limit", "1")) == 1
    assert len(machine.hits("pool", "--agent", "claude")) == 2
    assert machine.hits("pool", "--agent", "codex") == []


def test_no_match_exits_1_even_before_any_history(machine):
    assert "nothing found" in machine.deja("recall", "zeppelin", status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--since", "soonish"], "2026-03-04"),
        (["--agent", "clod"], "claude"),
        (["--project", "nowhere"], "deja projects"),
        (["--limit", "0"], "--limit"),
        (["--limt", "3"], "--limit"),
    ],
)
def test_a_bad_flag_exits_2_and_says_what_would_do(machine, chat, flags, message):
    assert message in machine.deja("recall", "pool", *flags, status=2).stderr


def test_new_transcripts_are_searched_at_once(machine, chat):
    machine.deja("index")
    chat.turn("and the invoices?", "They are rendered by weasyprint.")
    assert sessions(machine.hits("weasyprint")) == [chat.session]


def test_it_says_when_more_remains_to_be_indexed(machine, chat):
    machine.deja("index")
    chat.turn("more", "Work.")
    with locked(machine.home):
        done = machine.deja("recall", "pool")
    assert "still indexing" in done.stderr
    assert "45 seconds" in done.stdout


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_told_otherwise(machine, chat, variables, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([DEJA, "recall", "pool", "--limit", "1"], stdout=theirs, env=machine.env | variables, check=True)
    assert (b"\x1b[" in os.read(ours, 1 << 16)) == coloured
    os.close(ours)
    os.close(theirs)
    assert "\x1b" not in machine.deja("recall", "pool").stdout


def test_a_closed_pipe_is_no_error(machine, chat):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([DEJA, "show", chat.session], stdout=writer, stderr=subprocess.PIPE, env=machine.env)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_show_prints_the_work_and_how_to_resume_it(machine, chat):
    text = machine.deja("show", chat.session).stdout
    for part in ("checkout stalls", "failed (1): pytest tests/pay", "TimeoutError", "- timeout=5", "+ timeout=45"):
        assert part in text
    assert f"cd {machine.project()} && claude --resume {chat.session}" in text


def test_show_takes_a_turn_of_a_short_id_or_a_prefix(machine, chat):
    short = machine.hits("migration")[0]["id"]
    for reference in (short, short[:6], chat.session[:13]):
        assert [turn["turn"] for turn in machine.json("show", f"{reference}:2")["turns"]] == [2]
    assert "its last is 2" in machine.deja("show", f"{short}:9", status=2).stderr
    assert "no conversation" in machine.deja("show", "zzzz", status=2).stderr


def test_why_explains_a_block_and_a_silence(machine, chat):
    spoke = machine.json("why", "why did we raise the pool timeout?", cwd="shop")
    assert spoke["block"] == machine.block("why did we raise the pool timeout?") != ""
    assert spoke["candidates"][0]["accepted"]
    silent = machine.deja("why", "add a pool party invitation generator", cwd="shop").stdout
    assert "silent: " in silent
    assert "never seen" in silent


def test_why_takes_the_last_real_prompt(machine, chat):
    machine.deja("why", status=1)
    block = machine.block("why did we raise the pool timeout?", session="one")
    machine.chat(session="one").turn("why did we raise the pool timeout?")
    last = machine.json("why")
    assert (last["prompt"], last["given"], last["block"]) == ("why did we raise the pool timeout?", block, block)
    machine.block("why did we raise the pool timeout?", session="one")
    assert "already been given" in machine.json("why")["reason"]


def test_the_shell_completes_commands(machine):
    variables = {"_DEJA_COMPLETE": "bash_complete", "COMP_WORDS": "deja rec", "COMP_CWORD": "1"}
    assert machine.deja(env=variables).stdout.strip() == "plain,recall"


@pytest.mark.parametrize(
    ("said", "phrase"), [("سبب البطء هو الْمُخَزِّنُ هنا", "هو المخزن"), ("IŞIK AYARI bozuk", "ışık ayarı")]
)
def test_a_phrase_is_found_without_its_optional_marks(machine, said, phrase):
    chat = machine.chat().turn("?", said)
    assert [hit["session"] for hit in machine.hits(f'"{phrase}"')] == [chat.session]


def test_the_current_project_comes_first_among_equals(machine):
    for project, date in (("shop", "2026-01-05"), ("blog", "2026-03-04")):
        machine.chat(project, date).turn("why is it slow?", "The thumbnail cache was cold.")
    for project in ("shop", "blog"):
        assert machine.json("recall", "thumbnail cache", cwd=project)["hits"][0]["project"] == project


def test_a_file_keeps_the_conversations_that_read_or_edited_it(machine):
    said = "The pool has a timeout."
    edited = machine.chat().turn("one", edit("src/db.py", "a", "b"), said)
    read = machine.chat().turn("two", call("Read", {"file_path": "lib/db.py"}), said)
    machine.chat().turn("three", edit("src/mydb.py", "a", "b"), edit("src2/x.py", "a", "b"), said)

    def found(path):
        return set(sessions(machine.json("recall", "pool", "--file", path, cwd="shop", status=None)["hits"]))

    assert found("db.py") == {edited.session, read.session}
    assert found(machine.project() / "src/db.py") == {edited.session}
    assert found("./lib/") == {read.session}
    assert found("100%_.py") == set()
