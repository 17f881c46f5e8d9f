"""Find the words that mix letters with digits, and say what each looks like when nothing else is known of it."""

from __future__ import annotations

import re
import string
from enum import Enum
from functools import lru_cache

from deja.redact import values
from deja.redact.scan import Lazy


class Shape(Enum):
    RANDOM = 1  # a secret, unless its place makes it an id
    STRONG = 2  # what password policies demand: both cases, a digit and a sign
    WEAK = 3  # `sunflower48`: a secret only where a password belongs
    DIGEST = 4  # hex, a UUID or a short random word: a secret only where a token belongs
    PATH = 5  # has a long segment, which may be a secret


_SIGNS = frozenset("!@#$%^&*")


def _class(character: str) -> str:
    if character in string.digits:
        return "0"
    if character in string.ascii_letters or character in _SIGNS:
        return "a"
    return "/" if character in "./" else "-" if character in "+-_~" else " "


# Searching a text's classes for a digit is several times faster than matching any pattern at each of its words.
_CLASSES = "".join(_class(chr(byte)) for byte in range(256)).encode()
_MIXED = re.compile(rb"0(?:(?<=a0)|(?=a{5}))[^ /]*(?<=[^ /]{7})[^ ]*")
_ROOTED = Lazy(r"/(?:[a-z]{3,20}|Users)/")  # most of these words, and never a secret
_JUDGED = 120  # characters of a word that decide its shape
_HEX = Lazy(r"[\da-f]+|[\dA-F]+|0x[\da-fA-F]+U?L{0,2}")
# Most of what a transcript holds: `fetchPackV2`, `internal/v2_test.go`, `2026-04-15T13`.
_CODE = Lazy(r"[A-Z]?[a-z]{1,16}(?:[A-Z][a-z]{2,16})*V\d|[a-z_/.-]+\d{1,3}[_/.-][a-z_/.-]+|[\d-]+T\d\d")
_UUID = Lazy(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_WEAK = Lazy(r"[A-Za-z]{4,20}\d{1,8}[A-Za-z]{0,3}|[A-Za-z]+(?:[013457][a-z]+){1,4}\d*|[a-z\d]{4,6}(?:-[a-z\d]{4,6})+")
_SIGNED = Lazy(r"(?=.*[!@#$%^&*])[A-Za-z\d!@#][\w!@#$%^&*+~-]{6,40}")
# After a flag or `user/`, or before `@host`.
_GLUED = Lazy(r"(?:-[A-Za-z]|[\w.@-]{1,60}/)?([^/.]{8,40}?)(?:@[\w-]{1,60}[./][\w./-]{1,100})?")
_AT_HOST = Lazy(r"[a-z][\w-]{2,}@(?:[a-z][a-z\d-]*|\d\d?)")
# Members, references, escapes and arithmetic.
_SYNTAX = Lazy(
    r"""(?x)[\w-]+(?:[#$*^%&](?:[A-Z]?[a-z_-]{3,20}(?:[A-Z][a-z]{2,20}){0,4}\d?|[A-Z_]{8,})|[#$@]\d\d?|[*^%&]+\d+)$
    | [\w-]+(?:@[\da-f]{6,}|\#\d{1,3}(?:-\d+)?|\#L\d[-L\d]*)$ | .*\^I\^I | [^A-Za-z]*(?:[A-Za-z][^A-Za-z]*){0,2}$
    | .*(?:%[\dA-F]{2}|%[-\d]*[dsvxf]\b|\$[A-Z_]{3}|&&|\*\*|\$\$)
    | [a-z-]+\#\w+$ | [A-Za-z]+\d+[A-Z][A-Za-z]+[*&]$ | [!@#][\w#-]+$ | (?i:pr|issue|bug|gh)s?\#"""
)
_PARTS = Lazy(r"[^-+./_~]+")
_RUN = Lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPOKEN = Lazy(r"(?i)(?=.*[aeiouy])(?!.*(?:[^aeiouy]{4}|q[^ul]|[jz][^aeiouy]|[^aeiouy][jxz]))...+")
_UNQUOTED = Lazy(r"[!#-&(-_a-~]{0,64}")
_PATTERN = Lazy(r"\\|[aA0]-[zZfF9]|%[A-Za-z]\W*%|%[\dA-F]{2}|\$\{|\$[A-Z]{3}|\^I|\w\(\w*\)\W|\(\)|//|[\da-f]{7}")
_FILE = Lazy(r"\.[a-z]{2,5}$")
_SEGMENT = Lazy(r"/[\w-]{20}")
_NAMED_PART = Lazy(r"^[~.]|/[a-z]{4,}/|\.[a-z]{1,5}(?:/|$)")


def mixed_words(text: str) -> list[tuple[int, int, Shape]]:
    """Where each word that has a shape starts and ends, without the emphasis or the full stop around it."""
    classes = text.encode("ascii", "replace").translate(_CLASSES)
    position, words = 0, []
    while found := _MIXED.search(classes, position):
        start, position = classes.rfind(b" ", 0, found.start()) + 1, found.end()
        if text[start] == "/" and _ROOTED.re.match(text, start):
            continue
        start += text[start - 1 : start + 1] in ("\\n", "\\t")
        whole = text[start:position].rstrip(".").removesuffix("**")
        word, end = whole.removeprefix("**"), start + len(whole)
        if kind := shape(word[:_JUDGED]):
            words.append((end - len(word), end, kind))
        elif word.islower() or _SIGNS.isdisjoint(word):
            continue
        elif (inner := _GLUED.re.fullmatch(word)) and shape(inner[1]) is Shape.STRONG:
            words.append((end - len(word) + inner.start(1), end - len(word) + inner.end(1), Shape.STRONG))
        elif generated := _generated(text, start):
            words.append((*generated, Shape.STRONG))
    return words


def _generated(text: str, start: int) -> tuple[int, int] | None:
    """A password manager's word, which may hold any sign and so reaches to a space or a quote."""
    behind = _UNQUOTED.re.match(text[max(0, start - 40) : start][::-1])
    found = _UNQUOTED.re.match(text, start - (behind.end() if behind else 0))
    if not found or not 12 <= len(word := found[0].rstrip(".,")) < 64 or _PATTERN.re.search(word):
        return None
    runs = _RUN.re.findall(word)
    cased = min(sum(map(str.isupper, word)), sum(map(str.islower, word))) > 2
    return (found.start(), found.start() + len(word)) if cased and len(runs) > 4 and max(map(len, runs)) < 5 else None


@lru_cache(maxsize=8192)
def shape(word: str) -> Shape | None:
    if _HEX.re.fullmatch(word):
        return Shape.DIGEST if len(word) >= 20 else None
    if _CODE.re.fullmatch(word):
        return None
    if _UUID.re.fullmatch(word):
        return Shape.DIGEST
    if "/" not in word and _FILE.re.search(word):
        return None
    if "/" in word and (len(word) < 20 or _NAMED_PART.re.search(word)):
        return Shape.PATH if _SEGMENT.re.search(word) else None
    if _SIGNED.re.fullmatch(word):
        if _AT_HOST.re.fullmatch(word) or not values.is_mixed(word.rstrip("!")):
            return None
        cased = not word.islower() and not word.isupper() and (word[0].isupper() or word[-1] != "!")
        return Shape.STRONG if cased and len(word) > 7 and not _SYNTAX.re.match(word) else Shape.WEAK
    if word.startswith(("_Z", "Qm")) and len(word) > 30:  # a mangled symbol, a content hash
        return Shape.DIGEST
    if len(word) >= 12 and _is_noise(word):
        longest = max(_PARTS.re.findall(word), key=len)
        one_case = longest.islower() or longest.isupper()
        return Shape.RANDOM if len(word) >= (30 if one_case else 20) else Shape.DIGEST
    if len(word) >= 20 and word.replace("/", "").replace("+", "").isalnum() and values.is_random(word):
        return Shape.DIGEST
    return Shape.WEAK if _WEAK.re.fullmatch(word) and values.is_mixed(word) and not _is_slug(word) else None


def _is_slug(word: str) -> bool:
    return "-" in word and any(part.isalpha() or part.isdigit() for part in word.split("-"))


def _is_noise(word: str) -> bool:
    """Whether most of it is neither words, nor numbers, nor hex."""
    parts = _PARTS.re.findall(word)
    if "+" in word:  # base64, in which these signs join nothing
        parts = _PARTS.re.findall(word.replace("+", "").replace("/", ""))
    if max(map(len, parts), default=0) < 10 or not all(map(str.isalnum, parts)):
        return False
    noise = [part for part in parts if len(part) > 2 and not _HEX.re.fullmatch(part) and not _is_spoken(part)]
    return sum(map(len, noise)) * 2 > len(word) and max(map(len, noise)) >= 10


def _is_spoken(part: str) -> bool:
    runs = _RUN.re.findall(part)
    spoken = [run for run in runs if _SPOKEN.re.match(run)]
    if part.islower() or part.isupper():
        return len(runs) < 3 or sum(map(len, spoken)) > len(part) * 0.7
    if len(runs) * 4 < sum(map(len, runs)):
        return True
    return len(runs) < 4 or sum(len(run) for run in spoken if not run.isupper()) > sum(map(len, runs)) * 0.55
