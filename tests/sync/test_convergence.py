"""Whatever three machines do, in whatever order they sync, and wherever a sync breaks off, they end up alike."""

import json
import os
import random
from contextlib import suppress

import pytest

from deja.archive import fact_merge, note_counts, regrouping
from deja.archive.forget import Selection, forget
from deja.errors import DejaError
from deja.store import integrity, rulings
from deja.store.write import revisions
from deja.sync import share
from tests.machine import run
from tests.stores import said, search_tables, with_remote
from tests.sync import fleet as on

SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "0 8").split()))  # the first, and the one after the last
STEPS = 45
DATES = ("2019-01-01", "2026-03-04", "2031-06-01")  # each machine's clock is wrong in its own way
BREAKS = (
    (note_counts.Counts, "save"),
    (fact_merge.FactMerge, "merge"),
    (revisions, "take"),
    (regrouping, "apply"),
    (share.Share, "write"),
    (share.Share, "remove"),
)


class KilledError(DejaError):
    pass


class Story:
    """Things that people do, at random. It keeps what has to survive, and what must not."""

    def __init__(self, seed, fleet, shared, monkeypatch):
        self.random, self.fleet, self.shared, self.monkeypatch = random.Random(seed), fleet, shared, monkeypatch
        self.chats, self.spoken, self.noted, self.gone, self.secrets, self.count = [], set(), set(), set(), set(), 0
        self.pinned, chance = set(), random.Random(-seed)
        monkeypatch.setattr(os, "urandom", chance.randbytes)  # ids decide between equals
        for machine in fleet:
            for name in ("shop", "blog"):
                with_remote(machine, name, f"https://example.com/acme/{name}")
            on.through(machine, shared, key_from=fleet[0] if machine is not fleet[0] else None)

    def word(self, kind):
        self.count += 1
        return f"{kind} number {self.count}x"

    def talk(self, machine):
        project = self.random.choice(["shop", "blog", "unpushed"])
        self.chats.append((machine, machine.chat(project, DATES[self.fleet.index(machine)])))
        self._turn(*self.chats[-1])

    def go_on(self, _):
        if self.chats:
            self._turn(*self.random.choice(self.chats))

    def go_on_elsewhere(self, machine):
        """With a copy of the transcript."""
        if self.chats:
            _, chat = self.random.choice(self.chats)
            if not any(owner is machine and other.session == chat.session for owner, other in self.chats):
                twin = machine.chat(chat.cwd, DATES[self.fleet.index(machine)], chat.session)
                self.chats.append((machine, twin.write(chat.path.read_bytes())))
                self._turn(machine, twin)

    def rename(self, _):
        if self.chats:
            title = {"type": "custom-title", "customTitle": self.random.choice(["Apples", "Pears"])}
            self.random.choice(self.chats)[1].write(json.dumps(title).encode() + b"\n")

    def note(self, machine):
        self.noted.add(text := self.word("note"))
        on.remember(machine, text, self.random.choice(["team", "style"]), self.random.choice(["", "Deploys"]))

    def change_note(self, machine):
        if not (texts := on.standing(machine)):
            return
        old, how = self.random.choice(texts), self.random.choice(["replace", "remove", "edit", "pin"])
        subject = next(name for name, _, text, _ in on.notes(machine) if text == old).removesuffix(".md")
        new = old if how == "pin" else self.word("note")
        if how == "replace":
            on.remember(machine, new, replaces=old)
        else:
            on.remove(machine, old)
            if how != "remove":
                on.remember(machine, new, subject, "Pinned" * (how == "pin"))
        if how != "pin":
            self.noted = self.noted - {old} | ({new} if how != "remove" else set())
            self.gone.add(old)
        else:
            self.pinned.add(old)  # under another heading it is another note, which a rival removal misses

    def forget(self, machine):
        on.index(machine)
        if texts := said(machine, "user") + on.standing(machine):
            text = self.random.choice(texts)
            with on.at(machine):
                forget(machine.home, Selection(matching=text))
            self.spoken.discard(text)
            self.noted.discard(text)
            self.secrets.add(text)

    def reject(self, machine):
        rulings.switch(machine.home, rulings.REJECTED, [self.random.randrange(3)], self.random.random() < 0.6)

    def regroup(self, machine):
        on.index(machine)
        here = {session for group in on.grouping(machine) for session in group}
        if len(chats := [chat for _, chat in self.chats if chat.session in here]) < 2:
            return
        if self.random.random() < 0.65:
            on.merge(machine, *self.random.sample(chats, 2))
        else:
            with suppress(DejaError):  # it may be all of its project
                on.split(machine, machine.project(self.random.choice(["shop", "blog"])))

    def sync(self, machine):
        other = self.random.choice([each for each in self.fleet if each is not machine])
        with self.monkeypatch.context() as patch, suppress(KilledError):
            if breaking := self.random.random() < 0.3:
                patch.setattr(*(place := self.random.choice(BREAKS)), self._failing(getattr(*place)))
            if self.random.random() < 0.5:
                on.through(machine, self.shared)
            elif breaking:
                with suppress(DejaError):
                    on.meet(machine, other, (self.random.randrange(3000), self.random.randrange(3000)))
            else:
                on.meet(machine, other)

    def _failing(self, proper):
        left = [self.random.randrange(3)]

        def failing(*arguments, **options):
            left[0] -= 1
            if left[0] == -1:
                raise KilledError("killed")
            return proper(*arguments, **options)

        return failing

    def _turn(self, machine, chat):
        self.spoken.add(prompt := self.word("prompt"))
        chat.turn(prompt, run("make", "error: no rule", self.random.randrange(2)), self.word("reply"))

    def tell(self):
        deeds = [self.talk, self.go_on, self.note, self.change_note, self.regroup] * 2 + [self.sync] * 7
        deeds += [self.go_on_elsewhere, self.rename, self.forget, self.reject]
        for _ in range(STEPS):
            deed, machine = self.random.choice(deeds), self.random.choice(self.fleet)
            print(machine.root.name, deed.__name__)
            deed(machine)


@pytest.mark.parametrize("seed", SEEDS)
def test_three_machines_end_with_one_memory(seed, fleet, shared, monkeypatch):
    story = Story(seed, fleet, shared, monkeypatch)
    story.tell()

    def everyone_syncs():
        moved = 0
        for number, machine in enumerate(fleet):
            outcome = on.through(machine, shared) if seed % 2 else on.meet(machine, fleet[number - 1])
            moved += outcome.sent + outcome.sent_notes + on.answer(machine, True).agreed
        return moved, [on.memory(machine) for machine in fleet]

    before, rounds = None, 0
    while before != (before := everyone_syncs()) or before[0]:
        assert (rounds := rounds + 1) < 6
    first, *others = before[1]
    for other in others:
        for ours, theirs in zip(first, other, strict=True):
            assert ours == theirs
    machine, pinned = fleet[0], story.pinned
    assert sorted(said(machine, "user")) == sorted(story.spoken)
    assert story.noted - story.gone <= set(on.standing(machine)) <= story.noted | pinned
    assert not integrity.archive_damage(machine.home)
    indexed = search_tables(machine)
    with on.at(machine):
        on.ingest(machine, rebuild=True)
    assert {name: rows for name, rows in search_tables(machine).items() if name in ("passages", "words")} == {
        name: indexed[name] for name in ("passages", "words")
    }
    on.through(machine, shared)
    left = on.opened(shared, machine).decode()
    assert not [secret for secret in story.secrets - pinned - story.gone if secret in left]
