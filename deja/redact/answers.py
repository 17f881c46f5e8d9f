"""A secret that nothing marks but the question before it: "What is the password?", "hunter2"."""

from __future__ import annotations

from collections.abc import Iterator

from deja.redact import shapes, values, words
from deja.redact.scan import Lazy, Span, lower
from deja.redact.values import Hint

_ASKED = 600  # characters at the end of a message, where it asks
_ANSWERED = 400  # characters at the start of a reply, where it answers
_PASSWORD = r"pass(?:word|phrase|code|wd)s?|\w*_(?:pass(?:word)?|pwd?)|pwd?|pin"
_TOKEN = (
    r"(?:\w*_)?(?:token|secret|key|credential)s?|creds|login|otp|pat"
    r"|(?:2fa|mfa|otp|totp|sms|verification|one-time|recovery|access|auth\w*|security|\w+-digit) code"
)
# The word ends its phrase: "the password for", but not "the password policy".
_SECRET = Lazy(
    rf"""(?xi)(?:\b(?:(?P<password>{_PASSWORD})|{_TOKEN.replace(" ", "[ ]")})\b[`*"']{{0,3}}
    (?=[ ]?(?:[?:.,;!()\n—–]|$)|[ ](?:for|of|to|so|and|or|on|in|from|here|that|you|i|we|is|was|do|did|does|should|shall
        |can|if|when|before|please|again|now|value|used|sent|shown|with|as|-)(?![\w-]))
    |(?P<foreign>{"|".join(words.FOREIGN).replace(" ", "[ ]")}))"""
)
# Each word of `_SECRET` holds one of these, which few questions do.
_CUE = Lazy(r"p(?:ass|w|in\b|ats?\b)|token|secret|key|cred|login|otp| code")
_REQUEST = Lazy(
    r"(?i)\b(?:what(?:['’]s| is| was| are)?|which|paste|send|provide|give|share|enter|type|tell me|supply|needs|needed"
    r"|(?:I|we)(?:['’]ll|['’]d| \w+)? need|^need|requires|you (?:have|know)|me know"
    r"|(?:asks|asking|prompts|prompting|waiting) for|reply with)\b"
    r"(?: [^\s?!]*[^\s?!.]){0,7} [`*\"']*$"
)
_SENTENCE_END = Lazy(r"[.!?\n](?:\s|$)|[?？:：][\s*]*$")
_WORD = Lazy(r"(?<![^\s(])[^\s(]")
_LEAD_IN = Lazy(r"(?i)^(?:\w{2,5}, )?(?:it['’]?s|it is) ")
_NO_SECRET = Lazy(r"(?i)(?:o+k+|y+e+[aehps]*|n+o+p?e?|1password|bitwarden|lastpass|keepass\w*|keychain|vault)\W*$")


def spans(question: str, reply: str) -> Iterator[Span]:
    """The words of the reply that give the secret which the question asks for, if it asks for one."""
    question = question[-_ASKED:].rstrip()
    offered = question.lower()  # a word of the question is a choice among its options
    if not (hint := _asked_for(question)):
        # However the request was worded, a lone `sunflower48` after talk of a password is that password.
        lone = reply.strip()
        weak = len(lone) < 40 and shapes.shape(lone) is shapes.Shape.WEAK and lone.lower() not in offered
        if weak and any(word in offered for word in ("password", "passphrase", *words.FOREIGN)):
            yield reply.index(lone), reply.index(lone) + len(lone)
        return
    first = reply[:_ANSWERED].partition("\n")[0].strip()
    bare = _LEAD_IN.re.sub("", reply[:_ANSWERED]).strip(" \n.`'\"")
    for word in _WORD.re.finditer(reply, 0, _ANSWERED if len(reply) <= _ANSWERED else min(len(first), 80)):
        if not (value := values.read(reply, word.start())) or value.text.lower() in offered:
            continue
        alone = value.text == bare
        if (
            not values.fits(value, Hint.PASSWORD)
            or value.text.startswith(("-", "/"))
            or _NO_SECRET.re.match(value.text)
        ):
            continue
        if _stands_out(value.text, alone or value.text == first):
            yield values.span(reply, value)
        elif hint is Hint.PASSWORD and alone and not _is_reply(value.text):
            yield value.start, value.end
        elif hint is Hint.PASSWORD and not word.start() and not any(map(_is_reply, first.split())):
            yield from filter(None, [values.phrase(reply, value)])


def _asked_for(question: str) -> Hint:
    hint, folded = Hint.NONE, lower(question).casefold().replace("ı", "i")  # as `re` ignores case
    if not _CUE.re.search(folded) and not any(word in folded for word in words.FOREIGN):
        return hint
    for found in _SECRET.re.finditer(question):
        before = question[max(0, found.start() - 160) : found.start()]
        end = _SENTENCE_END.re.search(question, found.end(), found.end() + 160)
        prompts = end is not None and end[0][0] in "?？:："
        bare = len(before.rpartition("\n")[2].split()) < 3  # "Password for bob:"
        if (_REQUEST.re.search(before) and not before.endswith(" no ")) or (prompts and (bare or found["foreign"])):
            hint = max(hint, Hint.PASSWORD if found["password"] or found["foreign"] else Hint.TOKEN)
    return hint


def _stands_out(word: str, alone: bool) -> bool:
    if "=" in word[:-2] and not alone:  # a field of a pasted log
        return False
    if word.isdigit():
        return len(word) > (3 if alone else 5)
    if values.is_random(word) or (values.is_favourite(word) and (alone or len(word) > 6)):
        return True
    return values.is_mixed(word.rstrip("!?")) and (alone or (len(word) > 5 and not values.is_address(word)))


def _is_reply(word: str) -> bool:
    word = word.lower().rstrip("!?")
    return word in words.REPLIES or values.is_ordinary(word) or not word.isascii() or "'" in word
