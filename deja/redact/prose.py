"""Secrets told in sentences, and in the sentence-like syntax of SQL and .netrc."""

from __future__ import annotations

import re
from collections.abc import Iterator

from deja.redact import names, values, words
from deja.redact.scan import Lazy, Rule, Span, line_before
from deja.redact.values import Hint, Value

_LINK = (
    r"(?:(?:is|was|are|be|remains|becomes)(?: (?:now|still|just|always|[a-z]{3,10}ly))?"
    r"(?: (?:set|changed|reset) to)?|(?:changed|reset|set|updated|rotated|defaults) to|to|as"
    r"|ist|lautet|es|est|é|è|är|jest|это|->|=>|→|—|–|-)"
)
# "... for the staging database is ", "... I set is ", " to ", "是".
_TOLD = Lazy(
    rf"""(?xi)[`*]{{0,2}}(?:
      (?P<about>\ (?:for|of|on|to|in|at|i|we|you|that|should|will|has|here|there|again|now
        |für|de|del|du|do|da|para|pour|voor|от|для)
        (?:\ [^\s,;]{{0,39}}[^\s,;.:]){{0,6}}?|\ \([^()\n]{{1,40}}\))??
      (?P<link>\ (?:{_LINK.replace(" ", "[ ]")}):?\s{{1,4}}|['’]s\ |\ ?[:=]\s{{1,4}}|\?\ it['’]?s\ )
    | \ ?(?:是|为|為|改成|改为|设置为|は|는|은)[:：]?\ ?)"""
)
_SECOND_LINK = Lazy(r"(?i)(?: [^\s,;]{1,40}){1,6}?(?: (?:is|was|to):?|:) ")
_CHANGED = Lazy(
    r"(?: from (?P<old>\S{4,100}) to|[,.;:]? (?:it['’]?s|it is|which is)(?: now)?| of(?= [a-zA-Z]\S{0,40}\d))"
    r" (?P<new>\S)"
)
_ADJACENT = Lazy(r"[ \t]{1,8}(?![=:])")
_CLAUSE_END = Lazy(
    r"""(?i)[.,;!)]{0,2}(?:$|\r?\n)|[.,;!)]\s|["'`]|\\n|[^\x00-\x7f]"""
    r"| (?:and|but|for|if|so|on|now|btw|please|then|when|until|in case|[-—–(])"
)
_STANDS_OUT = Lazy(
    r"[`*]{0,2}(?: is |[ \t]{1,8}[^\s\d]{0,24}\d"
    r"|(?: (?:for|of|on|to|was|as|i|we|you|has|set|ist|es|est|->) |[:'’是为は])[^\d@$%^&+~]{0,72}[\d@$%^&+~])"
)
_ALONE = Lazy(r"[.,;]?(?:$|\r?\n|[\"'`]|\\n)|[.,;] | (?:account|machine|ifname|[>|&])")
_MINE = Lazy(r"(?i)\bmy (?:\w+ ){1,3}is $")
_OWNER = Lazy(r"(?i)\b(?:set|change|reset|update|rotate|us)\w{0,4}\b")
_USER = Lazy(
    r"(?:\b(?:machine|login|wifi connect)\s+\S+|\buser(?:name)? \S+(?:,| and| with)|\busername (?!or |and )\w+)\s+$"
)
_REVERSED = Lazy(
    r"(?i)(?:^|\s)(\S{4,100})(?: as | is | for |(?P<sign>, | \(| [-—–] )(?:that['’]?s |which is )?)"
    r"(?:the|my|your|our|its|a) (?:[\w-]{1,20} ){0,2}$"
)
_MISSPELT = Lazy(r"([a-z]{1,4})(?: ?[:=] ?| is )")
_SEED = Lazy(r"""(?: is|["']? ?[:=])\s{0,4}["'`]?([a-z]{3,8}(?: [a-z]{3,8}){11,23})\b""")
_PAIR = Lazy(
    r"""(?xi)(?:\ (?:in\ ?)?(?:to|on|for|at)(?:\ \S{1,60}){1,4}?)?
    (?:\ (?:with|as|using|are|is)\b:?|\*{0,2}:\*{0,2})?(?:\ (?:user|creds|credentials))?\ [`"'*]{0,2}
    (?P<user>[\w.@+-]{1,60})[`"'*]{0,2}(?P<sign>\ /\ |[/:]|\ (?:and|with)\ )"""
)


def _mentioned(text: str, start: int, end: int) -> Iterator[Span]:
    """Words that are common in any technical talk count only before "is", or where a digit or a sign follows soon."""
    if _STANDS_OUT.re.match(text, end):
        yield from _told(text, start, end)


def _told(text: str, start: int, end: int) -> Iterator[Span]:
    if not (hint := _hint(text, start, end)):
        return
    if found := _TOLD.re.match(text, end):
        yield from _linked(text, start, found, hint)
    elif hint is Hint.PASSWORD and (found := _CHANGED.re.match(text, end)):
        for group in ("old", "new"):
            value = values.read(text, found.start(group)) if found[group] else None
            if value and _is_told(text, value, hint, firm=False):
                yield values.span(text, value)
    elif (found := _ADJACENT.re.match(text, end)) and (value := values.read(text, found.end())):
        after_user = hint is Hint.PASSWORD and bool(_USER.re.search(text[max(0, start - 80) : start]))
        if _is_adjacent(text, value, hint, after_user):
            yield values.span(text, value)


def _linked(text: str, start: int, found: re.Match[str], hint: Hint) -> Iterator[Span]:
    """The value after a verb or a sign. After a firm link, such as "is", even a plain word can be a password."""
    link = (found["link"] or "").strip().lower()
    if link in (":", "=") and not _is_sentence(text, found):
        return
    firm = link not in ("as", "-", "—", "–", "->", "=>", "→", "=") and not (link == ":" and not found["about"])
    if link == "to":
        firm = bool(_OWNER.re.search(line_before(text, start, 40)))
    if not (value := values.read(text, found.end())):
        return
    if link == "is" and text[value.start - 1] in "\"'" and text[start : found.start()].lower() == "secret":
        hint = Hint.PASSWORD
    if firm and hint is Hint.PASSWORD and (phrase := values.phrase(text, value)):
        yield phrase
    elif _is_told(text, value, hint, firm):
        yield values.span(text, value)
    elif link == "to" and (second := _SECOND_LINK.re.match(text, found.start() + 3)):  # "the password to the vault is"
        value = values.read(text, second.end())
        if value and _is_told(text, value, hint, firm=True):
            yield values.span(text, value)


def _is_sentence(text: str, found: re.Match[str]) -> bool:
    """Whether a sign ends a phrase ("password for bob:") or leads to a lone word below. Others are assignments."""
    if "\n" not in found[0]:
        return bool(found["about"])
    rest = text[found.end() : found.end() + 200].partition("\n")[0].strip()
    return not any(char in rest for char in " :=(")


def _hint(text: str, start: int, end: int) -> Hint:
    if text[start:end].lower() in words.FOREIGN:
        return Hint.PASSWORD
    name = names.around(text, start, end)
    hint = names.hint_in_sentence(text, start, name)
    return min(hint, Hint.TOKEN) if hint is Hint.SECRET or name.lower() in ("pwd", "passwd") else hint


def _is_told(text: str, value: Value, hint: Hint, firm: bool) -> bool:
    word = value.text
    if not values.fits(value, hint) or values.is_code(word) or word.startswith("-"):
        return False
    if hint < Hint.PASSWORD or values.is_random(word):
        return not word.endswith("!") or values.is_mixed(word[:-1])
    if values.is_mixed(word.rstrip("!")) and not (word.isdigit() and not firm):
        return True
    if firm and word == "password" and _CLAUSE_END.re.match(text, value.end):
        return True
    if (
        not firm
        or word[0] == "."
        or (values.is_ordinary(word) and " " not in word)
        or (values.is_name(word) and names.hint(word))
    ):
        return False
    ends = _CLAUSE_END.re.match(text, value.end) or _MINE.re.search(line_before(text, value.start, 40))
    return value.quoted or ((ends or values.is_favourite(word) or word.istitle()) and len(word) > 3 and word[-1] != "'")


def _is_adjacent(text: str, value: Value, hint: Hint, after_user: bool) -> bool:
    """No verb links the two, so the value has to stand out: `with password hunter2`, `PASSWORD 'letmein'`."""
    word = value.text
    if not values.fits(value, hint) or values.is_code(word) or word.startswith(("-", "(")):
        return False
    if hint < Hint.PASSWORD:
        # One trailing digit is how variables are numbered.
        stands_out = word.rstrip("!").isalnum() and word[0].isalpha() and sum(map(str.isdigit, word)) > 1
        return values.is_random(word) or (
            hint is Hint.TOKEN and (stands_out or text.endswith("and pass ", 0, value.start))
        )
    if value.quoted and text[value.start - 1] in "'\"":
        return not word.startswith((".", ">")) and (word in ("secret", "password") or not values.is_ordinary(word))
    if after_user or value.quoted:
        alone = value.quoted or _ALONE.re.match(text, value.end)
        return bool(alone) and not values.is_ordinary(word) and not (values.is_name(word) and value.quoted)
    if text.startswith((" to connect", " to log", " to sign"), value.end) and not values.is_ordinary(word):
        return True
    return values.is_mixed(word.rstrip("!*")) or (values.is_favourite(word) and len(word) > 5)


def _reversed(text: str, start: int, end: int) -> Iterator[Span]:
    """`use hunter2 as the password`, `it's hunter2, the root password`."""
    line = line_before(text, start, 140)
    if not (found := _REVERSED.re.search(line)):
        return
    if (found["sign"] or " for " in line[-30:]) and not _CLAUSE_END.re.match(text, end):
        return  # "for the password hash"
    if value := values.read(text, start - len(line) + found.start(1)):
        stands_out = values.is_mixed(value.text) or values.is_favourite(value.text)
        if stands_out and values.fits(value, Hint.PASSWORD) and not values.is_code(value.text):
            yield value.start, value.end


def _misspelt(text: str, start: int, end: int) -> Iterator[Span]:
    """`pasword: correct-horse-battery`."""
    if found := _MISSPELT.re.match(text, end):
        name = names.around(text, start, found.end(1)).lower()
        value = None if names.hint(name) or not names.is_password(name) else values.read(text, found.end())
        if value and _is_told(text, value, Hint.PASSWORD, firm=True):
            yield values.span(text, value)


def _seed_phrase(text: str, start: int, end: int) -> Iterator[Span]:
    if (found := _SEED.re.match(text, end)) and len(words.GRAMMAR.intersection(found[1].split())) < 3:
        yield found.span(1)


def _pair(text: str, start: int, end: int) -> Iterator[Span]:
    """`log in with admin / s3cret`."""
    if not (found := _PAIR.re.match(text, end)) or not (value := values.read(text, found.end())):
        return
    word = value.text
    if not values.fits(value, Hint.PASSWORD) or values.is_code(word) or "/" in word or word[0] == "-":
        return
    if found["sign"] == ":" and (":" in word or found["user"].isdigit()):
        return  # a line number or a time
    if word.isdigit() and (found["sign"] != " / " or len(word) < 4):
        return  # a port
    if found["sign"] == " with " and " as " not in found[0]:
        return
    spaced = found["sign"] == " / " and not values.is_ordinary(word) and _CLAUSE_END.re.match(text, value.end)
    known = values.is_favourite(found["user"]) or "@" in found["user"]
    if (
        values.is_mixed(word)
        or (found["sign"].strip() in ("/", ":") and values.is_favourite(word))
        or (spaced and known)
    ):
        yield values.span(text, value)


_PASSWORDS = ("password", "passwords", "passphrase", "passcode", "passwd", "pw", "pwd", *words.FOREIGN)
_LOGINS = (
    *"login creds credentials user/pass user/password username/password".split(),
    *("log in", "logged in", "logging in", "sign in", "signed in"),
)

RULES = (
    Rule(_PASSWORDS, r"(?![a-z_])(?![.,][^ ])", _told),
    Rule(("token", "key", "secret", "pass", "creds", "credentials"), _STANDS_OUT.source, _mentioned),
    Rule(("password", "passphrase"), "", _reversed),
    Rule(("sw", "sow"), _MISSPELT.source, _misspelt),
    Rule(("mnemonic", "seed phrase", "recovery phrase"), "", _seed_phrase),
    Rule(_LOGINS, r"[ :*]", _pair),
)
