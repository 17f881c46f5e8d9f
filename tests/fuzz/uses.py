"""What has to work on any store, however odd the input that it was made from."""

import shutil
from pathlib import Path

from deja.evidence import render, transcript
from deja.recall.browse.listing import recent
from deja.recall.digest.subjects import digest_of
from deja.recall.lessons import listing
from deja.recall.moments.opening import opening
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import Machine
from tests.stores import exported, take


def use_everything(machine, folder="/home/dev/src/portal"):
    with Store(machine.home) as store:
        for each in recent(Scope.by_hand(store), 100):
            each.as_json()
            list(map(transcript.described, Scope.by_hand(store).turns(each.conversation.id)))
        render.lines(*digest_of(Scope.by_hand(store, folder), "", by_hand=True).entries())
        scope = Scope.for_agent(store, folder)
        render.lines(*opening(scope, "claude").entries)
        for lesson in listing.listed(scope):
            listing.as_json(scope, lesson)
    other = Machine(machine.root.with_name("other"))
    try:
        take(other, exported(machine))  # an export that is refused would stop every sync too
    finally:
        shutil.rmtree(other.root)
        (machine.root / "memory.jsonl").unlink(missing_ok=True)
    assert not (faults := logged(machine)), faults


def logged(machine):
    """And start the log afresh."""
    log = Path(machine.home.log)
    lines = log.read_text().splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return [line.partition(" ")[2] for line in lines]
