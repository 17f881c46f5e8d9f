"""Through a real OpenSSH server."""

import pytest

from deja.errors import DejaError
from deja.sync import peers, run
from tests.machine import DEJA
from tests.stores import FIX, said, solved
from tests.sync import fleet as on
from tests.sync.servers import openssh


@pytest.fixture
def far(laptop, server, tmp_path):
    """The server, which the laptop's ssh knows."""
    with openssh(server, tmp_path / "ssh") as folder:
        laptop.env["PATH"] = f"{folder}:{laptop.env['PATH']}"
        yield server


def put(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_both_ways_with_a_deja_that_only_a_login_shell_finds(laptop, far):
    put(far.root / "my tools" / "deja", f'exec {DEJA} "$@"')
    (far.root / ".profile").write_text('echo Good morning\nPATH="$HOME/my tools:$PATH"\n')
    solved(far)
    laptop.chat("blog").turn("hello")
    assert "far: received 1 conversation; sent 1 conversation." in laptop.deja("sync", "far").stdout
    assert on.memory(laptop) == on.memory(far) and FIX in said(laptop)
    assert [peer.kind for each in (laptop, far) for peer in peers.load(each.home)] == ["ssh", "visitor"]
    assert "reaches the other machines (far)" in laptop.deja("forget", "--matching", "quokka", "--dry-run").stdout


def test_a_host_without_a_deja_that_can_sync_is_named_and_not_kept(laptop, far):
    assert "deja was not found on far" in laptop.deja("sync", "far", "--deja", "/nowhere/deja", status=2).stderr
    put(far.root / ".local/lib/deja/deja", "echo \"Error: No such command 'sync'.\" >&2; exit 2")
    assert "too old to sync" in laptop.deja("sync", "far", status=2).stderr
    assert not peers.load(laptop.home) and not (laptop.root / laptop.home.store).exists()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("-oProxyCommand=x", "neither a host"),
        ("", "neither a host"),
        ("code", "./code or ssh://code"),
        ("far:/x", "alone"),
    ],
)
def test_what_is_no_plain_host_never_reaches_ssh(laptop, monkeypatch, typed, message):
    monkeypatch.chdir(laptop.project().parent.parent)
    with pytest.raises(DejaError, match=message):
        run.find(laptop.home, typed)
