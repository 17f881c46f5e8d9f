"""What the name of a variable, field or flag says about its value."""

from __future__ import annotations

import re
from functools import lru_cache

from deja.redact.values import Hint
from deja.redact.words import FOREIGN

# Every name that `hint` accepts holds one of these, or is a foreign word.
STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "psk", "_pat", "_salt")

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_BEFORE = re.compile(r"[\w.-]{0,48}")
_PASSWORD = re.compile(
    r"[a-z]*pass(?:w(?:or)?ds?|phrase|code)"
    r"|(?!(?:by|com|encom|sur|tres|over|under|ask|get|low|high|multi|sub)pass)[a-z]+pass"
)
_SHORT = re.compile(r"pass|(?:db|root|admin|user|bind|my)?pwd?|psk|masterauth")
_JOINED = re.compile(r"([a-z]*?)(secret|token|key)")
_GRANTS = frozenset(
    """api access auth secret private client app master encryption signing license licence account shared subscription
    refresh bearer bot session service admin deploy jwt hmac oauth consumer webhook preshared security""".split()
)
_NOT_SECRET = frozenset(
    """public pub publishable primary foreign sort partition cache idempotency row object ssh host gpg storage page
    next continuation max min num has is use show hide require allow no ask hashed skip first second third final one
    last render by test tests cancel cancellation design color total input output eos bos pad""".split()
)
_AUTH_IS_PASSWORD = ("redis", "valkey", "keydb", "basic")  # elsewhere, `*_AUTH` names a mechanism
# After the stem these still name the secret itself, unlike `password_file` or `token_count`.
_VARIANTS = frozenset(
    """prod production dev development staging stage test live local old new base value str string plain plaintext b
    confirm confirmation again admin root db primary secondary v data hex""".split()
)
_ABOUT = frozenset("id ids hash digest sha name file path url uri fingerprint arn ref version checksum prefix".split())


def around(text: str, start: int, end: int) -> str:
    """The whole name that ends at `end` and whose stem begins at `start`."""
    before = _BEFORE.match(text[max(0, start - 48) : start][::-1])
    return text[start - (before.end() if before else 0) : end]


def hint_in_sentence(text: str, start: int, name: str) -> Hint:
    """The hint of a name at `start`, which may be the last word of a longer one: `API key`, `first pass`."""
    if name.lower() not in ("key", "pass", "token") or not text.endswith(" ", 0, start):
        return hint(name)
    whole = hint(text[max(0, start - 20) : start - 1].rpartition(" ")[2].strip("*_`") + "_" + name.lower())
    if name.lower() == "token":
        return hint(name) if whole else Hint.KEY
    if name.lower() == "pass":
        return hint(name) if whole else Hint.NONE
    return Hint.TOKEN if whole >= Hint.SECRET else whole


@lru_cache(maxsize=4096)
def hint(name: str) -> Hint:
    if name.lower().endswith(FOREIGN):
        return Hint.PASSWORD
    words = [word.lower() for word in _WORDS.findall(name)]
    if name.lower() == "--token":
        return Hint.SECRET
    if name in ("PWD", "OLDPWD", "PASS", "NOPASSWD"):
        return Hint.TOKEN
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    if not words or words[-1] in _ABOUT:
        return Hint.NONE
    shouted = name.isupper()
    if found := _last_word(words, shouted):
        return found
    # A name such as API_KEY_OPENAI.
    return Hint.KEY if _last_word(words[:-1], shouted) >= Hint.SECRET else Hint.NONE


def is_password(word: str) -> bool:
    """Whether it is the word, a short form, or the word with a letter or two missed, doubled or swapped."""
    if word in ("pw", "p/w", "pwd", "pswd", "psw", "clave", "mdp", "psk", *FOREIGN):
        return True
    letters = set(word)
    return word[0] == "p" and 5 <= len(word) <= 10 and {"s", "w"} <= letters and len(letters ^ set("pasword")) < 3


def _is_harmless(before_password: str) -> bool:
    """An SSH key may be public, but an SSH password is not."""
    return before_password in _NOT_SECRET and before_password not in ("test", "ssh", "gpg", "storage", "cache", "host")


def _last_word(words: list[str], shouted: bool) -> Hint:
    *_, before, last = "", "", *words
    if _PASSWORD.fullmatch(last):
        if before in ("forgot", "reset", "change"):
            return Hint.KEY
        return Hint.TOKEN if _is_harmless(before) or last.endswith("words") else Hint.PASSWORD
    if _SHORT.fullmatch(last):
        if _is_harmless(before):
            return Hint.NONE
        return Hint.PASSWORD if before or last != "pass" else Hint.SECRET
    if joined := _JOINED.fullmatch(last):
        before, last = joined[1] or before, joined[2]
    if last == "secret":
        return Hint.NONE if before in ("existing", "is", "has", "pull", "tls") else Hint.SECRET
    if last in ("token", "key"):
        if before in _GRANTS and (before, last) != ("session", "key"):
            return Hint.SECRET
        if before in _NOT_SECRET and not (shouted and before in ("test", "storage")):
            return Hint.NONE
        if last == "token":
            return Hint.SECRET if shouted else Hint.TOKEN
        return Hint.TOKEN if shouted and before else Hint.KEY
    if last == "auth" and shouted and before in _AUTH_IS_PASSWORD:
        return Hint.SECRET
    if last in ("auth", "credential", "credentials", "creds", "pat", "salt"):
        return Hint.TOKEN
    return Hint.KEY if last in ("secrets", "keys", "tokens") and before in _GRANTS else Hint.NONE
