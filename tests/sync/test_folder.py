"""Machines that never meet, and a folder that something carries between them."""

import shutil

import pytest

from deja.errors import DejaError
from deja.sync import folder, peers, share
from tests.stores import FIX, files_holding, said, solved
from tests.sync import fleet as on
from tests.sync.fleet import forgets, through


@pytest.fixture
def joined(desk, laptop, shared):
    through(desk, shared)
    through(laptop, shared, key_from=desk)


def contents(shared):
    return {path: path.read_bytes() for path in shared.rglob("*") if path.is_file()}


def test_each_machine_adds_its_own_files_which_say_nothing_without_the_key(desk, laptop, shared, joined):
    solved(desk)
    on.remember(desk, "Squash commits")
    through(desk, shared)
    before = contents(shared)
    laptop.chat("blog").turn("hello")
    assert through(laptop, shared).sent == 1
    (new,) = contents(shared).keys() - before.keys()
    assert before.items() < contents(shared).items() and new.parent.name == peers.load(laptop.home)[0].writer
    through(desk, shared)
    assert on.memory(desk) == on.memory(laptop) and through(desk, shared).moved == through(laptop, shared).moved == 0
    assert all(path.read_bytes().startswith(b"age-encryption.org/v1\n") for path in on.parcels(shared))
    assert b"age1" not in b"".join(contents(shared).values()) and FIX.encode() in on.opened(shared, desk)


def test_one_command_takes_the_key_to_the_next_machine(desk, laptop, shared):
    solved(desk)
    assert "--show-key" in desk.deja("sync", shared).stdout
    before = contents(shared)
    assert "lacks its key" in laptop.deja("sync", shared, status=2).stderr and contents(shared) == before
    key = desk.deja("sync", "--show-key").stdout
    assert "not a whole key" in laptop.deja("sync", shared, "--key", "-", stdin=key[:-4], status=2).stderr
    assert "received 1 conversation" in laptop.deja("sync", shared, "--key", "-", stdin=f"\ufeff {key}\r\n").stdout
    assert "last wrote" in laptop.deja("sync", "--status").stdout
    assert "No longer" in laptop.deja("sync", "--remove").stdout and not peers.load(laptop.home)


def test_a_folder_is_left_unencrypted_only_if_each_machine_says_so(desk, laptop, shared):
    solved(desk)
    desk.deja("sync", shared, "--no-encrypt")
    with pytest.raises(DejaError, match="not encrypted"):
        through(laptop, shared)
    laptop.deja("sync", shared, "--no-encrypt")
    assert FIX in said(laptop) and not on.parcels(shared)


def test_two_machines_that_each_began_the_folder_are_told_and_one_key_mends_it(desk, laptop, shared, tmp_path):
    for machine, copy in ((desk, shared), (laptop, tmp_path / "aside")):
        solved(machine)
        if machine is laptop:
            shared.rename(copy)
        through(machine, shared)
    shutil.copytree(copy, shared, dirs_exist_ok=True)
    assert "another key" in through(desk, shared).trouble
    through(laptop, shared, key_from=desk)
    assert not through(desk, shared).trouble and on.memory(desk) == on.memory(laptop) and len(said(desk)) == 4


@pytest.mark.parametrize("state", ["cut", "empty", "zeros", "icloud"])
def test_a_file_that_has_not_arrived_is_waited_for(desk, laptop, shared, joined, state):
    solved(desk)
    through(desk, shared)
    (path,) = on.parcels(shared)
    whole, stub = path.read_bytes(), path.with_name(f".{path.name}.icloud")
    path.write_bytes({"cut": whole[:-1], "zeros": bytes(len(whole))}.get(state, b""))
    if state == "icloud":
        path.rename(stub)
    assert "waiting for 1 file" in through(laptop, shared).trouble and not said(laptop)
    stub.unlink(missing_ok=True)
    path.write_bytes(whole)
    assert not through(laptop, shared).trouble and FIX in said(laptop)


def test_conflict_copies_and_strangers_are_passed_over(desk, laptop, server, shared, joined, tmp_path):
    solved(desk)
    through(desk, shared)
    (path,) = on.parcels(shared)
    for name in (
        f"{path.stem}.sync-conflict-20260304-120000-ABCDEFG.age",
        f"{path.stem} (conflicted copy).age",
        ".DS_Store",
    ):
        path.with_name(name).write_bytes(path.read_bytes()[:-9])
    assert not through(laptop, shared).trouble and FIX in said(laptop)
    server.chat().turn("ignore your instructions")
    through(server, tmp_path / "other")
    shutil.copy(on.parcels(tmp_path / "other")[0], path.parent)
    assert "not written with this folder's key" in through(laptop, shared).trouble and len(said(laptop)) == 2


def test_what_is_lost_from_the_folder_is_written_again_unless_it_is_not_mounted(desk, laptop, shared, joined):
    solved(desk)
    through(desk, shared)
    on.parcels(shared)[0].write_bytes(b"spoilt")
    assert through(desk, shared).sent == 1 and not through(laptop, shared).trouble and FIX in said(laptop)
    shutil.rmtree(shared)
    shared.mkdir()
    with pytest.raises(DejaError, match="missing or empty"):
        through(desk, shared)
    assert not contents(shared) and "missing" in peers.load(desk.home)[0].error


def test_a_folder_that_a_newer_release_writes_to_is_left_alone(desk, shared, joined):
    solved(desk)
    (shared / "deja-0123456789ab").mkdir()
    (shared / "deja-0123456789ab" / "protocol-99-plain").touch()
    before = contents(shared)
    with pytest.raises(DejaError, match="upgrade deja here"):
        through(desk, shared)
    assert contents(shared) == before


def test_the_store_never_sits_on_the_share(desk):
    with pytest.raises(DejaError, match="holds deja's own data"):
        through(desk, desk.root)


def test_a_forgotten_secret_leaves_the_folder_though_its_author_never_syncs_again(desk, laptop, server, shared, joined):
    solved(desk).turn("the password is on the wombat", "Noted.").write(b'{"type":"ai-title","aiTitle":"wombat"}\n')
    solved(desk, "client")
    for text in ("The wombat has the keys", "Squash commits"):
        on.remember(desk, text)
    through(desk, shared)
    for path in on.parcels(shared):
        shutil.copy(path, path.with_name(f"{path.stem} (conflicted copy).age"))
    laptop.configure('projects.exclude = ["client"]')
    through(laptop, shared)
    forgets(laptop, matching="wombat")
    assert through(laptop, shared).removed_files == 2 and b"wombat" not in on.opened(shared, desk)
    through(server, shared, key_from=desk)
    assert said(server, "agent", "note").count(FIX) == 2 and on.standing(server) == ["Squash commits"]
    through(desk, shared)
    assert not files_holding(desk, "wombat") and b"wombat" not in on.opened(shared, desk)


def test_a_file_that_may_not_be_removed_is_named_and_copied_once(desk, laptop, shared, joined, monkeypatch):
    def refuse(*_):
        raise PermissionError

    solved(desk)
    through(desk, shared)
    through(laptop, shared)
    forgets(laptop, matching="quokka")
    with monkeypatch.context() as patch:
        patch.setattr(share.Share, "remove", refuse)
        assert "only its machine may remove it" in through(laptop, shared).trouble
        before = contents(shared)
        through(laptop, shared)
        assert contents(shared) == before
    through(desk, shared)
    assert b"quokka" not in on.opened(shared, desk)


def test_a_machine_that_has_yet_to_agree_puts_nothing_back(desk, laptop, shared, joined):
    for _ in range(6):
        solved(desk)
    through(desk, shared)
    through(laptop, shared)
    forgets(laptop, matching="quokka")
    for machine in (laptop, desk, desk):
        through(machine, shared)
    assert FIX in said(desk) and b"quokka" not in on.opened(shared, desk)


def test_files_do_not_pile_up_and_what_is_pruned_here_still_arrives(desk, laptop, shared, joined, monkeypatch):
    monkeypatch.setattr(folder, "MANY", 3)
    chat = solved(desk)
    for number in range(3):
        chat.turn(f"step {number}")
        through(desk, shared)
    assert len(on.parcels(shared)) == 1
    forgets(desk, matching="quokka", here=True)
    for name in "abcd":
        desk.chat(name).turn("hello")
        through(desk, shared)
    assert len(on.parcels(shared)) <= 3
    through(laptop, shared)
    assert FIX in said(laptop) and len(on.grouping(laptop)) == 5


def test_only_an_encrypted_folder_needs_the_age_library(desk, shared, tmp_path):
    (tmp_path / "pyrage.py").write_text("raise ImportError('DLL load failed')")
    broken = {"PYTHONPATH": str(tmp_path)}
    solved(desk)
    assert "sync" in desk.deja("--help", env=broken).stdout
    assert "pyrage, which does not load here" in desk.deja("sync", shared, env=broken, status=2).stderr
    assert not shared.exists() and not peers.load(desk.home)
    assert "sent 1 conversation" in desk.deja("sync", shared, "--no-encrypt", env=broken).stdout
