"""An export, or what a sync brings, is taken whole or refused with a reason, and leaves a store that works."""

import io
import shutil
from pathlib import Path

import pytest
import zstandard

from deja.archive import export_format
from deja.archive.import_ import import_from
from deja.archive.parcel import Parcel
from deja.errors import DejaError, StoreDamagedError
from deja.store import rulings, syncing
from deja.sync import run, share
from tests.fuzz import mutants
from tests.fuzz.trials import fuzz
from tests.fuzz.uses import use_everything
from tests.machine import Machine, edit
from tests.machine import run as command
from tests.stores import exported, ingest, solved, start_afresh
from tests.sync import fleet


@pytest.fixture
def laptop(machine, monkeypatch):
    """Another machine, with some of all that travels."""
    monkeypatch.setattr(syncing, "request", lambda _: None)
    laptop = Machine(machine.root.with_name("laptop"))
    chat = solved(laptop).turn("mend it", command("make", "error: no rule", 2), edit("Makefile", "a", "b"), "Done.")
    other = laptop.chat("blog").turn("the axolotl draft", "Drafted.")
    for text in ("Round half up.", "Ship on Fridays."):
        fleet.remember(laptop, text, cwd=laptop.project())
    fleet.remove(laptop, "Ship on Fridays.")
    fleet.merge(laptop, other, chat)
    fleet.forgets(laptop, matching="axolotl")
    rulings.switch(laptop.home, rulings.REJECTED, [laptop.sql("SELECT key FROM records")[0][0]])
    return laptop


def is_taken(action, *arguments):
    try:
        action(*arguments)
    except StoreDamagedError:
        raise
    except DejaError:
        return False
    return True


def well_formed(sound, read, chance):
    """A mutant that passes the reader's checks, which most do not."""
    while not is_taken(read, mutant := mutants.several(mutants.of_content, sound, chance)):
        pass
    return mutant


def read_export(data):
    return list(export_format.read(io.BytesIO(data), "export"))


def test_any_export_is_imported_or_refused(machine, laptop):
    with fleet.at(laptop):
        sound = exported(laptop).read_bytes()

    def trial(chance):
        start_afresh(machine)
        for data in (well_formed(sound, read_export, chance) for _ in range(3)):  # each meets what the last one left
            import_from(machine.home, io.BytesIO(data), "export", lambda _: True)
        use_everything(machine, str(laptop.project()))

    fuzz(4, trial)


def test_any_file_in_a_shared_folder_is_taken_or_passed_over(machine, laptop):
    shared, saved = machine.root.with_name("shared"), machine.root.with_name("saved")
    fleet.through(laptop, shared)
    parcels, key = fleet.parcels(shared), fleet.key_of(laptop)
    shutil.copytree(shared, saved)

    def trial(chance):
        start_afresh(machine)
        shutil.rmtree(shared)
        shutil.copytree(saved, shared)
        for path in parcels:
            plain = well_formed(key.decrypt(path.read_bytes(), ""), lambda data: Parcel.decoded(data, ""), chance)
            data = key.encrypt(plain)
            path.with_name(f"{path.name.partition('-')[0]}-{len(data)}-{share._hash(data)}.age").write_bytes(data)
            if chance.random() < 0.5:
                path.write_bytes(mutants.of_bytes(path.read_bytes(), chance))
        fleet.through(machine, shared, key_from=laptop)
        data = Path(machine.home.data)
        kept = [*sorted(data.glob("sync/deja-*/*")), *map(data.joinpath, ("ties", "notes.counts", "forgotten"))]
        for path in filter(Path.exists, kept):
            path.write_bytes(mutants.of_bytes(path.read_bytes(), chance))
        fleet.through(machine, shared)
        use_everything(machine, str(laptop.project()))

    fuzz(3, trial)


def test_whatever_comes_down_a_connection_is_answered_or_refused(machine, laptop, monkeypatch):
    sent, write = [], fleet._Turns.write
    with monkeypatch.context() as patch:
        patch.setattr(
            fleet._Turns, "write", lambda end, data: (end.machine is laptop and sent.append(data), write(end, data))
        )
        fleet.meet(laptop, machine)
    greeting, *frames = sent
    assert any(zstandard.FRAME_HEADER in frame for frame in frames)

    def trial(chance):
        start_afresh(machine)
        at = chance.randrange(len(frames))
        body = mutants.several(mutants.of_content, frames[at][5:], chance)
        stream = b"".join(
            [greeting, *frames[:at], frames[at][:1], len(body).to_bytes(4, "big"), body, *frames[at + 1 :]]
        )
        stream = mutants.of_bytes(stream, chance) if chance.random() < 0.2 else stream
        run.serve(machine.home, io.BytesIO(stream), io.BytesIO())
        assert ingest(machine).unreadable == []

    fuzz(6, trial)
