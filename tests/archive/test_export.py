"""Two machines share a memory through a file."""

import codecs
import fcntl
import json
import os
import pty
import shutil
import stat
import subprocess
import termios
from pathlib import Path

import pytest

from deja.archive import entries as export_entries
from deja.archive.forget import Selection, forget
from deja.errors import DejaError
from deja.ingest.distil import MAX_SPEECH
from deja.store.log import spool
from tests.machine import DEJA, FIXTURES, Machine, run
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
    subagent_of,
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
    monkeypatch.setattr(export_entries, "record", lambda *_: os.read(-1, 1))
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
    assert laptop.json("import", newer, "--yes")["removed"] == 3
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


@pytest.fixture
def pruned(machine, laptop):
    """An export from a laptop that has forgotten what `machine` holds the only copy of, and has done new work."""
    chat = solved(machine)
    machine.deja("remember", "The pangolin has the keys", "--subject", "team")
    take(laptop, exported(machine))
    laptop.deja("forget", chat.session, "--yes")
    laptop.deja("forget", "--matching", "pangolin", "--yes")
    laptop.chat().turn("new work")
    laptop.deja("index")
    shutil.rmtree(machine.transcripts)
    return exported(laptop)


def test_without_a_yes_an_import_adds_and_never_deletes(machine, pruned):
    before = content(machine)
    shown = machine.deja("import", pruned, "--dry-run", "--yes").stdout
    assert "(2 records, 1 note)" in shown and before[0][0] in shown and "Would import 1 record" in shown
    assert content(machine) == before
    for source, stdin in ((pruned, "y\n"), ("-", pruned.read_text()), ("/dev/stdin", pruned.read_text())):
        done = machine.deja("import", source, stdin=stdin)
        assert "2 records, 1 note" in done.stderr and "--yes" in done.stdout
    machine.chat().turn("the wombat")
    machine.deja("forget", "--matching", "wombat", "--yes")
    machine.deja("index", "--rebuild")
    assert set(before) < set(content(machine)) and "new work" in said(machine)
    assert machine.json("import", pruned, "--yes")["forgotten_there"]["deleted"]
    assert said(machine, "user", "note") == ["new work"] and not files_holding(machine, "pangolin")


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("answer", [b"y\n", b"\n"])
def test_an_import_asks_at_the_terminal(machine, pruned, piped, answer):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    with pruned.open("rb") as file:
        subprocess.run(
            [DEJA, "import", "-" if piped else pruned],
            stdin=file if piped else terminal,
            stderr=terminal,
            env=machine.env,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            timeout=60,
            check=True,
        )
    os.close(keyboard)
    os.close(terminal)
    assert (FIX in said(machine), "new work" in said(machine)) == (answer != b"y\n", True)


@pytest.mark.parametrize("held", ["unread transcript", "subagent", "title", "retrieval"])
def test_every_kind_of_deletion_waits_for_the_yes(machine, laptop, held):
    chat = solved(laptop).write(b'{"type":"ai-title","aiTitle":"Axolotl"}\n')
    laptop.deja("index")
    twin = machine.chat(session=chat.session)
    if held == "subagent":
        subagent_of(machine, twin, "look", "An axolotl.")
    elif held == "retrieval":
        ingest(machine)
        spool(machine.home, "prompt", "claude", chat.session, "/", "axolotl", "", 0.01)
    else:
        twin.write(chat.path.read_bytes())
    forget(laptop.home, Selection(matching="axolotl") if held == "title" else Selection((chat.session,)))
    assert take(machine, exported(laptop)).toll
    ingest(machine)
    assert files_holding(machine, "axolotl") and not os.path.exists(machine.home.forgotten)


def test_a_note_that_was_forgotten_and_written_again_arrives(machine, laptop):
    machine.deja("remember", "Deploy on Fridays", "--subject", "team")
    forget(machine.home, Selection(matching="fridays"))
    machine.deja("remember", "Deploy on Fridays", "--subject", "team")
    for _ in range(2):
        assert not take(laptop, exported(machine)).toll and said(laptop, "note") == ["Deploy on Fridays"]


def refused(machine, path):
    before = path.read_bytes()
    message = machine.deja("export", path, status=2).stderr
    assert path.read_bytes() == before and "--force" in message
    return message


def test_an_export_replaces_no_other_file_unless_forced(machine, laptop):
    solved(laptop)
    laptop.deja("index")
    path = exported(laptop)
    take(machine, path)
    assert "another store" in refused(machine, path)
    for other in (b"my thesis", path.read_bytes()[:-30]):
        (machine.root / "other").write_bytes(other)
        refused(machine, machine.root / "other")
    machine.deja("export", path, "--force")
    machine.deja("export", path)


@pytest.mark.parametrize("names_its_store", [True, False])
def test_an_export_replaces_its_predecessor_unless_that_holds_what_was_lost(machine, names_its_store):
    def earlier():
        return rewritten(exported(machine), lambda entries: names_its_store or entries[0].pop("store"))

    samples(machine)
    for note in ("Deploy on Tuesdays", "Squash commits", "The pangolin has the keys"):
        machine.deja("remember", note, "--subject", "team")
    earlier()
    machine.deja("notes", "remove", machine.hits("squash")[0]["id"] + ":2")
    forget(machine.home, Selection(matching="pangolin"))
    forget(machine.home, Selection(project="shop"))
    solved(machine, "blog")
    path = earlier()
    notes = Path(shutil.move(machine.home.notes, machine.root / "away"))
    assert "lacks (1)" in refused(machine, path)
    notes.rename(machine.home.notes)
    shutil.rmtree(machine.transcripts)
    machine.sql("DELETE FROM records WHERE text = ?", FIX)
    assert "lacks (1)" in refused(machine, path)


def test_void_marks_hour_cache_writes_and_long_texts_are_carried_and_outlast_a_poorer_copy(machine, laptop):
    long = "so " * (MAX_SPEECH // 3 - 1) + "end"
    machine.chat().turn(long, run("make"), "Done.")
    ingest(machine)
    machine.sql("""UPDATE records SET data = '{"void":"refused"}' WHERE kind = 'run'""")
    machine.sql("UPDATE records SET kind = 'usage', text = '', data = '[1,9,3,4,5]' WHERE kind = 'agent'")
    full = Path(shutil.copy(exported(machine), machine.root / "full.jsonl"))
    assert b'"data":[1,9,3,4],"hour_cache_writes":5' in full.read_bytes()

    def impoverish(entries):
        entries[3]["text"] = long[:100] + "…"
        del entries[4]["data"], entries[5]["hour_cache_writes"]
        entries[5]["time"] += 1

    poor = rewritten(exported(machine), impoverish)
    for order in ([full], [full, poor], [poor, full]):
        start_afresh(laptop)
        for path in order:
            take(laptop, path)
        assert laptop.sql("SELECT text, data FROM records ORDER BY id") == [
            (long, None),
            ("make", '{"void":"refused"}'),
            ("", "[1,9,3,4,5]"),
        ]


def test_an_import_masks_the_reply_to_a_question_for_a_password(machine, laptop):
    machine.chat().turn("log in", "What is the database password?").turn("PLACE")
    path = exported(machine)
    path.write_bytes(path.read_bytes().replace(b"PLACE", b"tr0ub4dor&3"))
    assert take(laptop, path).records == 3 and not files_holding(laptop, "tr0ub4dor")
