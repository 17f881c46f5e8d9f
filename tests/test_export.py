"""Two machines share a memory through a file."""

import codecs
import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from deja.archive import export
from deja.archive.forget import Selection, forget
from deja.errors import DejaError
from tests.machine import FIXTURES, Machine, run
from tests.stores import (
    FIX,
    QUESTION,
    content,
    exported,
    files_holding,
    ingest,
    project_at,
    project_of,
    said,
    samples,
    search_tables,
    solved,
    start_afresh,
    take,
    with_remote,
)


@pytest.fixture
def laptop(tmp_path):
    laptop = Machine(tmp_path / "laptop")
    yield laptop
    laptop.settle()


def rewritten(path, change):
    entries = [json.loads(line) for line in path.read_bytes().splitlines()]
    change(entries)
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return path


def test_all_arrives_with_the_same_ids_and_a_second_import_changes_nothing(machine, laptop):
    samples(machine)
    machine.deja("remember", "Deploy on Tuesdays", "--subject", "team/deploys")
    done = machine.deja("export", "memory.jsonl")
    path = machine.root / "memory.jsonl"
    assert "10 conversations and 1 note file" in done.stderr and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "in 10 conversations and 1 note." in laptop.deja("import", path).stdout
    history = [row for row in content(machine) if row[1] != "notes"]
    assert [row for row in content(laptop) if row[1] != "notes"] == history
    assert said(laptop, "note") == ["Deploy on Tuesdays"]
    for each in (laptop, machine):
        before = content(each), search_tables(each), each.sql("SELECT * FROM projects")
        assert "Nothing new" in each.deja("import", path).stdout
        assert (content(each), search_tables(each), each.sql("SELECT * FROM projects")) == before


def test_every_agents_history_makes_the_round_trip(machine, laptop):
    for agent in ("cline", "codex", "codex-migrated", "copilot", "cursor-cli", "gemini", "gemini-whole", "pi", "qwen"):
        shutil.copytree(FIXTURES / agent, machine.root, dirs_exist_ok=True)
    take(laptop, exported(machine))
    assert content(laptop) == content(machine) and len({row[1] for row in content(laptop)}) == 7


def test_it_passes_through_a_pipe(machine, laptop):
    chat = solved(machine)
    assert laptop.json("import", "-", stdin=machine.deja("export", "-").stdout)["records"] == 2
    assert laptop.hits(QUESTION)[0]["session"] == chat.session


def test_an_export_that_fails_leaves_the_old_file(machine, monkeypatch):
    solved(machine)
    path = exported(machine)
    before = path.read_bytes(), sorted(os.listdir(machine.root))
    monkeypatch.setattr(export, "_records", lambda *_: os.read(-1, 1))
    with pytest.raises(DejaError, match="cannot write"):
        exported(machine)
    assert (path.read_bytes(), sorted(os.listdir(machine.root))) == before
    assert "own files" in machine.deja("export", machine.home.store, status=2).stderr


def test_a_conversation_that_has_grown_is_merged_in_either_order(machine, laptop):
    chat = solved(machine).turn("run it", run("pytest", "E  KeyError: 'x'", exit=1), "It fails.")
    lines = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"".join(lines[:4]))  # the command has no result yet
    early = Path(shutil.copy(exported(machine), machine.root / "early.jsonl"))
    chat.write(*lines[4:]).turn("and then?")
    late = exported(machine)
    for order in ((early, late), (late, early)):
        start_afresh(laptop)
        for path in order:
            take(laptop, path)
        assert content(laptop) == content(machine)


def test_a_conversation_continued_on_both_machines_keeps_both_ends(machine, laptop):
    chat = solved(machine)
    twin = laptop.chat(session=chat.session).write(chat.path.read_bytes())
    chat.turn("desk question", "Desk answer.")
    twin.turn("laptop question", "Laptop answer.")
    laptop.deja("index")
    for _ in range(2):
        take(laptop, exported(machine))
        assert laptop.sql("SELECT id >> 16 & 1048575, text FROM records WHERE kind = 'agent'") == [
            (1, FIX),
            (2, "Laptop answer."),
            (3, "Desk answer."),
        ]


@pytest.mark.parametrize("clone", ["indexed", "unindexed", "later"])
def test_projects_are_matched_by_remote(machine, laptop, clone):
    chat = solved(machine, with_remote(machine, "shop", "git@example.com:acme/shop.git"))
    path = exported(machine)
    if clone == "later":
        take(laptop, path)
    here = with_remote(laptop, "webshop", "https://example.com/acme/shop")
    if clone == "indexed":
        laptop.chat(here).turn("hello")
        laptop.deja("index")
    take(laptop, path)
    assert laptop.sql("SELECT count(*) FROM projects") == [(1,)]
    assert project_at(laptop, here) == project_of(laptop, chat)


@pytest.mark.parametrize("remotes", [("acme", "rival"), ("acme", None), (None, "rival"), (None, None)])
@pytest.mark.parametrize("import_first", [False, True])
def test_two_repositories_with_one_path_stay_apart(machine, remotes, import_first):
    def repository(owner):
        return with_remote(machine, "app", f"https://example.com/{owner}/app") if owner else machine.project("app")

    theirs = solved(machine, repository(remotes[0]))
    path = exported(machine)
    for folder in (machine.home.data, machine.transcripts, theirs.cwd):
        shutil.rmtree(folder)
    if import_first:
        take(machine, path)
    ours = machine.chat(repository(remotes[1])).turn("hello")
    ingest(machine)
    take(machine, path)
    assert project_at(machine, ours.cwd) == project_of(machine, ours) != project_of(machine, theirs)
    assert machine.sql("SELECT count(DISTINCT uid), count(*) FROM projects") == [(2, 2)]


def test_a_birth_that_coincides_joins_nothing(machine):
    theirs = solved(machine, "one")
    path = exported(machine)
    start_afresh(machine)
    shutil.rmtree(machine.transcripts)
    ours = machine.chat(theirs.cwd.rename(machine.root / "two")).turn("hello")  # the same inode and time
    ingest(machine)
    take(machine, path)
    assert project_of(machine, ours) != project_of(machine, theirs)


def test_a_restore_on_the_same_machine_finds_repositories_and_folders_again(machine):
    (machine.root / "scratch").mkdir()
    chats = [solved(machine, "no-remote"), solved(machine, machine.root / "scratch")]
    path = exported(machine)
    start_afresh(machine)
    shutil.rmtree(machine.transcripts)
    take(machine, path)
    assert [project_at(machine, chat.cwd) for chat in chats] == [project_of(machine, chat) for chat in chats]


def test_forgetting_holds_against_an_import_and_travels_in_an_export(machine, laptop):
    chat = solved(machine, "takeover")
    machine.chat().turn("hello")
    for note in ("The pangolin has the keys", "Deploy on Tuesdays"):
        machine.deja("remember", note, "--subject", "team")
    older = Path(shutil.copy(exported(machine), machine.root / "older.jsonl"))
    take(laptop, older)
    forget(machine.home, Selection((chat.session,)))
    forget(machine.home, Selection(matching="pangolin"))
    assert take(machine, older).forgotten == 2
    newer = exported(machine)
    assert b"takeover" not in newer.read_bytes()
    assert take(laptop, newer).removed == 3
    take(laptop, older)
    for each in (machine, laptop):
        assert sorted(said(each, "user", "note")) == ["Deploy on Tuesdays", "hello"]
        assert [files_holding(each, word) for word in ("quokka", "pangolin", "takeover")] == [[], [], []]


def test_an_import_is_redacted_and_respects_exclusions(machine, laptop):
    solved(machine, "client")
    machine.chat().turn("PLACE", "PLACE")
    machine.deja("remember", "PLACE", "--subject", "team")
    path = exported(machine)
    path.write_bytes(path.read_bytes().replace(b"PLACE", rb"DB_PASSWORD=tr0ub4dor \u001b[31m \ud83d"))
    laptop.configure('projects.exclude = ["client"]')
    done = take(laptop, path)
    assert (done.records, done.notes, done.excluded) == (2, 1, 2)
    assert not files_holding(laptop, "tr0ub4dor") and not files_holding(laptop, "quokka")
    assert "\x1b" not in "".join(said(laptop))


def test_the_form_in_which_an_export_is_saved_makes_no_difference(machine, laptop):
    solved(machine)
    path = rewritten(exported(machine), lambda entries: [entry.update(later="ignored") for entry in entries])
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    take(laptop, path)
    assert content(laptop) == content(machine)


def note(path):
    return lambda entries: entries.insert(-1, {"type": "note", "path": path, "text": "- x"})


FAULTS = {
    "upgrade deja": lambda entries: entries[0].update(version=2),
    "line 1: this is not the header": lambda entries: entries.pop(0),
    "is cut short": lambda entries: entries.pop(),
    "is empty": lambda entries: entries.clear(),
    "the end counts": lambda entries: entries.pop(-2),
    "more after the end": lambda entries: entries.extend(entries[1:]),
    "line 5: this is not a JSON object": lambda entries: entries.__setitem__(4, "text"),
    "line 5: the type": lambda entries: entries[4].update(type=[]),
    "valid 'turn'": lambda entries: entries[4].update(turn=1 << 20),
    "valid 'time'": lambda entries: entries[4].update(time=1 << 60),
    "valid 'text'": lambda entries: entries[4].update(text=7),
    "valid 'kind'": lambda entries: entries[4].update(kind="note"),
    "valid 'key'": lambda entries: entries[4].pop("key"),
    "does not fit its kind": lambda entries: entries[4].update(kind="usage"),
    "has not been declared": lambda entries: entries.pop(1),
    "follows no conversation": lambda entries: entries.pop(2),
    "given twice": lambda entries: entries[4].update(key=entries[3]["key"]),
    "valid 'path'": note("../outside.md"),
    "lacks a valid 'path'": note("/tmp/outside.md"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_bad_file_is_refused_before_anything_is_written(machine, laptop, message):
    solved(machine)
    with pytest.raises(DejaError, match=f"{message}.*nothing was imported"):
        take(laptop, rewritten(exported(machine), FAULTS[message]))
    assert not os.path.exists(laptop.home.data)
