"""Through a real Syncthing between two homes."""

from tests.stores import FIX, files_holding, said, solved
from tests.sync import fleet as on
from tests.sync.servers import eventually, syncthing


def test_history_and_notes_cross_and_a_forgotten_secret_leaves_both_copies_of_the_folder(desk, laptop):
    here, there = (machine.root / "Sync" for machine in (desk, laptop))

    def carried():
        eventually(lambda: len({frozenset(p.name for p in each.glob("deja-*/*")) for each in (here, there)}) == 1)

    solved(desk).turn("the password is on the wombat")
    on.remember(laptop, "Squash commits")
    with syncthing(desk, laptop):
        on.through(desk, here)
        carried()
        on.through(laptop, there, key_from=desk)
        assert FIX in said(laptop)
        on.forgets(laptop, matching="wombat")
        on.through(laptop, there)
        carried()
        on.through(desk, here)
        assert on.memory(desk) == on.memory(laptop) and on.standing(desk) == ["Squash commits"]
        carried()
    assert not files_holding(desk, "wombat") and b"wombat" not in on.opened(here, desk) + on.opened(there, desk)
    assert not [*here.rglob("*conflict*"), *there.rglob("*conflict*")]
