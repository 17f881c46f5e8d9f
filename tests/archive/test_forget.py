"""What is forgotten is in none of deja's files, and nothing brings it back."""

import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from deja.archive.forget import Selection, forget
from deja.archive.repair import repair
from deja.ingest import purge
from deja.notes import archiving, audit, folder
from deja.store import tombstones
from deja.store.home import backups_of
from deja.store.log import log, spool
from tests.machine import FIXTURES, call, edit, run
from tests.stores import (
    QUESTION,
    back_up,
    content,
    die,
    files_holding,
    fork_of,
    forked,
    ingest,
    overwrite,
    said,
    search_tables,
    short,
    solved,
    subagent_of,
    with_remote,
)


def titled(chat, title):
    return chat.write(json.dumps({"type": "ai-title", "aiTitle": title}).encode() + b"\n")


def bystander(machine, project="shop"):
    return machine.chat(project, "2026-05-01").turn("rename the wombat module", "Renamed the wombat module.")


def assert_gone_for_good(machine, *words):
    """Not in any file, nor after a rebuild, which also has to agree with the search tables as they were left."""
    for word in words:
        assert files_holding(machine, word) == [], word
    ingest(machine)
    tables = search_tables(machine)
    ingest(machine, rebuild=True)
    assert search_tables(machine) == tables
    for word in words:
        assert files_holding(machine, word) == [], word


def test_a_conversation_leaves_every_file(machine):
    machine.hook_command()
    kept = bystander(machine)
    chat = titled(solved(machine), "The axolotl affair")
    subagent_of(machine, chat, "look for the numbat", "The numbat is in the logs.")
    ingest(machine)
    assert "quokka" in machine.block("ledger export timed out on the quokka cursor")
    machine.settle()
    spool(machine.home, "prompt", "claude", chat.session, str(chat.cwd), "the pangolin prompt", "", 0.01)
    log(machine.home, "test", "quokka")
    machine.deja("view", "--no-open")
    back_up(machine)
    with closing(sqlite3.connect(machine.home.store)) as idle_reader:  # it keeps the write-ahead log in being
        idle_reader.execute("SELECT * FROM meta").fetchall()
        done = machine.deja("forget", short(machine, chat), "--yes")
        assert not os.path.exists(machine.home.shown)
        assert_gone_for_good(machine, "quokka", "axolotl", "numbat", "pangolin", "ledger")
    assert "original transcripts remain" in done.stdout and chat.path.exists()
    assert machine.sql("SELECT session FROM conversations") == [(kept.session,)]
    assert len(files_holding(machine, "wombat")) == 2  # the store, and the backup that took the old one's place
    chat.turn("more about the quokka")
    spool(machine.home, "prompt", "claude", chat.session, str(chat.cwd), "more about the quokka", "", 0.01)
    ingest(machine)
    assert_gone_for_good(machine, "quokka")


@pytest.mark.parametrize("target", ["origin", "fork"])
def test_turns_shared_through_a_fork_go_from_both(machine, target):
    origin = titled(solved(machine), "Quokka cursor")
    chats = {"origin": origin, "fork": fork_of(machine, origin).turn("the fork's own turn")}
    origin.turn("the origin's own turn")
    done = machine.deja("forget", chats[target].session, "--yes")
    assert "shared through a fork" in done.stdout
    assert_gone_for_good(machine, "quokka")
    assert said(machine) == [f"the {'fork' if target == 'origin' else 'origin'}'s own turn"]


def test_one_turn_can_go_and_the_others_keep_their_numbers(machine):
    chat = machine.chat().turn("one").turn("two quokka", "Quokka.").turn("three")
    forget(machine.home, Selection((f"{chat.session}:2",)))
    chat.turn("four")
    assert_gone_for_good(machine, "quokka")
    assert machine.sql("SELECT id >> 16 & 1048575, text FROM records") == [(1, "one"), (3, "three"), (4, "four")]


def test_a_project_goes_with_its_name_and_new_work_is_indexed_again(machine):
    bystander(machine, "blog")
    machine.git("remote", "add", "origin", "https://example.com/acme/takeover", cwd=machine.project("takeover"))
    chat = titled(solved(machine, "takeover"), "The axolotl affair")
    subagent_of(machine, chat, "look for the numbat", "Found.")
    machine.chat("takeover").write(b'{"type":"summary"}\n')
    machine.deja("remember", "The pangolin signs on Friday", cwd="takeover")
    spool(machine.home, "prompt", "claude", "unsaved", str(chat.cwd), "the echidna prompt", "", 0.01)
    back_up(machine)
    assert "projects.exclude" in machine.deja("forget", "--project", "takeover", "--yes").stdout
    assert_gone_for_good(machine, "takeover", "quokka", "axolotl", "numbat", "pangolin", "echidna")
    assert [project["name"] for project in machine.json("projects")["projects"]] == ["blog"]
    chat.turn("a fresh start")
    ingest(machine)
    assert said(machine)[2:] == ["a fresh start"]
    assert_gone_for_good(machine, "quokka", "axolotl")


@pytest.mark.parametrize("agent", ["aider", "codex", "copilot", "gemini", "pi", "qwen"])
def test_other_agents_history_of_a_project_goes_too(machine, agent):
    shutil.copytree(FIXTURES / agent, machine.root, dirs_exist_ok=True)
    if agent == "aider":
        machine.chat(machine.root / "src" / "portal").turn("hello")
    assert ingest(machine).conversations[agent]
    forget(machine.home, Selection(project="portal"))
    assert_gone_for_good(machine, "portal", "parse_port")


def test_an_excluded_projects_history_can_be_forgotten(machine):
    first, _ = solved(machine, "client"), solved(machine, "client")
    ingest(machine)
    machine.configure('projects.exclude = ["client"]')
    forget(machine.home, Selection((first.session,)))
    assert len(said(machine)) == 2
    forget(machine.home, Selection(project="client"))
    machine.configure("")
    assert_gone_for_good(machine, "quokka")


def test_before_takes_old_turns_and_leaves_new_ones_and_notes(machine):
    solved(machine, date="2025-01-01")
    spanning = solved(machine, date="2025-06-01")
    spanning.time = spanning.time.replace(year=2026)
    spanning.turn("a year later")
    machine.chat("blog", "2025-01-01").turn("old, but in another project")
    machine.deja("remember", "Always squash commits", cwd="shop")
    machine.deja("forget", "--before", "2026-01-01", "--project", "shop", "--yes")
    assert_gone_for_good(machine, "quokka")
    assert sorted(said(machine)) == ["a year later", "old, but in another project"]
    machine.deja("forget", "--before", "2099-01-01", "--yes")
    assert said(machine, "user", "note") == ["Always squash commits"]


def test_matching_takes_the_text_from_everywhere_and_no_more(machine):
    vault = machine.root / "vault"
    vault.mkdir()
    (vault / "people.md").write_text("- Zaphod Beeblebrox owes money\n- Arthur makes tea\n")
    machine.configure(f'notes.folders = ["{vault}"]')
    chat = titled(machine.chat(), "Mail to Zaphod Beeblebrox")
    chat.turn("write to ZAPHOD\n  beeblebrox", run("mail 'Zaphod Beeblebrox'"), "Sent.")
    chat.turn("again", run("make", "error: Zaphod Beeblebrox", exit=2), edit("a", "zaphod beeblebrox", "x"), "Done.")
    titled(bystander(machine), "Renaming")
    for note in ("Zaphod Beeblebrox has the keys", "Ford has a towel", "Ask Zaphod Beeblebrox first"):
        machine.deja("remember", note, cwd="shop")
    machine.deja("notes", "remove", machine.hits("ask first", "--agent", "notes")[0]["id"] + ":3")
    spool(machine.home, "prompt", "claude", "other", "/", "who is Zaphod Beeblebrox", "", 0.01)
    back_up(machine)
    machine.deja("forget", "--matching", "zaphod beeblebrox", "--yes")
    assert_gone_for_good(machine, "zaphod", "beeblebrox")
    assert {"Sent.", "again", "Done."} < set(said(machine))
    assert sorted(said(machine, "note")) == ["Arthur makes tea", "Ford has a towel"]
    assert ("Renaming",) in machine.sql("SELECT title FROM conversations")
    assert "Zaphod" in (vault / "people.md").read_text()


def test_a_note_that_is_written_again_is_not_lost_to_its_old_tombstone(machine):
    chat = bystander(machine)
    machine.deja("remember", "Deploy on Fridays", cwd="shop")
    forget(machine.home, Selection(matching="fridays"))
    machine.deja("remember", "Deploy on Fridays", cwd="shop")
    before = [row for row in content(machine) if row[1] == "notes"]
    forget(machine.home, Selection((chat.session,)))
    assert machine.hits("deploy fridays") and content(machine) == before


def test_matching_is_literal_and_says_where_the_text_stays(machine):
    machine.chat("acme").turn("100% of acme").turn("a_c")
    assert "nothing matches" in machine.deja("forget", "--matching", "1%e", "--yes", status=1).stderr
    assert "only --project removes" in machine.deja("forget", "--matching", "acme", "--yes").stderr
    assert said(machine) == ["a_c"]


def test_nothing_goes_without_consent(machine):
    chat = solved(machine)
    ingest(machine)
    before = content(machine)
    assert "Would forget 2 records in 1 conversation" in machine.deja("forget", chat.session, "--dry-run", "-y").stdout
    (listed,) = machine.json("forget", "--matching", "quokka", "--dry-run")["conversations"]
    assert (listed["session"], listed["records"], listed["whole"]) == (chat.session, 1, False)
    for answer in ("", "n\n"):
        assert "--yes" in machine.deja("forget", chat.session, stdin=answer, status=2).stderr
    for flags in ([], ["--matching", " "], ["--project", ""], [""], ["--before", "soon"], [chat.session, "unknown"]):
        machine.deja("forget", *flags, "--yes", status=2)
    assert content(machine) == before and not os.path.exists(machine.home.forgotten)
    machine.deja("forget", chat.session, stdin="y\n")
    assert content(machine) == []


def test_tombstones_hold_only_keys_and_either_copy_restores_the_other(machine):
    solved(machine)
    forget(machine.home, Selection(matching="quokka"))
    keys = tombstones.load(machine.home)
    assert Path(machine.home.forgotten).read_text().split() == list(map(tombstones.spelled, keys)) != []
    os.unlink(machine.home.forgotten)
    assert_gone_for_good(machine, "quokka")
    assert tombstones.load(machine.home) == keys
    os.unlink(machine.home.store)
    assert_gone_for_good(machine, "quokka")
    assert len(said(machine)) == 1


def test_repair_from_an_older_backup_brings_nothing_back(machine):
    bystander(machine, "blog")
    ingest(machine)
    solved(machine, "takeover")
    ingest(machine)
    older = shutil.copy(back_up(machine), machine.root)
    forget(machine.home, Selection(project="takeover"))
    shutil.rmtree(machine.transcripts)
    os.unlink(backups_of(machine.home)[0])
    shutil.copy(older, f"{machine.home.backups}/store-20260101T000000Z-routine.db.zst")
    os.unlink(machine.home.store)
    repair(machine.home)
    assert_gone_for_good(machine, "quokka", "takeover")
    assert len(said(machine)) == 2


@pytest.mark.parametrize("step", ["delete", "scrub"])
def test_the_next_pass_finishes_a_forget_that_was_killed(machine, monkeypatch, step):
    chat = solved(machine)
    ingest(machine)
    back_up(machine)
    with monkeypatch.context() as patch:
        proper = getattr(purge, step)
        patch.setattr(purge, step, lambda *args: die() if tombstones.load(machine.home) else proper(*args))
        assert forked(lambda: forget(machine.home, Selection((chat.session,)))) == -signal.SIGKILL
    assert files_holding(machine, "quokka")
    ingest(machine)
    assert_gone_for_good(machine, "quokka")


def test_a_damaged_store_that_was_set_aside_is_named_and_left(machine):
    solved(machine)
    ingest(machine)
    overwrite(machine, 0, bytes(50))
    kept = repair(machine.home).set_aside
    assert kept in machine.deja("forget", "--matching", "quokka", "--yes").stderr
    assert files_holding(machine, "quokka") == [os.path.basename(kept)]
    assert machine.hits(QUESTION)


@pytest.mark.parametrize(
    "selection", [Selection(matching="norwell"), Selection(project="shop")], ids=["text", "project"]
)
@pytest.mark.parametrize(
    "step",
    [(tombstones, "add"), (archiving, "erase"), (folder, "write"), (tombstones, "end")],
    ids=lambda step: step[1],
)
def test_a_killed_forget_is_finished_in_the_notes_and_their_log(machine, monkeypatch, selection, step):
    machine.chat().turn("the Norwell figure")
    for note in ("Norwell pays late", "Norwell was fined"):
        machine.deja("remember", note, cwd="shop")
    machine.deja("notes", "remove", machine.hits("fined")[0]["id"] + ":2")
    machine.deja("remember", "Squash commits", "--subject", "style")
    holders = set(files_holding(machine, "norwell"))
    with monkeypatch.context() as patch:
        patch.setattr(*step, lambda *_: die())
        assert forked(lambda: forget(machine.home, selection)) == -signal.SIGKILL
    assert set() < set(files_holding(machine, "norwell")) <= holders
    assert not machine.hits("norwell")
    assert_gone_for_good(machine, "norwell")
    assert [entry.text for entry in audit.entries(machine.home)] == said(machine, "note") == ["Squash commits"]


@pytest.mark.parametrize("word", ["bash", "edit", "opus", "shop", "code", "main", "partial", "claude", "4242"])
def test_matching_looks_at_text_only(machine, word):
    chat = titled(machine.chat(), "Rounding")
    read = call("Read", {"file_path": "src/cart.py", "limit": 5})
    chat.turn("go", run("pytest"), edit("src/cart.py", "a", "b"), read, "Done.")
    reply = {"role": "assistant", "id": "m", "model": "claude-opus", "content": "Hi.", "usage": {"input_tokens": 4242}}
    chat.write(chat.line("assistant", "", message=reply))
    machine.deja("remember", "Squash commits", cwd="shop")
    spool(machine.home, "prompt", "claude", "other", str(chat.cwd), "hello", "", 0.01)
    ingest(machine)
    before = content(machine), audit.entries(machine.home), machine.sql("SELECT * FROM events")
    assert not forget(machine.home, Selection(matching=word))
    assert (content(machine), audit.entries(machine.home), machine.sql("SELECT * FROM events")) == before


def test_matching_takes_a_files_name_and_names_a_branch(machine):
    machine.chat().turn("go", edit("clients/domain.py", "a", "b"), edit("cart.py", "a", "b"))
    assert "in the branch of 1 conversation" in machine.deja("forget", "--matching", "main", "--yes").stderr
    assert [row[19].rpartition("/")[2] for row in content(machine)] == ["", "cart.py"]


@pytest.fixture
def shop(machine):
    """A repository with work in its root, two subfolders and a worktree, and a note."""
    root = machine.project()
    machine.git("commit", "-q", "--allow-empty", "-m", "start", cwd=root)
    machine.git("worktree", "add", "-q", root.with_name("shop-tax"), cwd=root)
    for name in ("shop", "shop/acme", "shop/acme/api", "shop/acme2", "shop-tax"):
        root.parent.joinpath(name).mkdir(exist_ok=True)
        machine.chat(root.parent / name).turn(name)
    (root / "docs").mkdir()
    (machine.root / "link").symlink_to(root / "acme")
    machine.chat("blog").turn("blog")
    machine.deja("remember", "note", cwd=root)
    return root


SHOP = {"shop", "shop/acme", "shop/acme/api", "shop/acme2", "shop-tax", "note"}


@pytest.mark.parametrize(
    ("path", "deleted", "taken"),
    [
        ("acme", "", {"shop/acme", "shop/acme/api"}),
        ("~/link/", "", {"shop/acme", "shop/acme/api"}),
        ("acme", "shop/acme", {"shop/acme", "shop/acme/api"}),
        ("../shop-tax", "", {"shop-tax"}),
        ("../shop-tax", "shop-tax", {"shop-tax"}),
        (".", "", SHOP),
        ("~/code/shop", "shop", SHOP),
    ],
)
def test_a_path_takes_only_what_is_under_it(machine, shop, path, deleted, taken):
    if deleted:
        shutil.rmtree(shop.parent / deleted)
    machine.deja("forget", "--project", path, "--yes", cwd=shop if shop.exists() else None)
    assert set(said(machine, "user", "note")) == (SHOP | {"blog"}) - taken


def test_a_conversation_that_only_visited_the_folder_keeps_the_rest_and_its_title(machine, shop):
    chat = titled(machine.chat(shop).turn("before"), "Rounding")
    chat.cwd = shop / "acme"
    chat.turn("the quokka visit")
    machine.deja("forget", "--project", "./acme", "--yes", cwd=shop)
    assert_gone_for_good(machine, "quokka")
    assert "before" in said(machine) and ("Rounding",) in machine.sql("SELECT title FROM conversations")


def test_a_path_that_names_nothing_or_two_things_is_refused(machine, shop):
    for name in ("acme", "a/twin", "b/twin"):
        machine.chat(name).turn("hello")
    ingest(machine)
    before = content(machine)
    refusals = {"code/diary": "no work", "docs": "no work", "acm": "no work", "acme": "./acme", "twin": "give an id"}
    for path, message in (refusals | dict.fromkeys(("..", "~", "/"), "give an id")).items():
        assert message in machine.deja("forget", "--project", path, "--yes", cwd=shop, status=2).stderr
    assert content(machine) == before


def test_of_two_repositories_that_have_had_a_path_only_the_one_there_now_goes(machine):
    for owner in ("acme", "rival"):
        shutil.rmtree(machine.root / "code", ignore_errors=True)
        root = with_remote(machine, "app", f"https://example.com/{owner}/app")
        machine.chat(root).turn(owner)
        ingest(machine)
    shutil.move(root, machine.root / "away")
    assert "give an id" in machine.deja("forget", "--project", root, "--yes", status=2).stderr
    shutil.move(machine.root / "away", root)
    assert "which stays" in machine.deja("forget", "--project", root, "--yes").stderr
    assert said(machine) == ["acme"]


def test_a_windows_path_is_found_in_any_spelling(machine):
    for name in ("C:/Work/shop", "C:/Work/shop2"):
        machine.chat(Path(name)).turn(name)
    machine.deja("forget", "--project", "c:\\work\\Shop\\", "--yes")
    assert said(machine) == ["C:/Work/shop2"]


@pytest.mark.parametrize("answer", ["", "n\n", "y\n"])
def test_a_purge_without_a_terminal_needs_yes(machine, answer):
    hook = machine.hook_command()
    solved(machine)
    ingest(machine)
    assert "--yes" in machine.deja("uninstall", "--purge", stdin=answer, status=2).stderr
    assert said(machine) and machine.hook_command() == hook
