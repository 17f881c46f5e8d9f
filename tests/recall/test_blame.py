"""`deja blame`: who changed a file, how and why."""

import pytest

from deja.recall.blame import trace
from deja.store.reader import Store
from deja.store.scope import Scope
from tests import histories
from tests.machine import call, edit
from tests.stores import ingest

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


def test_a_line_is_traced_to_the_turn_that_wrote_it_wherever_it_stands_now(machine):
    filler = [f"limit_{n} = {n}" for n in range(30)]
    secret = "token = 'ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8'"
    first = [*filler, "def opened():", "    check(size)", "    return None", "idle = 60", secret, "size = pick(small)"]
    second = [*reversed(filler[:20]), "def closed():", "    drain(queue)", "    return None", "}"]
    chat = machine.chat().turn("add a pool", call("Write", {"file_path": "pool.py", "content": "\n".join(first)}))
    chat.turn("uploads hang", WHY, edit("pool.py", "idle = 60", "idle = 25"))
    chat.turn("close it too", edit("pool.py", "\n".join(filler[:20]), "\n".join(second)))
    chat.turn("more room", edit("pool.py", "pick(small)", "pick(largest)"))
    chat.turn("not this", edit("pool.py", "limit_29 = 28", "limit_29 = 29") | {"failed": True})
    turns = {
        "by_hand = True": None,
        "limit_29=29": 1,
        "limit_3 = 3": 1,
        **dict.fromkeys(["def opened():", "\tcheck(size)", "\treturn None"], 1),
        secret.replace("'", '"'): 1,
        "idle = 25": 2,
        "size = pick(largest)": 4,
        **dict.fromkeys(["def closed():", "    drain(queue)", "    return None", "}"], 3),
    }
    path = machine.project() / "pool.py"
    path.write_bytes("\ufeff".encode() + "\r\n".join(turns).encode())
    ingest(machine)
    with Store(machine.home) as store:
        scope = Scope.for_agent(store, str(path.parent))
        traced = [trace(scope, str(path), number).revision for number in range(1, len(turns) + 1)]
    assert [revision and revision.turn for revision in traced] == list(turns.values())

    [found] = blame(machine, "pool.py:8:5")
    assert (found["request"], found["reasons"], written([found])) == ("uploads hang", [WHY], ["idle = 25"])
    assert "this is about line 12" in machine.deja("blame", "pool.py:13", cwd="shop").stdout
    assert "no edit in the history wrote line 1;" in machine.deja("blame", "pool.py:1", cwd="shop", status=1).stderr
    assert "its last is 13" in machine.deja("blame", "pool.py:14", cwd="shop", status=2).stderr
    path.unlink()
    assert "is gone" in machine.deja("blame", "pool.py:1", cwd="shop", status=2).stderr


def test_a_name_that_ends_like_a_line_number_is_a_file_if_there_is_one(machine):
    machine.chat().turn("log it", edit("at 12:30", "a", "b"))
    (machine.project() / "at 12:30").write_text("b")
    assert written(blame(machine, "at 12:30")) == ["b"]
