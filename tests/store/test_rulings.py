import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deja.store import rulings
from deja.store.home import Home
from deja.store.rulings import LESSON, REJECTED
from tests.stores import ingest


def home_in(folder):
    os.makedirs(folder, exist_ok=True)
    return Home(str(folder), f"{folder}/config.toml")


def holding(home, kind=REJECTED):
    return rulings.holding(SimpleNamespace(store=SimpleNamespace(home=home)), kind)


def test_a_ruling_is_switched_on_and_off_within_its_kind(tmp_path):
    home = home_in(tmp_path)
    assert holding(home) == set()
    assert rulings.switch(home, REJECTED, [-(1 << 63), 7]) == {-(1 << 63), 7}
    assert rulings.switch(home, REJECTED, [7]) == rulings.switch(home, LESSON, [7], on=False) == set()
    assert rulings.switch(home, LESSON, [7]) == rulings.switch(home, REJECTED, [7], on=False) == {7}
    assert (holding(home), holding(home, LESSON)) == ({-(1 << 63)}, {7})
    assert (tmp_path / "rulings").stat().st_mode & 0o077 == 0


def test_an_old_copy_does_not_bring_back_what_was_undone(tmp_path):
    home = home_in(tmp_path)
    rulings.switch(home, REJECTED, [1])
    old = rulings.every(home)
    rulings.switch(home, REJECTED, [1], on=False)
    assert rulings.merge(home, [*old, ("pinned_later", 5, 1)]) == 1
    assert holding(home) == set()
    assert ("pinned_later", 5, 1) in rulings.every(home)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.sampled_from(["on", "off", "pull"])), max_size=12))
def test_three_machines_converge_whatever_they_did_in_between(steps):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rulings, "sync", lambda path: None)
        homes = [home_in(f"{folder}/{n}") for n in range(3)]
        for machine, other, step in steps:
            if step == "pull":
                rulings.merge(homes[machine], rulings.every(homes[other]))
            else:
                rulings.switch(homes[machine], REJECTED, [other], step == "on")
                assert (other in holding(homes[machine])) == (step == "on")
        for machine, other in ((0, 1), (0, 2), (1, 0), (2, 1)):
            rulings.merge(homes[machine], rulings.every(homes[other]))
        assert rulings.every(homes[0]) == rulings.every(homes[1]) == rulings.every(homes[2])
        assert rulings.merge(homes[0], rulings.every(homes[2])) == 0


def test_a_line_that_was_cut_short_changes_nothing_and_spoils_no_other(tmp_path):
    home = home_in(tmp_path)
    for cut in range(len("rejected 345 12")):
        (tmp_path / "rulings").write_bytes(b"\0\xff\nrejected 345 11\n" + b"rejected 345 12"[:cut])
        rulings.switch(home, REJECTED, [6])
        assert holding(home) == {345, 6}


@pytest.mark.parametrize(
    "ruling",
    [("two words", 1, 1), ("", 1, 1), (3, 1, 1), ("a", 1 << 63, 1), ("a", 1, 0), ("a", True, 1), ("a", 1, "1")],
)
def test_what_could_not_stand_on_a_line_is_not_valid(ruling):
    assert rulings.is_valid("a", -1, 1) and not rulings.is_valid(*ruling)


def test_rulings_outlast_a_repair(machine):
    machine.chat().turn("why is the quokka slow", "The cursor leaks.")
    ingest(machine)
    rulings.switch(machine.home, LESSON, [9])
    Path(machine.home.store).write_bytes(b"no database" * 1000)
    machine.deja("doctor", "--repair", status=None)
    assert machine.hits("quokka") and holding(machine.home, LESSON) == {9}
