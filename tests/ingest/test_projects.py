"""A project is a repository, wherever and however it is reached; and the config can keep one out."""

import shutil
from pathlib import Path

import pytest

from deja.store.log import spool
from tests.machine import edit, run
from tests.metered import Metered
from tests.stores import (
    QUESTION,
    content,
    files_holding,
    ingest,
    project_at,
    project_of,
    said,
    search_tables,
    solved,
    with_remote,
)


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def worktree(machine, path):
    machine.git("commit", "-q", "--allow-empty", "-m", "start", cwd=machine.project())
    machine.git("worktree", "add", "-q", path, cwd=machine.project())
    return path


def test_subfolders_worktrees_symlinks_and_clones_share_a_project(machine):
    shop = with_remote(machine, "shop", "https://me:s3cret@example.com/acme/shop.git")
    link = machine.root / "link"
    link.symlink_to(shop)
    clone = with_remote(machine, "second", "git@example.com:acme/shop")
    places = [shop, folder(shop / "src" / "api"), worktree(machine, machine.root / "feature"), link / "src", clone]
    chats = [solved(machine, place) for place in places]
    ingest(machine)
    assert {project_of(machine, chat) for chat in chats} == {project_at(machine, place) for place in places} == {1}
    assert not files_holding(machine, "s3cret")


@pytest.mark.parametrize("deleted_first", [False, True])
def test_work_in_a_deleted_worktree_stays_with_its_repository(machine, deleted_first):
    chat = solved(machine, worktree(machine, machine.root / "feature"))
    machine.chat("shop", "2026-01-01").turn("hello")
    if not deleted_first:
        ingest(machine)
    shutil.rmtree(chat.cwd)
    ingest(machine)
    assert project_of(machine, chat) == project_at(machine, machine.project())


def test_a_repository_keeps_its_project_through_a_move_and_a_new_remote(machine):
    chat = solved(machine, with_remote(machine, "shop", "https://example.com/acme/shop"))
    ingest(machine)
    moved = chat.cwd.rename(machine.root / "store")
    machine.git("remote", "set-url", "origin", "https://example.org/new/store", cwd=moved)
    assert project_at(machine, moved) == project_of(machine, chat)
    later = solved(machine, moved)
    ingest(machine)
    assert project_of(machine, later) == project_of(machine, chat)


def test_a_fresh_clone_in_the_same_place_is_the_same_project(machine):
    chat = solved(machine, with_remote(machine, "shop", "https://example.com/acme/shop"))
    ingest(machine)
    shutil.rmtree(chat.cwd)
    assert project_at(machine, with_remote(machine, "shop", "git@example.com:acme/shop")) == project_of(machine, chat)


def test_another_repository_in_the_same_place_is_another_project(machine):
    old = solved(machine, with_remote(machine, "app", "https://example.com/acme/app"))
    ingest(machine)
    shutil.rmtree(old.cwd)
    new = solved(machine, with_remote(machine, "app", "https://example.com/rival/app"))
    assert project_at(machine, new.cwd) is None
    ingest(machine, rebuild=True)
    assert project_at(machine, new.cwd) == project_of(machine, new) != project_of(machine, old)
    assert len({project["id"] for project in machine.json("projects")["projects"]}) == 2


def test_a_new_repository_where_a_moved_one_stood_is_another_project(machine):
    old = solved(machine, "app")
    ingest(machine)
    solved(machine, old.cwd.rename(machine.root / "app-old"))
    ingest(machine)
    assert project_at(machine, machine.project("app")) is None


def test_names_that_look_alike_do_not_join_projects(machine):
    chats = [solved(machine, name) for name in ("a/app", "b/app", "my-app", "my/app")]
    ingest(machine)
    assert len({project_of(machine, chat) for chat in chats}) == 4
    assert "3 projects are named" in machine.deja("projects", "merge", "app", "my-app", status=2).stderr


def test_a_repository_at_home_does_not_swallow_what_is_below_it(machine):
    machine.git("init", "-q", cwd=machine.root)
    chats = [solved(machine, place) for place in (machine.root, folder(machine.root / "a"), folder(machine.root / "b"))]
    ingest(machine)
    assert len({project_of(machine, chat) for chat in chats}) == 3
    assert project_at(machine, folder(machine.root / "c")) is None


def test_a_home_on_another_machine_does_not_swallow_its_projects(machine):
    for folder in (
        "/Users/nobody/.worktrees/spike",
        "/Users/nobody",
        "/Users/nobody/code/app",
        "/Users/nobody/code/api",
    ):
        machine.chat(Path(folder)).turn("hello", "Hello.")
    assert len(machine.json("projects")["projects"]) == 4


def test_a_folder_that_becomes_a_repository_keeps_its_history(machine):
    chat = solved(machine, folder(machine.root / "draft"))
    ingest(machine)
    machine.git("init", "-q", cwd=chat.cwd)
    assert project_at(machine, chat.cwd) == project_of(machine, chat)
    later = solved(machine, folder(chat.cwd / "src"))
    ingest(machine)
    assert project_of(machine, later) == project_of(machine, chat)
    assert len(machine.hits(QUESTION, "--project", "draft")) == 2


def test_each_turn_belongs_to_its_own_directory(machine):
    chat = solved(machine, "shop")
    chat.cwd = machine.project("blog")
    chat.turn("restyle the wombat feed", "The wombat feed is restyled.")
    assert [hit["turn"] for hit in machine.hits("wombat quokka", "--project", "blog")] == [2]


def test_a_merge_holds_for_old_and_new_work(machine):
    old, kept = solved(machine, "old"), machine.chat("shop").turn("hello")
    machine.deja("projects", "merge", "old", "shop")
    later = solved(machine, "old")
    ingest(machine)
    merged = search_tables(machine)
    ingest(machine, rebuild=True)
    assert search_tables(machine) == merged
    assert project_of(machine, old) == project_of(machine, later) == project_of(machine, kept)
    assert len(machine.hits(QUESTION, "--project", "shop")) == 2


@pytest.mark.parametrize("pattern", ["client", "~/code/client", "~/code/cli*"])
def test_an_excluded_project_is_not_indexed_until_it_is_let_back_in(machine, pattern):
    machine.configure(f'[projects]\nexclude = ["{pattern}"]')
    chat = solved(machine, folder(machine.project("client") / "src"))
    machine.chat("shop").turn("hello there")
    ingest(machine)
    chat.turn("more on the quokka")
    ingest(machine)
    assert said(machine) == ["hello there"] and not files_holding(machine, "quokka")
    machine.configure("")
    assert machine.hits(QUESTION)[0]["session"] == chat.session
    assert len(said(machine)) == 4


def test_excluding_hides_what_is_stored_and_loses_none_of_it(machine):
    chat = solved(machine, "client")
    ingest(machine)
    before = content(machine)
    chat.path.unlink()
    machine.configure('projects.exclude = ["client"]')
    assert machine.hits(QUESTION) == []
    ingest(machine, rebuild=True)
    machine.configure("")
    assert machine.hits(QUESTION) and content(machine) == before


def test_excluding_a_subfolder_takes_its_stored_work_out_of_search(machine):
    (machine.project() / "payroll").mkdir()
    solved(machine, machine.project() / "payroll")
    machine.chat().turn("restyle the storefront", "The storefront has a border.")
    ingest(machine)
    before = search_tables(machine)
    machine.configure('projects.exclude = ["~/code/shop/payroll"]')
    for rebuild in (False, True):
        ingest(machine, rebuild=rebuild)
        assert machine.hits(QUESTION) == [] and machine.hits("storefront")
    machine.configure("")
    ingest(machine)
    assert search_tables(machine) == before


@pytest.mark.parametrize("private", ["shop/payroll", "client"])
@pytest.mark.parametrize("begins_there", [False, True])
def test_no_command_shows_what_a_conversation_did_in_an_excluded_place(machine, private, begins_there):
    machine.project("client")
    shop, elsewhere = machine.project(), folder(machine.root / "code" / private)
    chat = Metered(machine, elsewhere if begins_there else shop)

    def in_private():
        chat.cwd = elsewhere
        chat.ask("raise the zebra salaries")
        chat.reply(20_000, edit(shop / "pay.py", "low", "zebra"), run("make zebra"), "Always pay zebra 7% ==> more.")

    if begins_there:
        in_private()
        chat.write(chat.line("ai-title", "", aiTitle="zebra salaries"))
    chat.cwd = shop
    chat.ask("restyle the storefront").reply(30_000, "The storefront has a border.")
    chat.cwd = elsewhere
    chat.reply(35_000, "The storefront border is paid for by zebra.")  # within a turn that began in the open
    in_private()
    page = machine.root / "page.html"
    commands = [
        *(("recall", "--json", query) for query in ("storefront border", "salaries", "==>")),
        ("why", "who pays for the storefront border?"),
        ("show", chat.session),
        ("budget", chat.session),
        ("blame", "pay.py"),
        ("how", "make"),
        ("digest",),
    ]

    def telling():
        ingest(machine)
        machine.deja("view", "--output", page, "--no-open")
        told = [command for command in commands if "zebra" in machine.deja(*command, cwd=shop, status=None).stdout]
        return told + ["view"] * ("zebra" in page.read_text())

    before = telling()
    assert len(before) >= 6
    machine.configure(f'projects.exclude = ["~/code/{private}"]')
    assert telling() == []
    assert "has a border" in machine.deja("show", chat.session).stdout
    assert machine.json("stats")["prompts"] == 1
    machine.configure("")
    assert telling() == before


@pytest.mark.parametrize("setting", ["exclude", "isolate"])
def test_a_merge_does_not_undo_what_the_config_says_of_a_project(machine, setting):
    solved(machine, "client")
    solved(machine, "shop")
    ingest(machine)
    machine.configure(f'projects.{setting} = ["client"]')
    assert "only one of client and shop" in machine.deja("projects", "merge", "client", "shop", status=2).stderr


@pytest.mark.parametrize("known", [False, True])
def test_prompts_in_an_excluded_project_are_not_logged(machine, known):
    machine.configure('projects.exclude = ["client"]')
    inside = folder(machine.project("client") / "src")
    if known:
        solved(machine, inside)
    ingest(machine)
    spool(machine.home, "prompt", "claude", "s1", str(inside), "the wombat merger", "", 0.01)
    spool(machine.home, "prompt", "claude", "s2", str(machine.project("shop")), "the open plan", "", 0.01)
    ingest(machine)
    assert machine.sql("SELECT prompt FROM events") == [("the open plan",)]
    assert not files_holding(machine, "wombat")
