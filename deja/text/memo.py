"""Remember what a function of one text gave, in bounded memory. The fast zone cannot afford `functools`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, AnyStr, TypeVar

    Result = TypeVar("Result")

ENTRY_CHARACTERS = 100  # a longer text counts as several entries


class _Memo(dict["Any", "Any"]):
    def __init__(self, function: Callable[[Any], Any], entries: int) -> None:
        self.function = function
        self.entries = self.room = entries

    def __missing__(self, text: str | bytes) -> Any:
        if self.room <= 0:
            self.clear()
            self.room = self.entries
        self.room -= 1 + len(text) // ENTRY_CHARACTERS
        found = self[text] = self.function(text)
        return found


def remembered(entries: int) -> Callable[[Callable[[AnyStr], Result]], Callable[[AnyStr], Result]]:
    """A decorator under which a repeated call runs no Python. Results are shared, so they must not be changed."""
    return lambda function: _Memo(function, entries).__getitem__
