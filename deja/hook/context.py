"""What the hook knows of one context: a conversation's, or a subagent's. One small file each, of numbers and no text.

A line is the key of something that the context was given, or a letter and the numbers of some turns.
"""

from __future__ import annotations

from deja.hook.payload import Event
from deja.index.units import checksum
from deja.store.home import Home
from deja.store.seen import Seen
from deja.system import host
from deja.system.files import append, make_folder, read, remove

# Turns that bear on the last prompt; that edited a file which is open; that a subagent is to be told of, after the
# checksum of its type; and that a subagent of some type has started.
RELATED, BESIDE, TASK, STARTED = "r", "b", "t", "s"
OPENED, OWED = 1, 2  # keys in a context: it has had its opening block; it began before the store could give one


class Context:
    def __init__(self, home: Home, event: Event, subagent: str = "") -> None:
        self._folder, self._exists = home.shown, bool(event.session)
        self._path = f"{home.shown}/{checksum(f'{event.agent}:{event.session}{subagent}'):x}"

    def since_prompt(self) -> list[tuple[str, list[int]]]:
        """The lines after the last prompt's, so that a subagent that never started cannot confuse later ones."""
        lines = self._read()
        return lines[max([i + 1 for i, (letter, _) in enumerate(lines) if letter == RELATED], default=0) :]

    def has(self, key: int) -> bool:
        return any(key in numbers for letter, numbers in self._read() if not letter)

    def load(self, seen: Seen) -> None:
        for letter, numbers in self._read():
            if not letter:
                seen.shown.update(numbers)
            elif letter == RELATED:
                seen.related, seen.underway = numbers, True
            elif letter == BESIDE:
                seen.beside.update(numbers)

    def note(self, numbers: list[int], letter: str = "") -> None:
        """A disk that takes no more costs a repeated block, not the block."""
        try:
            if self._exists and (numbers or letter == RELATED):
                make_folder(self._folder)
                append(self._path, f"{letter} {' '.join(map(str, numbers))}\n".encode())
        except OSError:
            pass

    def lock(self) -> None:
        """Until this process ends. The hooks of parallel tool calls would otherwise say one thing twice."""
        try:
            if self._exists:
                make_folder(self._folder)
                host.locked(self._path).__enter__()
        except OSError:
            pass

    def reset(self) -> None:
        """Compaction drops earlier blocks from the context, so they may be shown again."""
        remove(self._path)

    def _read(self) -> list[tuple[str, list[int]]]:
        lines = read(self._path).decode(errors="replace").split("\n") if self._exists else []
        return [(line[:1] * line[:1].isalpha(), [int(n) for n in line.split() if _is_number(n)]) for line in lines]


def _is_number(word: str) -> bool:
    return word.isdecimal() and len(word) < 20
