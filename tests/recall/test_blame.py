"""`deja blame`: who changed a file, how and why."""

import pytest

from tests import histories
from tests.machine import edit

WHY = "The gateway drops idle sockets after 30 seconds, so the timeout has to be shorter."


def blame(machine, path, cwd="shop"):
    return machine.json("blame", path, cwd=cwd, status=None)["changes"]


def written(changes):
    return [change["new"] for revision in changes for change in revision["edits"]]


def test_changes_come_newest_first_with_their_request_and_reason(machine):
    machine.chat(date="2026-03-04").turn("uploads hang", WHY, edit("net/pool.py", "idle = 60", "idle = 25"))
    machine.chat(date="2026-05-06").turn(
        "allow more connections and restyle the page",
        edit("net/pool.py", "size = 5", "size = 20"),
        edit("page.css", "red", "blue"),
        edit("pool.py", "a", "b"),
        edit("net/carpool.py", "a", "b"),
        "The banner colour is blue.\n\nThe size in pool.py is now 20.",
    )
    newer, older = blame(machine, "net/pool.py")
    assert written([newer, older]) == ["size = 20", "idle = 25"]
    assert (older["request"], older["reasons"]) == ("uploads hang", [WHY])
    assert newer["reasons"] == ["The size in pool.py is now 20."]
    assert "`idle = 60` → `idle = 25`" in machine.deja("blame", "net/pool.py", cwd="shop").stdout


def test_a_failed_edit_changed_nothing(machine):
    machine.chat().turn("change it", edit("pool.py", "a", "b") | {"failed": True})
    assert "does not exist" in machine.deja("blame", "pool.py", cwd="shop", status=1).stderr
    assert "is a directory" in machine.deja("blame", ".", cwd="shop", status=2).stderr


def test_it_says_when_the_file_has_changed_or_gone(machine):
    machine.chat().turn("uploads hang", edit("pool.py", "idle = 60", "idle = 25"))
    assert "(file gone)" in machine.deja("blame", "pool.py", cwd="shop").stdout
    (machine.project() / "pool.py").write_text("idle = 25\nsize = 3\n")
    assert "(file changed since)" in machine.deja("blame", "pool.py", cwd="shop").stdout
    (machine.project() / "pool.py").write_text("idle = 10\n")
    assert "no longer in it" in machine.deja("blame", "pool.py", cwd="shop").stdout


def test_a_file_is_followed_across_worktrees_and_clones_but_not_projects(machine):
    shop, clone, tree = machine.project(), machine.project("copy"), machine.root / "tree"
    for checkout in (shop, clone):
        machine.git("remote", "add", "origin", "https://example.com/acme/shop.git", cwd=checkout)
    machine.git("commit", "--allow-empty", "-m", "start", cwd=shop)
    machine.git("worktree", "add", tree, cwd=shop)
    places = {"tree": tree, "clone": clone, "gone": shop / ".claude/worktrees/gone", "other": machine.project("ledger")}
    for name, place in places.items():
        machine.chat(place).turn("change it", edit("net/pool.py", "old", name))
    machine.chat("ledger").turn("reach over", edit(str(shop / "net/pool.py"), "old", "outside"))
    (machine.root / "link").symlink_to(shop)
    for path in (shop / "net/pool.py", tree / "net/pool.py", machine.root / "link/net/pool.py"):
        assert sorted(written(blame(machine, path, machine.root))) == ["clone", "gone", "outside", "tree"]
    machine.configure('[projects]\nisolate = ["ledger"]\n')
    assert "outside" not in written(blame(machine, "net/pool.py"))


def test_files_outside_any_repository_are_found(machine):
    folder = machine.root / "scripts"
    folder.mkdir()
    machine.chat(folder).turn("tidy", edit("sub/50%_a.sh", "a", "b"), edit(str(machine.root / ".zshrc"), "c", "d"))
    assert written(blame(machine, "sub/50%_a.sh", folder)) == ["b"]
    assert written(blame(machine, "~/.zshrc", folder)) == ["d"]


@pytest.mark.parametrize("fixture", histories.HOMES)
def test_every_agents_edits_are_found(machine, fixture):
    histories.lay_out(fixture, machine.root)
    project = histories.PROJECT
    if fixture == "aider":  # whose history lies in a checkout that another agent has made known
        project = machine.chat(machine.root / "src" / "portal").turn("hello").cwd
    changes = blame(machine, f"{project}/ports.py", machine.root)
    assert any(histories.NEW.strip() in new for new in written(changes))
