"""Projects that are not one stay apart, and work that is one project's is found there."""

import json
import shutil
import uuid
from pathlib import Path

import pytest

from tests.machine import call, edit, run
from tests.stores import QUESTION, exported, ingest, project_at, project_of, search_tables, solved, take, with_remote

STARTER = "https://example.com/agency/starter.git"
RULE, ASK = "Deploys freeze in December every year.", "When do deploys freeze?"


def recalled(machine, where, prompt=QUESTION, word="quokka"):
    ingest(machine)
    found = word in machine.block(prompt, where)
    machine.settle()
    return found


def set_remote(machine, checkout, url):
    machine.git("remote", "set-url", "origin", url, cwd=checkout)


def commit(machine, checkout):
    machine.git("commit", "-q", "--allow-empty", "-m", "start", cwd=checkout)


def codex_solved(machine, cwd, remote):
    session = str(uuid.uuid4())
    rows = [
        ("session_meta", {"id": session, "cwd": str(cwd), "git": {"branch": "main", "repository_url": remote}}),
        ("event_msg", {"type": "user_message", "message": f"the ledger export times out ({session})"}),
        ("event_msg", {"type": "agent_message", "message": "The ledger export timed out on the quokka cursor."}),
    ]
    path = machine.root / ".codex/sessions/2026/03/04" / f"rollout-2026-03-04T10-00-00-{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = ({"timestamp": "2026-03-04T10:00:00Z", "type": kind, "payload": payload} for kind, payload in rows)
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def on_branch(chat, branch):
    chat.path.write_bytes(chat.path.read_bytes().replace(b'"gitBranch":"main"', f'"gitBranch":"{branch}"'.encode()))


@pytest.mark.parametrize("leaves", ["acme", "globex"])
@pytest.mark.parametrize("how", [("set-url", "origin", "git@example.com:own/app"), ("rename", "origin", "upstream")])
def test_a_clone_of_a_starter_leaves_with_its_history_and_notes_when_its_remote_changes(machine, leaves, how):
    acme, globex = (with_remote(machine, name, STARTER) for name in ("acme", "globex"))
    solved(machine, acme)
    machine.deja("remember", RULE, cwd=acme)
    machine.chat(globex).turn("hello")
    assert recalled(machine, globex)
    machine.git("remote", *how, cwd=machine.project(leaves))
    assert project_at(machine, machine.project(leaves)) is None  # the hook does not wait for the worker to notice
    assert recalled(machine, acme) and not recalled(machine, globex)
    assert recalled(machine, acme, ASK, "December") and not recalled(machine, globex, ASK, "December")
    assert {project["name"] for project in machine.json("projects")["projects"]} == {"acme", "globex"}


@pytest.mark.parametrize("noticed", [False, True])
def test_a_later_clone_of_a_starter_does_not_join_one_that_has_moved_on(machine, noticed):
    acme = solved(machine, with_remote(machine, "acme", STARTER)).cwd
    ingest(machine)
    set_remote(machine, acme, "https://example.com/acme/portal")
    if noticed:
        ingest(machine)
        shutil.rmtree(acme)
    assert project_at(machine, with_remote(machine, "globex", STARTER)) is None


def test_a_new_repository_without_a_remote_does_not_inherit_from_a_deleted_one(machine):
    old = solved(machine, "app")
    ingest(machine)
    shutil.rmtree(old.cwd)
    machine.chat("app").turn("hello")
    assert not recalled(machine, "app")
    ingest(machine, rebuild=True)
    assert not recalled(machine, "app") and machine.hits(QUESTION)


def test_a_repository_that_is_restored_from_a_backup_keeps_its_history(machine):
    app = solved(machine, "app").cwd
    ingest(machine)
    copy = shutil.copytree(app, machine.root / "backup")
    shutil.rmtree(app)
    copy.rename(app)
    assert recalled(machine, "app")


@pytest.mark.parametrize("mounted", [False, True])
def test_repositories_that_had_one_container_path_go_by_their_remotes(machine, mounted):
    shop, clinic = (with_remote(machine, name, f"https://example.com/acme/{name}") for name in ("shop", "clinic"))
    workspace = clinic if mounted else "/no-such-workspace"
    codex_solved(machine, workspace, "git@example.com:acme/shop.git")
    assert recalled(machine, shop) and not recalled(machine, clinic)
    codex_solved(machine, workspace, "git@example.com:acme/clinic.git")
    assert recalled(machine, clinic) and len(machine.hits("quokka", "--project", shop)) == 1


@pytest.mark.parametrize("named", ["client", "~/code/client", "id"])
@pytest.mark.parametrize("merge", [("client", "shop"), ("shop", "client")])
def test_a_split_undoes_a_merge(machine, named, merge):
    solved(machine, "client")
    machine.chat("shop").turn("hello")
    machine.deja("remember", RULE, cwd="client")
    before = machine.json("projects")["projects"]
    machine.deja("projects", "merge", *merge)
    assert recalled(machine, "shop")
    uid = next(project["id"] for project in before if project["name"] == "client")
    assert "Split client" in machine.deja("projects", "split", uid if named == "id" else named).stdout
    assert sorted(map(str, machine.json("projects")["projects"])) == sorted(map(str, before))
    assert recalled(machine, "client") and not recalled(machine, "shop")
    assert not recalled(machine, "shop", ASK, "December")
    derived = search_tables(machine)
    ingest(machine, rebuild=True)
    assert search_tables(machine) == derived


def test_clones_that_were_split_stay_apart(machine):
    acme, globex = (with_remote(machine, name, STARTER) for name in ("acme", "globex"))
    solved(machine, acme)
    machine.chat(globex).turn("hello")
    machine.deja("projects", "split", ".", cwd=globex)
    machine.chat(globex).turn("hello again")
    assert recalled(machine, acme) and not recalled(machine, globex)


def test_a_checkout_that_is_named_as_its_remote_can_be_split_by_name(machine):
    for name in ("api", "web"):
        machine.chat(with_remote(machine, name, f"https://example.com/acme/{name}")).turn("hello")
    machine.deja("projects", "merge", "api", "web")
    assert "Split api" in machine.deja("projects", "split", "api").stdout


def test_a_split_needs_something_to_split(machine):
    solved(machine, "shop")
    assert "nothing to split" in machine.deja("projects", "split", "shop", status=2).stderr
    assert "is not one checkout" in machine.deja("projects", "split", "nowhere", status=2).stderr


def test_projects_that_the_user_merged_stay_one_when_a_remote_changes(machine):
    solved(machine, with_remote(machine, "api", "https://example.com/acme/api"))
    web = machine.chat(with_remote(machine, "web", "https://example.com/acme/web")).turn("hello").cwd
    machine.deja("projects", "merge", "api", "web")
    set_remote(machine, web, "https://example.com/acme/site")
    assert recalled(machine, web)


def test_notes_follow_the_project_and_not_its_path(machine):
    machine.chat("shop").turn("hello")
    machine.deja("remember", RULE, cwd="shop")
    old = machine.project("shop").rename(machine.root / "code/shop-old")
    machine.deja("remember", "Invoices go out on Fridays.", cwd="shop")
    machine.chat(old).turn("hello again")
    assert recalled(machine, old, ASK, "December") and not recalled(machine, "shop", ASK, "December")
    assert "Fridays" not in machine.deja("notes", "show", cwd=old).stdout
    assert "December" not in machine.deja("notes", "show", cwd="shop").stdout


@pytest.mark.parametrize(
    ("folder", "branch", "joins"),
    [("shop-uploads", "uploads", True), ("shop.worktrees/a", "uploads", True), ("shop-old", "main", False)],
)
def test_a_removed_worktree_beside_a_repository_is_known_by_its_branch(machine, folder, branch, joins):
    shop = machine.project()
    commit(machine, shop)
    machine.git("branch", "uploads", cwd=shop)
    machine.git("pack-refs", "--all", cwd=shop)
    on_branch(solved(machine, shop.parent / folder), branch)
    assert recalled(machine, shop) == joins


def test_a_submodule_is_part_of_each_superproject_and_joins_none(machine):
    commit(machine, machine.project("lib"))
    for name in ("shop", "clinic"):
        add = ("-c", "protocol.file.allow=always", "submodule", "add", machine.project("lib"), "vendor/lib")
        machine.git(*add, cwd=machine.project(name))
        set_remote(machine, machine.project(name) / "vendor/lib", "https://example.com/open/lib")
    solved(machine, machine.project("shop") / "vendor/lib")
    assert recalled(machine, "shop") and not recalled(machine, machine.project("clinic") / "vendor/lib")


@pytest.mark.parametrize(
    "step", [edit("shop/export.py", "a", "b"), call("Read", {"file_path": "shop/export.py"}), run("cd shop && make")]
)
def test_work_from_a_folder_above_is_found_in_its_repository_and_in_the_folder(machine, step):
    shop, clinic = machine.project("shop"), machine.project("clinic")
    chat = machine.chat(shop.parent).turn("the ledger export times out, find out why")
    ingest(machine)
    chat.path.write_bytes(chat.path.read_bytes() + b"".join(_steps(machine, chat, step)))
    machine.chat(shop).turn("why are invoices late?", "Invoices are late because the wombat queue is paused nightly.")
    assert recalled(machine, shop) and recalled(machine, shop.parent) and not recalled(machine, clinic)
    assert not recalled(machine, shop.parent, "why is the wombat queue paused?", "wombat")
    machine.configure('projects.exclude = ["shop"]')
    assert machine.hits(QUESTION) == []


def _steps(machine, chat, step):
    """The lines of a turn after its prompt."""
    other = machine.chat(chat.cwd, session=chat.session)
    other.path = machine.root / "draft.jsonl"
    other.turn("", step, "The ledger export timed out because the quokka cursor was never closed.")
    return other.path.read_bytes().splitlines(keepends=True)[1:]


def test_a_turn_that_touches_two_repositories_is_neither_one_s(machine):
    shop, clinic = machine.project("shop"), machine.project("clinic")
    steps = edit("shop/a.py", "a", "b"), edit("clinic/a.py", "a", "b")
    machine.chat(shop.parent).turn(
        "the ledger export times out", *steps, "The quokka cursor timed the ledger export out."
    )
    assert not recalled(machine, shop) and not recalled(machine, clinic)


def test_windows_folders_make_one_project_with_its_name(machine):
    chats = [solved(machine, Path(cwd)) for cwd in ("C:\\Users\\sam\\shop", "c:\\Users\\sam\\shop\\src")]
    chats.append(solved(machine, Path("\\\\wsl.localhost\\Ubuntu" + str(machine.project("api")).replace("/", "\\"))))
    assert {project["name"] for project in machine.json("projects")["projects"]} == {"shop", "api"}
    assert project_of(machine, chats[0]) == project_of(machine, chats[1])
    assert recalled(machine, "api")


def test_an_import_does_not_bring_back_a_remote_that_was_given_up(machine):
    acme = solved(machine, with_remote(machine, "acme", STARTER)).cwd
    saved = exported(machine)
    set_remote(machine, acme, "https://example.com/acme/portal")
    ingest(machine)
    take(machine, saved)
    assert project_at(machine, with_remote(machine, "globex", STARTER)) is None
