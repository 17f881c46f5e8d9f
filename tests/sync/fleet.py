"""Machines that sync within this process, which is quicker than the command line, and what they have to agree on."""

import os
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import zstandard

from deja.archive import intake, regrouping
from deja.archive.arrival import Imported
from deja.archive.forget import Selection, forget
from deja.archive.note_counts import Counts
from deja.ingest.run import editing
from deja.notes import changes, folder
from deja.notes.subjects import Reference
from deja.store import rulings
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.sync import joining, keys, peers, run, session
from deja.sync.outcome import Outcome, no_bars
from tests.stores import ingest, project_of


@contextmanager
def at(machine):
    """With that machine's home as this process's."""
    before, os.environ["HOME"] = os.environ["HOME"], str(machine.root)
    try:
        yield
    finally:
        os.environ["HOME"] = before


def index(*machines):
    for machine in machines:
        with at(machine):
            ingest(machine)


class _Turns:
    """One end of a connection. The two ends take turns, each in its own home, and it can be cut after some bytes."""

    turn = threading.Lock()

    def __init__(self, end, machine, budget):
        self.end, self.file, self.machine, self.budget, self.written = end, end.makefile("rb"), machine, budget, b""

    def __enter__(self):
        self.turn.acquire()
        os.environ["HOME"] = str(self.machine.root)
        return self

    def __exit__(self, *_):
        self.turn.release()

    def _waiting(self, action, *arguments):
        self.__exit__()
        try:
            return action(*arguments)
        except ConnectionResetError:
            return b""
        finally:
            self.__enter__()

    def read(self, length):
        return self._waiting(self.file.read, length)

    def readline(self, limit):
        return self._waiting(self.file.readline, limit)

    def write(self, data):
        allowed = data[: max(0, self.budget - len(self.written))]
        self.written += allowed
        self._waiting(self.end.sendall, allowed)
        if allowed != data:
            self.end.shutdown(socket.SHUT_RDWR)

    def flush(self):
        pass

    def close(self):
        self.file.close()
        self.end.close()


def meet(caller, host, cut_after=(1 << 40, 1 << 40)):
    """What `deja sync HOST` does, without ssh. The outcome's `wire` is all that crossed, unpacked."""
    near, far = (_Turns(*each) for each in zip(socket.socketpair(), (caller, host), cut_after, strict=True))
    faults, outcome = [], Outcome()

    def serve():
        with far:
            try:
                run.serve(host.home, far, far)
            except Exception as error:
                faults.append(error)
            far.close()

    thread = threading.Thread(target=serve)
    with at(caller):
        thread.start()
        try:
            with near:
                session.call(caller.home, session.Line(near, near, "host", outcome), no_bars)
        finally:
            near.close()
            thread.join()
            assert not faults, faults
    frames = (near.written + far.written).split(zstandard.FRAME_HEADER)
    unpacker = zstandard.ZstdDecompressor()
    outcome.wire = frames[0] + b"".join(
        unpacker.decompressobj().decompress(zstandard.FRAME_HEADER + frame) for frame in frames[1:]
    )
    return outcome


def through(machine, shared, key_from=None):
    """What `deja sync FOLDER` does."""
    with at(machine), run.alone(machine.home):
        peer = run.find(machine.home, str(shared))
        if not peer.writer or key_from:
            joining.join(machine.home, peer, key_from and key_of(key_from), True, lambda: None)
        return run.sync(machine.home, peer)


def key_of(machine):
    return keys.known(machine.home)[next(peer.key for peer in peers.load(machine.home) if peer.key)]


def parcels(shared):
    return sorted(Path(shared).glob("deja-*/*.age"))


def opened(shared, machine):
    """All that a folder holds, as a holder of the key can read it."""
    key = key_of(machine)
    return b"\n".join(zstandard.decompress(key.decrypt(path.read_bytes(), "")) for path in parcels(shared))


def forgets(machine, *references, here=False, **conditions):
    with at(machine):
        return forget(machine.home, Selection(references, **conditions), here)


def answer(machine, agree):
    with at(machine):
        intake.settle(machine.home, lambda _: agree, done := Imported())
    return done


def remember(machine, text, subject="team", section="", replaces=None, cwd=None):
    index(machine)
    with at(machine), Store(machine.home) as store:
        scope, old = Scope.by_hand(store), replaces and _reference(machine, replaces)
        changes.remember(scope, str(cwd or machine.root), text, "cli", "" if old else subject, section, old)


def remove(machine, text):
    changes.remove(machine.home, [_reference(machine, text)], "cli")


def _reference(machine, text):
    found = ((file, note) for file in folder.own_files(machine.home) for note in file.load().notes)
    file, note = next((file, note) for file, note in found if note.text == text and not note.replaced)
    return Reference(file, file.key(note), "", 0)


def merge(machine, source, target):
    with at(machine), editing(machine.home) as writer:
        if (projects := (project_of(machine, source), project_of(machine, target)))[0] != projects[1]:
            regrouping.merge(writer, *projects)


def split(machine, path):
    with at(machine), editing(machine.home) as writer:
        regrouping.split(writer, str(path))


def notes(machine):
    sheets = Counts(machine.home).sheets
    return sorted((sheet.subject.name, n.section, n.text, n.replaced) for sheet in sheets for n in sheet.notes)


def standing(machine):
    return sorted(text for *_, text, replaced in notes(machine) if not replaced)


def history(machine):
    return machine.sql(
        """SELECT session, title, branch, r.id >> 16 & 1048575, r.id & 65535, key, kind, time, rtrim(path, '/.'),
                  tool, text, target, detail, outcome, size, data
        FROM records r JOIN conversations c ON c.id = r.id >> 36 JOIN places p ON p.id = r.place
        WHERE agent != 'notes' ORDER BY session, r.id"""
    )


def grouping(machine):
    """Which conversations share a project."""
    sql = "SELECT group_concat(session) FROM conversations JOIN places p ON p.id = place WHERE agent != 'notes'"
    return sorted(sorted(row[0].split(",")) for row in machine.sql(f"{sql} GROUP BY project"))


def memory(machine):
    return history(machine), notes(machine), rulings.every(machine.home), grouping(machine)
