"""Secrets that no exact name marks: a word's shape and its place decide together.

The less a word looks like a secret, the more its place must say. Every look is at a bounded window.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from deja.redact import names, shapes, values, words
from deja.redact.scan import Lazy, Span, line_before
from deja.redact.shapes import Shape
from deja.redact.values import Hint

_LINE = 200
_ABOVE = 1200  # how far up a table's heading is looked for
_PUBLIC = frozenset(
    """id ids uid uuid guid sid cid oid hash hashes sha md h digest checksum integrity etag cursor nonce fingerprint
    sum commit revision rev ref trace span request req thread task job run call toolu msg public pub pubkey pk
    publishable ssh nistp address addr tenant subscription profile name file version branch tag host next""".split()
)
_READS = frozenset("git get describe delete list rm grep rg".split())
_NAME_PARTS = Lazy(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_LAST_NAME = Lazy(r"([\w-]{1,40})(?: is| was)?[\W\d]{1,8}$")
_TYPED = Lazy(r"((?:[a-z]{1,12}\d{0,3}[_-]|[A-Z]{1,6}_){1,3})(.*)")
_ENCODED = Lazy(r"(?:base64,|ssh-\w+ |ecdsa-sha2-\w+ |[?&](?:v|list)=)$")
_PADDING = Lazy(r"={0,2}(?![\w=])")
_SEGMENT = Lazy(r"(?:^//[^/]+|/v\d|/(?:web)?hooks?|/ping|/(?:api-?)?key|/token)/([\w-]{20,200})(?![^/])")
# Anything that a place below needs. Most words have none of it near them.
_CUE = Lazy(
    r"p(?:[as]{2}|sw|/?w|:)|secr|tok|key|auth|cred|log ?in|sign|user|admin|root|code|clave|mdp|psk|snmp|register"
    r"|[(@]|-[ul] |[^\0-~]|" + "|".join(words.FOREIGN)
)
_LINK = Lazy(r"(?i)(?:[:=：>→│|\t,]|\b(?:is|was|are|es|est|ist)|\s[-–—])[\s*`\"']*$")
_LABEL_WORD = Lazy(r"(?i:p/w)|[^\W\d][\w-]*")
_SPOKEN_LABEL = Lazy(
    r"(?i)\b(?:(?:unlock|backup|recovery|access|2fa|mfa|security|activation) codes?|login|creds|credentials)\b"
)
_ACCOUNT = Lazy(
    r"""(?xi)(?:[\w.+-]@[\w.-]+|\b(?:admin|root)|(?:^|\n)\W*(?:u|l|user(?:name)?|login)\b:?[ ]*[\w.@-]+)[`"'*]{0,2}
    (?:[ ]?[/:|,][ ]?|[ ]*\r?\n\W*(?:p[ ]?[:=][ ]*)?|[ ],?[ ]?p[ ]?[:=][ ]*)[`"'*]{0,2}$"""
)
_ENDS = Lazy(r"""={0,2}[`"'*.]{0,3}[ \t]*(?:$|[\r\n])""")
_LOGIN = Lazy(
    r"(?i)(?<![\w/])(?:log-?in|signin|auth(?:enticate)?|(?:add|create)-?user|user ?(?:add|create)|snmp[\w-]*"
    r"|secrets?(?:[ :/](?:set|put|create|add|generic))?|username|kv put"
    r"|-[ul]|--user(?:name)?|\w*passw(?:or)?d\w*|\w+pw|register)(?![\w/.])"
)
_NAMES_A_THING = Lazy(r"(?:\s-[uUhHnd]|--(?:user\w*|db|database|namespace|project|app|region|email))[ =][\"']?$")
_CALL = Lazy(r"""(?<![\w.$>:-])([\w.$>:-]{1,60})\(((?:[^()]|\([^()]{0,60}\)){0,200}?)b?["']$""")
_CONNECTS = Lazy(
    r"(?i)conn|log_?[io]n|sign_?(?:in|up)|auth|cred|user|passw|client|bind|sql|pdo|wifi|ftp|smtp|imap|ldap"
)
_APP_ID = Lazy(r"""["'][A-Z\d]{6,40}["'], ?""")
_SETTING = Lazy(r"""(?:\b[A-Z][A-Z_]{3,40}=|\b[Xx]-[\w-]{3,40}: )["']?$""")  # of the environment, or a header
_LAST_WORD = Lazy(r"""([a-z/]+) ["']?$""")
_FENCE = Lazy(r"```\w{0,12}\s{0,4}$")
_CIPHER = Lazy(r"""(?:hmac|aes|cipher|[nd]e?crypt|wallet|accounts)\b[^\n,]{0,30}(?:[(\[]b?["']| -k )$""")
_HEADINGS = Lazy(r"[^\d=(){}:]*")
_CELL_STARTS = (*"|│┃;,\t`\"'*", "  ", "| ", "│ ", "┃ ", "; ", ", ")
_SECRET_HEADING = Lazy("pass|pw|key|secret|token")
_CELLS = Lazy(r"\s*[|│┃;,\t]\s*|\s{2,}")


def find(text: str) -> list[Span]:
    spans: list[Span] = []
    for start, end, shape in shapes.mixed_words(text):
        if shape is Shape.PATH:
            spans += _in_url(text, start, end)
        elif shape is Shape.STRONG:
            if text[start - 1 : start] != "\\" and not text.startswith(("(", "["), end):
                spans.append((start, end))
        elif _is_secret(text, start, end, shape):
            padding = _PADDING.re.match(text, end)
            spans.append((start, padding.end() if padding else end))
    return spans


def _is_secret(text: str, start: int, end: int, shape: Shape) -> bool:
    line = line_before(text, start, _LINE)
    word = text[start : min(end, start + _LINE)]
    if text.startswith("(", end) or line.endswith("\\"):
        return False
    unnamed = shape is Shape.RANDOM and not _is_id(text, start, word, line)
    if not (unnamed or _is_placed(text, start, end, line, shape)):
        return False
    return not (values.is_placeholder(word) or _is_called_public(line))


def _is_placed(text: str, start: int, end: int, line: str, shape: Shape) -> bool:
    """Whether the word stands where a secret of its shape belongs."""
    word, above = text[start : min(end, start + _LINE)], text[max(0, start - _ABOVE) : start - len(line)]
    if line.endswith(_CELL_STARTS) and _in_column(above, line, shape):
        return True
    if shape is Shape.DIGEST and end - start in (32, 48, 64) and _SETTING.re.search(line[-50:]):
        return True
    earlier, _, before = _FENCE.re.sub("", above[-_LINE:]).rstrip().rpartition("\n")
    if shape is Shape.WEAK and " " not in before and earlier.endswith(":"):  # "credentials:", the user, the password
        before = earlier.rpartition("\n")[2]
    if shape is Shape.DIGEST and end - start >= 32 and _CIPHER.re.search(line[-60:].lower()):
        return True
    if not _CUE.re.search((line if len(line) >= 12 else before + line).lower()):
        return False
    ends = bool(_ENDS.re.match(text, end))
    if ends and not line.strip(" \t>*-`\"'") and _is_label(before, shape):
        return True
    if shape is Shape.WEAK and ends and _ACCOUNT.re.search(f"{before[-60:]}\n{line}"[-100:]):
        return True
    if (last := _LAST_WORD.re.search(line[-16:].lower())) and names.is_password(last[1]):
        return _could_be_password(word)
    if _LINK.re.search(line[-16:]) and _is_label(line, shape, most=7):
        return True
    return _in_call(line, word, shape) or _in_login(line, word, shape)


def _is_called_public(line: str) -> bool:
    """Whether the name before the word says that it is an id, a hash or the like."""
    found = _LAST_NAME.re.search(line[-50:])
    parts = [part.lower() for part in _NAME_PARTS.re.findall(found[1])] if found else []
    if parts[-1:] in (["key"], ["token"]):
        parts = (line[-50:].lower().split()[-2:-1] if len(parts) == 1 else []) + parts[:-1]
        return any(part in ("public", "pub", "publishable", "site", "page", "next") for part in parts)
    return bool(parts) and parts[-1] in _PUBLIC


def _is_id(text: str, start: int, word: str, line: str) -> bool:
    """An id has a type before a short body, as in `toolu_…`; tokens that have a prefix are longer."""
    if (typed := _TYPED.re.match(word)) and (len(typed[2]) < 30 or _NAME_PARTS.re.findall(word)[0] in _PUBLIC):
        return not names.hint(typed[1])
    above = text[max(0, start - 4000) : start] if not line.strip() else ""
    return above.rfind("-----BEGIN") > above.rfind("-----END") or bool(_ENCODED.re.search(line[-30:]))


def _in_url(text: str, start: int, end: int) -> Iterator[Span]:
    """A random segment is an id if a collection's name comes before it, and a key after the host or a version."""
    if text.startswith("://", start - 1):
        for found in _SEGMENT.re.finditer(text[start:end]):
            shape = shapes.shape(found[1])
            if shape is Shape.RANDOM or (shape is Shape.DIGEST and found[0][1] != "/"):
                yield start + found.start(1), start + found.end(1)


def _is_label(line: str, shape: Shape, most: int = 16) -> bool:
    """Whether the line's last words name a secret, however they spell it, and do not go on to something else."""
    found = _LABEL_WORD.re.findall(line)[-most:]
    for at in range(len(found) - 1, -1, -1):
        word = found[at].lower()
        if word in _PUBLIC:
            return False
        if names.is_password(word):
            return _ends_phrase(found[at + 1 : at + 2])
        if not any(stem in word for stem in names.STEMS):
            continue
        spoken = at > 0 and word.isalpha()
        hint = names.hint(f"{found[at - 1].lower()}_{word}" if spoken else found[at])
        if hint >= Hint.SECRET or (hint and shape is not Shape.WEAK and (spoken or hint is Hint.TOKEN)):
            return _ends_phrase(found[at + 1 : at + 2])
    return shape is Shape.WEAK and bool(_SPOKEN_LABEL.re.search(" ".join(found)))


def _ends_phrase(following: list[str]) -> bool:
    """It is "the password for", not "the password field"."""
    word = following[0].lower() if following else "is"
    return word in words.GRAMMAR or word in ("shown", "below", "für", "de", "del", "du", "do", "para", "pour", "voor")


def _in_column(above: str, line: str, shape: Shape) -> bool:
    """Whether the word begins a cell, and the heading of its column names a secret."""
    rows = above.rpartition("\n\n")[2]
    if not _SECRET_HEADING.re.search(rows.lower()):
        return False
    cells = _CELLS.re.split(line.lstrip())
    if len(cells) < 2 or cells[-1].strip("`\"'*"):
        return False
    for row in rows.split("\n")[-30:]:
        if _SECRET_HEADING.re.search(row.lower()):
            heading = _CELLS.re.split(row.strip())[len(cells) - 1 : len(cells)]
            if (
                heading
                and len(heading[0]) < 24
                and _HEADINGS.re.fullmatch(row)
                and _is_label(heading[0], shape, most=2)
            ):
                return True
    return False


def _in_call(line: str, word: str, shape: Shape) -> bool:
    """`connect("db", "bob", "sunflower48")`: a password follows the account that it belongs to."""
    if (
        not line.endswith((",'", ',"', " '", ' "'))
        or not (call := _CALL.re.search(line))
        or not call[2].rstrip().endswith(",")
    ):
        return False
    if shape is Shape.WEAK:
        return bool(_CONNECTS.re.search(call[1])) and _could_be_password(word)
    if _CONNECTS.re.search(call[1]):
        return "-" not in word
    return len(word) == 32 and bool(_APP_ID.re.fullmatch(call[2]))


def _in_login(line: str, word: str, shape: Shape) -> bool:
    """An argument of a command that logs in, makes an account or stores a secret."""
    command = re.split(r"[;|`]|&&|\. ", line)[-1]
    parts = command.split()
    if not words.GRAMMAR.isdisjoint(parts) or not _READS.isdisjoint(parts):  # a sentence, or a look-up
        return False
    if not command.endswith(tuple(" ='\"")) or not _LOGIN.re.search(command) or _NAMES_A_THING.re.search(command):
        return False
    return shape is not Shape.WEAK or _could_be_password(word)


def _could_be_password(word: str) -> bool:
    """One trailing digit is how hosts and accounts are numbered."""
    return not word[:-1].isalpha() or values.is_favourite(word[:-1])
