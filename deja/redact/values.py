"""Read the value at a position, and tell a secret from a reference, a piece of code or an ordinary word."""

from __future__ import annotations

import re
from enum import IntEnum
from typing import NamedTuple

from deja.redact import words
from deja.redact.scan import MASK, Lazy, Span


class Hint(IntEnum):
    """How strongly the context says that a value is secret. The weaker it is, the more the value must look the part."""

    NONE = 0
    KEY = 1  # only a random string that is no hash or UUID
    TOKEN = 2  # letters mixed with digits or signs
    SECRET = 3  # any one word
    PASSWORD = 4  # a phrase, too


class Value(NamedTuple):
    text: str  # of a very long value, only the beginning
    start: int
    end: int
    quoted: bool


_WINDOW = 200
_QUOTED = Lazy(
    r"""(?x)
      (?:[bru$@]|N)?(?:\"\"\"(?P<a>[^"\n]{1,200})\"\"\"
    | "(?P<b>(?:[^"\\\n]|\\.){0,200})"
    | '(?P<c>(?:[^'\\\n]|\\.|''(?=\w)){0,200})'(?!\w))
    | (?P<escape>\\{1,7}["'])(?P<d>[^\n]{0,200}?)(?P=escape)
    | `(?P<e>[^`\n]{0,200})`
    | [“‘«„「]\ ?(?P<f>[^”’»“」\n]{1,200}?)\ ?[”’»“」]
    | \*\*(?P<g>[^\s*`][^\s`]{0,200}?)\*\*
    | &quot;(?P<h>[^\n]{0,200}?)&quot;
    """
)
# Separators belong to a bare value unless another field follows: `Tr0ub4dor&3`, but `a1&user=b`.
_BARE = Lazy(
    r"""(?x)(?:\\{0,7}["'`])?
    ((?:[^\s"'`\\<&;,\u3000-\u9fff\uff00-\uffef]
      | [&;,](?![\w .-]{1,30}=|[&\s"'\\]|$)|\\(?![nrt"'\\\s])|<(?!/|br)){1,200})
    """
)
_BARE_REST = Lazy(r"[^\s\"'`\\<&;,]*")
# Variables and hashes; templates and masks; format fields; instructions to the reader; keywords; paths and URLs.
_PLACEHOLDER = Lazy(
    r"""(?x)
      \\?\$(?:[{(]|[A-Z_][A-Z\d_]*(?![a-z])\b|[A-Za-z_]+\d?(?:$|[-.:\[/])|\d$|2[abxy]\$|argon2|[156y]\$|apr1\$)
    | .*(?:\$\{|\{\{|\#\{|\$\(|\*\*\*|•••|…|\.\.\.$|(?i:xxxx))
    | [<{\[(][^\n]*[>}\])]$ | <[A-Za-z%] | [{\[(](?:[A-Za-z_.]*$|["'{\[]) | \{\w+[}.\[]
    | \+[A-Za-z]+[.\d]*$ | .*=%[sdvq]$ | %(?:[sdvq]$|\(|\w+%$) | [:@?][a-z_]+$ | __\w+__$
    | !!?[a-z][A-Za-z]*$ | !(?:Ref|Sub|GetAtt)$ | -{5}BEGIN | ENC[\[(] | [\W_]+$
    | (?i:x+$|(?:your|insert|enter|replace|paste)[-_\ ]|your[a-z]+$|.*[-_\ ]here$)
    | (?i:(?:env|file|vault|arn|os\.environ)[:/])
    | (?i:(?:null|nil|none|true|false|undefined|yes|no|on|off|n/a|todo|tbd|string|redacted|placeholder|hidden)$)
    | (?i:(?:required|optional|include|omit|same-origin|inherit|empty|unset|masked|bearer|basic)\ ?$)
    | (?:required|nullable|sometimes|string)\|[a-z]
    | (?:~|\.\.?)/ | /[a-z_.][a-z\d_.-]*(?:/[\w.@-]*)*$ | //[a-z]?$ | /Users/ | [A-Za-z]:\\ | [a-z][a-z\d+]*://
    | [\w./-]+\.(?:txt|json|ya?ml|toml|pem|key|env|md|py|[jt]sx?|go|rs|sh|conf|crt|pub|p12|html)(?::\d+)*$
    """
)
_CODE = Lazy(
    r"""(?x)[&*!(]{0,2}
    (?: [A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*  # a call, an index, a generic or a struct
        (?:\((?!\d+[A-Za-z])|\[(?!\d\w)|<[A-Za-z]|\{(?:[A-Za-z]*$|\}))
      | [A-Za-z_$]+\d{0,2}(?:(?:[?!]?\.|::|->)(?:[A-Za-z_$]+\d{0,2}|[A-Z]\w*_[A-Z]+))+!?$ )  # an attribute
    | [&*][A-Za-z_]+$  # a pointer
    """
)
_GLUED = Lazy(r"[^()\[\]<>]*[(\[<]\w*[)\]>][A-Za-z\d!@#]+$")
_NAME = Lazy(r"_*(?:[a-z]+[A-Z][A-Za-z]*|(?:[A-Z][a-z]+){2,}|[A-Za-z]+(?:_+[A-Za-z]+)+)!?$|_\w+$")
_VARIABLE = Lazy(r"[A-Z]+(?:_[A-Z][A-Z\d]*)+$")
# Names of algorithms and types, versions, and quantities.
_TERM = Lazy(
    r"""(?xi)(?:(?:sha|md|utf|base|aes|rsa|argon|pbkdf|oauth|[hre]s|ed|u?int|float|ipv
    |scram-sha|pkcs|saml|auth|http|tls|erc|bip|python|sqlite|node|rfc|cve)
    [-_#]?\d[\d.]*(?:id|i|d|url)?(?:-[a-z]+\d*)*
    | [xuifs]\d{1,3} | ec2 | v\d{1,3}(?:\.[\d.]+)? | utf8mb4
    | [~<>=^]*\d[\d.,]*[-+]?(?:[kmbx%smhd]|ms|px|rem|st|nd|rd|th|fa|bits?|bytes?|chars?|characters?|digits?|days?)
    | [~<>=^]*\d+(?:[-.,:/+]\d*)+ | \#\d+)$"""
)
_DIGEST = Lazy(r"(?i)(?:0x|sha\d+[-:])?[\da-f-]+$")
_TOKEN = Lazy(r"[\w+/=.~:|-]{16,}$")
_RUNS = Lazy(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_SIGN = Lazy(r"\d|[!@#$%^&*+=?~].|[!@#$%^&*+]$")
_INFLECTED = Lazy(r"[a-z-]{2,}(?:ed|ing|ly|[ai]ble|tions?|sions?|ments?|ness|less|ive|ous|ful|ity|[ae]n[ct]e?|ory)$")
_PHRASE = Lazy(r"(?:[a-z]{3,12}(?: [a-z]{2,12}){3,7}|(?:[A-Z][a-z]{2,12} ){2,5}\d{1,4})(?=[.,]?(?:\r?\n|$)|[.,] )")
_MESSAGE = Lazy(
    r"(?i:\b(?:passwort|mot de passe|contraseña|senha|must|required|invalid|please|enter|should|characters|cannot"
    r"|incorrect|too short|not match)\b)|^[A-Z].*\b[Pp]ass(?:word|phrase)|^[Pp]ass(?:word|phrase)|^[\s,+)]|[\s(=:]$"
)
_ADDRESS = Lazy(
    r"(?:[\w.+-]+@)?[a-z\d-]+(?:\.[a-z\d-]+)*\.(?:[a-z]{2,8}|\d{1,3})(?::\d+)?(?:/\S*)?$|[a-z][\w.-]*:\d{2,5}$"
)
_ORDINARY = words.GRAMMAR | words.VOCABULARY


def read(text: str, position: int) -> Value | None:
    """The quoted or bare value that begins at `position`."""
    if (found := _QUOTED.re.match(text, position)) and found.lastgroup:
        return Value(found[found.lastgroup], *found.span(found.lastgroup), quoted=True)
    if not (found := _BARE.re.match(text, position)):
        return None
    word = found[1]
    if len(word) < _WINDOW:
        word = word if word.endswith("...") else word.removesuffix("**").rstrip(".:")
        while word and (kind := ")]}>".find(word[-1])) >= 0 and "([{<"[kind] not in word:
            word = word[:-1].rstrip(".,;")
    return Value(word, found.start(1), found.start(1) + len(word), quoted=False) if word else None


def span(text: str, value: Value) -> Span:
    """What to mask for an accepted value: all of it, however little was read to judge it."""
    rest = len(value.text) >= _WINDOW and not value.quoted and _BARE_REST.re.match(text, value.end)
    return value.start, rest.end() if rest else value.end


def is_placeholder(word: str) -> bool:
    """Whether it stands for a secret kept elsewhere: a variable, template, path, URL or mask."""
    return not word or MASK[:-1] in word or bool(_PLACEHOLDER.re.match(word) or _VARIABLE.re.match(word))


def is_code(word: str) -> bool:
    # In code, a closing bracket is never followed by a letter or a digit.
    return bool(_CODE.re.match(word)) and not is_random(word) and not _GLUED.re.match(word)


def is_name(word: str) -> bool:
    """Whether it reads as an identifier of several words, such as `newPassword`."""
    return bool(_NAME.re.match(word)) and not is_random(word)


def is_random(word: str) -> bool:
    """Whether it is long and changes between cases and digits more often than words do."""
    if not _TOKEN.re.match(word):
        return False
    runs = _RUNS.re.findall(word)
    if len(runs) < 5 or not (re.search(r"\d", word) or (word.isalpha() and len(runs) > 8)):
        return False
    in_words = sum(len(run) for run in runs if len(run) > 3 and run.isalpha() and not _DIGEST.re.match(run))
    return in_words < len(word) * 0.45 or sum(map(len, runs)) < len(runs) * 3


def is_mixed(word: str) -> bool:
    """Whether it could be neither a word nor a technical term: `hunter2`, but not `sha256` or `32-byte`."""
    return len(word) > 3 and bool(_SIGN.re.search(word)) and not _TERM.re.match(word)


def is_address(word: str) -> bool:
    """Whether it is a host, with or without a user, port or path."""
    return bool(_ADDRESS.re.match(word))


def is_favourite(word: str) -> bool:
    return word.lower() in words.FAVOURITES


def is_ordinary(word: str) -> bool:
    """Whether it is a word that sentences and declarations about passwords use."""
    word = word.lower().strip("*_!?()")
    parts = re.split(r"[-/|]", word)
    if word in words.FAVOURITES:
        return False
    if len(parts) > 2:
        return all(part in _ORDINARY for part in parts)
    return (
        len(word) < 3
        or word.endswith("n't")
        or bool(_TERM.re.match(word) or _INFLECTED.re.match(word))
        or (parts[-1] in _ORDINARY and (parts[0] in _ORDINARY or parts[0] in ("non", "auto", "re")))
    )


def is_remark(word: str) -> bool:
    """Like `is_ordinary`, where a value is expected and `spring` or `testing` is more likely one than a verb."""
    return is_ordinary(word) and (not word.endswith("ing") or word.lower() in _ORDINARY)


def phrase(text: str, value: Value) -> Span | None:
    """An unquoted passphrase that begins with this value: several words that make no sentence."""
    if not (found := _PHRASE.re.match(text, value.start)):
        return None
    parts = found[0].split()
    return found.span() if words.GRAMMAR.isdisjoint(parts) and sum(map(is_ordinary, parts)) < 2 else None


def fits(value: Value, hint: Hint) -> bool:
    """Whether a value that stands where a secret would is one. Callers rule on plain words that are not quoted."""
    word = value.text
    if hint is Hint.NONE or is_placeholder(word) or (not value.quoted and is_code(word)):
        return False
    if hint is Hint.KEY:
        return is_random(word) and not _DIGEST.re.match(word) and not re.search(r"[:|]|/[a-z]{3,}/", word)
    if hint is Hint.TOKEN:
        stands_out = is_mixed(word) or (is_favourite(word) and len(word) > 6)
        return is_random(word) or (len(word) > 5 and stands_out and not word.isdigit() and " " not in word)
    if " " in word:
        return not _MESSAGE.re.search(word) and (hint is Hint.PASSWORD or word.islower() or is_mixed(word))
    return len(word) > 2 and (word.isascii() or not word.isalpha() or not _is_label(word))


def _is_label(word: str) -> bool:
    """Translation files pair the key `password` with the word for it."""
    return any(label in word.lower() for label in words.FOREIGN)
