import pytest

from deja.store import lock, syncing
from deja.system.files import remove
from tests.machine import Machine


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Three machines. In this process they start nothing in the background, and any sync begun elsewhere ends."""
    monkeypatch.setattr(syncing, "request", lambda _: None)
    monkeypatch.setattr(lock, "request_indexing", lambda _: None)
    machines = [Machine(tmp_path / name) for name in ("desk", "laptop", "server")]
    yield machines
    for machine in machines:
        remove(syncing.path(machine.home, syncing.PEERS))
        machine.settle()


@pytest.fixture
def desk(fleet):
    return fleet[0]


@pytest.fixture
def laptop(fleet):
    return fleet[1]


@pytest.fixture
def server(fleet):
    return fleet[2]


@pytest.fixture
def shared(tmp_path):
    return tmp_path / "shared"
