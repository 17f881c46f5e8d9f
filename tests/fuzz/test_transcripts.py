"""Damage to an agent's files costs only what it touches, and whatever is taken in can be shown and exported."""

import re

import pytest

from deja.errors import DejaError
from deja.ingest import prepare
from deja.sources import all_sources
from tests.fuzz import mutants
from tests.fuzz.trials import fuzz
from tests.fuzz.uses import logged, use_everything
from tests.histories import HOMES, agent_of, files_of, lay_out
from tests.stores import ingest, start_afresh

FIXTURES = ["claude-code", *HOMES]
UNFORESEEN = re.compile(r"(?<!Deja)Error: |is not searchable")


class Sample:
    """A fixture in a home, with the files beside its transcripts, which readers open too."""

    def __init__(self, fixture, home):
        before = set(home.rglob("*"))
        lay_out(fixture, home)
        self.agent = agent_of(fixture)
        self.sound = {path: path.read_bytes() for path in sorted(set(home.rglob("*")) - before) if path.is_file()}
        self.transcripts = [path for path in files_of(self.agent, home) if path in self.sound]
        self.damaged = None

    def damage(self, chance):
        """One file, after mending the last. Returns the transcripts that may be touched."""
        if self.damaged:
            self.damaged.write_bytes(self.sound[self.damaged])
        self.damaged = chance.choice(chance.choice((self.transcripts, list(self.sound))))
        mutants.damage(self.damaged, chance)
        return [self.damaged] if self.damaged in self.transcripts else self.transcripts[:2]


@pytest.mark.parametrize("fixture", FIXTURES)
def test_a_reader_passes_over_damage(fixture, machine):
    sample = Sample(fixture, machine.root)
    source = all_sources()[sample.agent]

    def trial(chance):
        for path in sample.damage(chance):
            try:
                batch = source.read(str(path), {})
            except (DejaError, OSError):  # a file that is one document, or that names another, is refused with a reason
                continue
            for transcript in batch.transcripts + source.read(str(path), batch.cursor).transcripts:
                prepare.prepare(sample.agent, transcript, 0, whole=True)

    fuzz(30 if fixture in ("claude-code", "codex") else 6, trial, fixture)


def test_whatever_is_read_can_be_stored_used_and_carried_elsewhere(machine):
    one_each = {agent_of(fixture): fixture for fixture in reversed(FIXTURES)}  # variants may share a file's name
    samples = [Sample(fixture, machine.root) for fixture in one_each.values()]

    def trial(chance):
        start_afresh(machine)
        for sample in samples:
            sample.damage(chance)
        unforeseen = [problem for problem in ingest(machine).unreadable if UNFORESEEN.search(problem)]
        assert not unforeseen, [problem[-200:] for problem in unforeseen]
        logged(machine)
        use_everything(machine)

    fuzz(1, trial)
