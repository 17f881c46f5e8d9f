"""Sync through a shared folder: take what is new in it, add what it lacks, and clear out what should not stay.

A machine remembers what each file holds, so it reads a file once. What the folder holds is judged from the files that
are there now, so whatever goes missing is written again.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import orjson

from deja.archive import intake
from deja.archive.facts import Facts
from deja.archive.note_counts import marks_before
from deja.archive.parcel import Parcel
from deja.archive.stock import Stock, take_stock
from deja.errors import DejaError
from deja.store import syncing
from deja.store.home import Home
from deja.sync import joining
from deja.sync.outcome import Bars, Outcome, machine_name
from deja.sync.peers import Peer
from deja.sync.share import FACTS, HISTORY, File
from deja.system.files import listing, make_folder, read, remove, replace, size_of

SMALL, MANY = 64 << 10, 32  # bytes; and how many such files of a kind a machine has before it joins them


@dataclass
class Contents:
    """What a file holds, in numbers alone."""

    machine: str
    facts: list[int]  # the digests of those that never go out of date
    items: list[tuple[int, list[int], list[int]]]  # as `Parcel.contents` gives them

    @classmethod
    def of(cls, parcel: Parcel) -> Contents:
        items = list(parcel.contents())
        return cls(parcel.machine[:100], list(parcel.facts.digests() - {item[0] for item in items}), items)

    def digests(self) -> set[int]:
        return {*self.facts, *(item[0] for item in self.items)}

    def holds_any(self, keys: set[int]) -> bool:
        return bool(keys) and not all(keys.isdisjoint(each) for item in self.items for each in item[1:])


def sync(home: Home, peer: Peer, bars: Bars) -> Outcome:
    visit = _Visit(home, peer, bars)
    stock = take_stock(home, progress=bars("Preparing"))
    if visit.take(stock):
        stock = take_stock(home, reading=False, progress=bars("Preparing"))
    visit.give(stock)
    visit.scrub(stock)
    visit.tidy(stock)
    return visit.finish()


class _Visit:
    def __init__(self, home: Home, peer: Peer, bars: Bars) -> None:
        self.home, self.peer, self.bars, self.outcome = home, peer, bars, Outcome()
        self.share = joining.opened(home, peer)
        self.memory = syncing.path(home, peer.writer)
        make_folder(self.memory)
        self.files = {file: self._recall(file) for file in self.share.files()}  # None for one that is yet to be read
        self.unread: set[File] = set()
        self.refusal = ""
        for file, contents in list(self.files.items()):
            # Only its author knows that a file will never be whole. A placeholder may have no length.
            sound = (file.size, -1, 0) if contents else (file.size, -1)
            if file.part == peer.writer and size_of(self.share.path(file)) not in sound:
                self._remove(file)

    def take(self, stock: Stock) -> bool:
        """Returns whether anything was new. All the facts go in at once, so that deletions are counted together."""
        known, pooled = set(stock.known), Facts()
        for parcel in self._news(FACTS, known):
            pooled.add(parcel.facts)
        if took := bool(pooled):
            intake.take(self.home, Parcel(pooled), self.outcome.received)
        for parcel in self._news(HISTORY, known):
            intake.take(self.home, parcel, self.outcome.received)
            took = True
        intake.finish(self.home, self.outcome.received)
        return took

    def give(self, stock: Stock) -> None:
        wanted = stock.offer.difference(*(contents.digests() for contents in self.files.values() if contents))
        progress, total = self.bars("Sending"), len(wanted & stock.conversations.keys())
        for parcel in stock.parcels(wanted):
            self._write(parcel)
            self.outcome.count(parcel)
            progress(self.outcome.sent, total)

    def scrub(self, stock: Stock) -> None:
        """Replace each file that holds what was forgotten, whoever wrote it: that machine may never sync again."""
        known = {file: contents for file, contents in self.files.items() if contents}
        tainted = [file for file, contents in known.items() if contents.holds_any(stock.barred)]
        safe = set[int]().union(*(known[file].digests() for file in known.keys() - tainted if tainted))
        safe |= self._superseded(stock, [item for file in tainted for item in known[file].items])
        for file in tainted:
            if (parcel := self._read(file)) is None:
                continue
            self._write(parcel.only(parcel.digests() - safe).sifted(stock.barred))
            try:
                self._remove(file)
            except PermissionError:  # another account's, on a network share
                self.refusal = f"{file.part}/{file.name} holds what was forgotten, and only its machine may remove it"
            else:
                self.outcome.removed_files += 1

    def tidy(self, stock: Stock) -> None:
        """Drop this machine's files that later ones have made needless, and join its small ones."""
        own = {file: contents for file, contents in self.files.items() if contents and file.part == self.share.own}
        needless = self._superseded(stock, [item for contents in own.values() for item in contents.items])
        for file in [file for file, contents in own.items() if contents.digests() <= needless]:
            self._remove(file)
        for kind in (FACTS, HISTORY):
            small = [file for file in own if file in self.files and file.kind == kind and file.size < SMALL]
            if len(small) > MANY:
                self._join(small, needless)

    def finish(self) -> Outcome:
        for name in set(listing(self.memory)) - {file.hash for file in self.files}:
            remove(f"{self.memory}/{name}")
        self.peer.machines = {}
        for file, contents in self.files.items():
            with suppress(OSError):
                if contents and file.part != self.share.own:
                    written = int(os.stat(self.share.path(file)).st_mtime)
                    self.peer.machines[contents.machine] = max(written, self.peer.machines.get(contents.machine, 0))
        count = len(self.unread)
        late = f"waiting for {count:,} file{'s' * (count != 1)} in {self.peer.shown} to arrive whole" * bool(count)
        self.outcome.trouble = joining.strangers(self.peer) or self.refusal or late
        self.outcome.moved = self.share.moved
        return self.outcome

    def _news(self, kind: str, known: set[int]) -> Iterator[Parcel]:
        listed = [(file, contents) for file, contents in self.files.items() if file.kind == kind]
        due = [file for file, contents in listed if not (contents and contents.digests() <= known)]
        progress = self.bars("Receiving")
        for done, file in enumerate(due, 1):
            if (parcel := self._read(file)) and (wanted := parcel.digests() - known):
                yield parcel.only(wanted)
                known |= wanted
            if kind == HISTORY:
                progress(done, len(due))

    def _superseded(self, stock: Stock, items: list[tuple[int, list[int], list[int]]]) -> set[int]:
        """The digests of earlier states whose every part is in a present one. A pruned part may be nowhere else."""
        if not (old := [item for item in items if item[0] not in stock.offer]):
            return set()
        missing = {key for _, parts, _ in old for key in parts} - stock.barred
        for contents in filter(None, self.files.values()):
            for digest, parts, _ in contents.items:
                missing.difference_update(parts if digest in stock.offer else ())
        missing -= {mark for pair in stock.facts.removed.items() for mark in marks_before(*pair)}
        return {digest for digest, parts, _ in old if missing.isdisjoint(parts)}

    def _join(self, files: list[File], needless: set[int]) -> None:
        joined, members, seen = Parcel(), [], set(needless)
        for file in files:
            if parcel := self._read(file):
                joined.add(parcel.only(parcel.digests() - seen))
                seen |= parcel.digests()
                members.append(file)
        if len(members) > 1:
            for file in set(members) - {self._write(joined)}:
                self._remove(file)

    def _read(self, file: File) -> Parcel | None:
        try:
            parcel = self.share.read(file)
        except DejaError as error:
            self.refusal = str(error)
            return None
        if parcel is None:
            self.unread.add(file)
        elif not self.files[file]:
            self._remember(file, parcel)
        return parcel

    def _write(self, parcel: Parcel) -> File | None:
        if not parcel:
            return None
        parcel.machine = machine_name()
        self._remember(file := self.share.write(parcel), parcel)
        return file

    def _remove(self, file: File) -> None:
        self.share.remove(file)
        del self.files[file]

    def _remember(self, file: File, parcel: Parcel) -> None:
        self.files[file] = Contents.of(parcel)
        replace(f"{self.memory}/{file.hash}", orjson.dumps(self.files[file]))

    def _recall(self, file: File) -> Contents | None:
        try:
            return Contents(**orjson.loads(read(f"{self.memory}/{file.hash}")))
        except (ValueError, TypeError):
            return None
