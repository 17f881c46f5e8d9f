"""Find which of many phrases a text holds, without searching all of a long text for each."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

SHORT = 400  # characters, up to which a search for each phrase is quicker
MAX_REMEMBERED = 50_000

_LETTERS = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))


def holds_any(text: str, phrases: Iterable[str]) -> bool:
    for phrase in phrases:  # noqa: SIM110 (a third quicker than `any`)
        if phrase in text:
            return True
    return False


class Phrases:
    """A phrase can only be where its longest word is, and most of a text's words are known to hold none of those."""

    def __init__(self, phrases: tuple[str, ...]) -> None:
        self._phrases = phrases
        self._by_key: dict[str, list[str]] = {}
        self._idle: set[str] = set()  # words that hold no key

    def within(self, lower: str) -> list[str]:
        """The phrases in a lower-case text."""
        likely = self._phrases if len(lower) <= SHORT else self._likely(lower)
        return [phrase for phrase in likely if phrase in lower]

    def _likely(self, lower: str) -> list[str]:
        if not self._by_key:
            for phrase in self._phrases:
                self._by_key.setdefault(max(_words(phrase), key=len, default=""), []).append(phrase)
        if len(self._idle) > MAX_REMEMBERED:
            self._idle.clear()
        words = set(_words(lower)) - self._idle
        spelled = " ".join(words)
        keys = [key for key in self._by_key if key in spelled]
        for key in filter(None, keys):
            words = {word for word in words if key not in word}
        self._idle |= words
        return [phrase for key in keys for phrase in self._by_key[key]]


def _words(lower: str) -> list[str]:
    return lower.encode(errors="replace").translate(_LETTERS).decode().split()
