"""Two machines exchange what each lacks, over a pair of streams.

Each opens with a line that names its protocol, and that every release will write and read alike. Then come frames of a
letter, a length and that many bytes: JSON, a parcel, or an error. Only one side writes at a time.

    caller  the sum of each bucket of its digests
    host    the buckets whose sums differ, and its digests in those
    caller  those that it wants, and its own in those buckets
    host    those that it wants
    caller  parcels
    host    parcels, and whether deletions wait for a yes
"""

from __future__ import annotations

import struct
from collections.abc import Set
from typing import IO, Any

import orjson

from deja import __version__
from deja.archive import intake, waiting
from deja.archive.parcel import LIMIT, Parcel
from deja.archive.stock import Stock, take_stock
from deja.errors import DejaError
from deja.ingest.run import Progress
from deja.records.record import Json
from deja.store.home import Home
from deja.sync.outcome import PROTOCOL, Bars, Outcome, machine_name

GREETING = b"deja-sync "
BUCKET = 32  # digests in each, on average
MAX_NOISE = 1 << 20  # bytes that a shell's start-up files may print before the greeting

_FRAME = struct.Struct(">cI")
_MESSAGE, _PARCEL, _ERROR = b"m", b"p", b"e"


class LostError(DejaError):
    """The other side has gone without a word."""


class Line:
    def __init__(self, reader: IO[bytes], writer: IO[bytes], other: str, outcome: Outcome) -> None:
        self.reader, self.writer, self.other, self.outcome = reader, writer, other, outcome

    def greet(self) -> None:
        hello = {"protocol": PROTOCOL, "deja": __version__, "machine": machine_name()}
        self._write(b"\n" + GREETING + orjson.dumps(hello) + b"\n")

    def greeted(self) -> Json:
        noise = 0
        while not (line := self.reader.readline(1 << 16)).startswith(GREETING):
            if not line or (noise := noise + len(line)) > MAX_NOISE:
                raise LostError(f"{self.other} did not answer as deja does")
        hello = self._parsed(line.removeprefix(GREETING))
        if (theirs := hello.get("protocol")) != PROTOCOL:
            where = "here" if isinstance(theirs, int) and theirs > PROTOCOL else "there"
            raise DejaError(
                f"deja {str(hello.get('deja'))[:20]} on {self.other} and {__version__} here cannot sync with each "
                f"other; upgrade deja {where}. Nothing was changed"
            )
        return hello

    def say(self, **message: object) -> None:
        self._send(_MESSAGE, orjson.dumps(message))

    def hear(self) -> Json:
        return self._parsed(self._receive(_MESSAGE)[1])

    def fail(self, error: Exception) -> None:
        self._send(_ERROR, str(error).encode(errors="replace"))

    def numbers(self, message: Json, name: str) -> list[int]:
        found = message.get(name)
        if not isinstance(found, list) or not all(type(each) is int for each in found):
            raise self._nonsense()
        return found

    def give(self, stock: Stock, wanted: Set[int], progress: Progress) -> None:
        self.say(conversations=[total := len(wanted & stock.conversations.keys())])
        for parcel in stock.parcels(wanted):
            self._send(_PARCEL, parcel.encoded())
            self.outcome.count(parcel)
            progress(self.outcome.sent, total)
        self.say(waiting=bool(waiting.load(stock.home)))

    def take(self, home: Home, progress: Progress) -> Json:
        """Returns the message that ends the parcels."""
        done, total = 0, sum(self.numbers(self.hear(), "conversations"))
        while (frame := self._receive(_PARCEL, _MESSAGE))[0] == _PARCEL:
            parcel = Parcel.decoded(frame[1], "what it was sent" if self.other == CALLER else f"what {self.other} sent")
            intake.take(home, parcel, self.outcome.received)
            progress(done := done + len(parcel.conversations), total)
        intake.finish(home, self.outcome.received)
        return self._parsed(frame[1])

    def _send(self, kind: bytes, data: bytes) -> None:
        try:
            self._write(_FRAME.pack(kind, len(data)) + data)
        except LostError:
            self._receive()  # raises what it said last, if anything

    def _write(self, data: bytes) -> None:
        try:
            self.writer.write(data)
            self.writer.flush()
        except OSError:
            raise self._lost() from None
        self.outcome.moved += len(data)

    def _receive(self, *expected: bytes) -> tuple[bytes, bytes]:
        kind, length = _FRAME.unpack(self._read(_FRAME.size))
        if kind not in (*expected, _ERROR) or length > LIMIT:
            raise self._nonsense()
        data = self._read(length)
        if kind == _ERROR:
            raise DejaError(f"on {self.other}: {data[:1000].decode(errors='replace')}")
        return kind, data

    def _read(self, length: int) -> bytes:
        if len(data := self.reader.read(length)) < length:
            raise self._lost()
        self.outcome.moved += length
        return data

    def _parsed(self, data: bytes) -> Json:
        try:
            message: Any = orjson.loads(data)
        except ValueError:
            raise self._nonsense() from None
        if not isinstance(message, dict):
            raise self._nonsense()
        return message

    def _lost(self) -> LostError:
        return LostError(f"the connection to {self.other} was lost; the next sync goes on from there")

    def _nonsense(self) -> DejaError:
        return DejaError(f"{self.other} sent what deja cannot read; does something else there write to the connection?")


CALLER = "the other machine"


def call(home: Home, line: Line, bars: Bars) -> None:
    line.greeted()
    line.greet()
    stock = take_stock(home, progress=bars("Preparing"))
    size = len(stock.offer) // BUCKET + 1
    line.say(sums=_sums(stock.offer, size))
    answer = line.hear()
    differing, theirs = set(line.numbers(answer, "buckets")), set(line.numbers(answer, "offer"))
    line.say(want=list(theirs - stock.known), offer=[each for each in stock.offer if each % size in differing])
    line.give(stock, set(line.numbers(line.hear(), "want")), bars("Sending"))
    line.outcome.waits_there = bool(line.take(home, bars("Receiving")).get("waiting"))


def answer(home: Home, line: Line) -> str:
    """The host's part. Returns the caller's name."""
    line.greet()
    name = str(line.greeted().get("machine"))[:100]
    stock = take_stock(home)
    size = len(sums := line.numbers(line.hear(), "sums") or [0])
    differing = {bucket for bucket, ours in enumerate(_sums(stock.offer, size)) if ours != sums[bucket]}
    line.say(buckets=list(differing), offer=[each for each in stock.offer if each % size in differing])
    reply = line.hear()
    line.say(want=list(set(line.numbers(reply, "offer")) - stock.known))
    line.take(home, lambda *_: None)
    line.give(stock, set(line.numbers(reply, "want")), lambda *_: None)
    return name


def _sums(digests: Set[int], size: int) -> list[int]:
    sums = [0] * size
    for digest in digests:
        sums[digest % size] ^= digest
    return sums
