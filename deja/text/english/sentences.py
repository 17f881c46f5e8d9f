"""What an English sentence does: announce, limit, reject, undo. A change raises `versions.DERIVATION`."""

from __future__ import annotations

import re

_ANNOUNCES = re.compile(
    r"(?:(?:ok(?:ay)?|good|great|perfect|now|next|first|then|so|and|also|finally|right|alright|but)\W{1,3}){0,2}"
    r"(?:let me|let's|i'll|i will|i'm going to|i am going to|i need to|i should|i want to|now i have|i now have"
    r"|i have (?:all|enough|a clear|the full|a good)|want me to|would you like|shall i|should i|let me know"
    r"|tell me if|if you want|happy to|try it|here's (?:a summary|the summary|what (?:i|was|changed))|time to"
    r"|(?:check|look|read|search|runn|verify|start|updat|add|fix|try|wait|inspect)ing\b"
    r"(?!.*(?:`|\b(?:is|was|fixes|gives|\w+s it)\b)).{0,50}$)"
    r"|i'm (?:now |also |just )?(?:check|look|read|search|verify|inspect|trac|narrow"
    r"|re-?runn|runn|wait|review|confirm)ing\b"
    r"|now (?:update|add|run|the|for|fix|check|remove|create|write|wire|verify|i can see|i see|i understand)\b"
    r"|(?:committed|pushed|all (?:\w+ ){0,3}(?:tests|checks) (?:still )?pass)\b.{0,70}$",
)
_DECIDES = re.compile(
    r"\bbecause\b|(?:let's|'ll|will) (?:use|go with|keep|stick|standardi|switch to|adopt|stay|never|always|not use)"
)
# An intention that names the code to change is often all that is said of a fix.
_PRESCRIBES = re.compile(
    r"(?:i need to|i should|i'll|i will) (?!(?:also |just |either )*"
    r"(?:check|look|read|see|find|search|verify|understand|inspect|examine|explore|run|start|first|now|try|wait))\w"
)
_REPORTS_GREEN = re.compile(
    r"(?:\W|\b(?:all|\d+|the|and|are|is|now|still|everything|both|with|no|tests?|checks?|suite|lint\w*|typecheck\w*"
    r"|builds?|done|pass\w*|green|clean\w*|succe\w+|fail\w*|errors?|commit+ed|pushed|good|great|perfect|ok|summary)\b)*"
)
_STILL_BROKEN = re.compile(
    r"\W*(?:no[,.! ]+)?(?:nope|wrong|incorrect|same\b|still\b|revert|undo|no (?:change|luck|difference|effect))"
    r"|.{0,50}\b(?:(?:did|does)(?:n'?t| not) (?:work|help|fix|change)|not (?:it|the (?:cause|problem|issue))\b"
    r"|still (?:fail|brok|happen|crash|the same|not|get|see|hang|there|does)|same (?:error|problem|issue|thing|result)"
    r"|that'?s (?:wrong|not (?:it|right|true)))"
)
_RETRACTS = re.compile(
    r"\b(?:(?:wasn't|was not|isn't|is not) (?:it|the (?:cause|problem|issue|culprit))\b|i was wrong|red herring"
    r"|still fail|same (?:result|error|thing|failure)[.,]|(?:isn't|wasn't) that\b"
    r"|didn't (?:help|fix|work)|no (?:change|effect|difference)[.,])"
)
# A sentence that opens like this limits the one before it, or makes no sense without it.
_LIMITS = re.compile(
    r"\W*(?:but|however|except|unless|only|although|though|otherwise|caveat|note that|the (?:one|only|sole) exception"
    r"|(?:the |one )?exceptions?\b|the only|this does(?:n't| not) apply|that said|just don't|aber|ausser|sauf|mais"
    r"|pero|excepto|salvo|но|кроме)\b|\W*(?:但|除了|除非|不过|ただし)"
)
_CONTINUES = re.compile(r"(?:because|so|this|that|these|those|it|they|which|hence|therefore|instead|reason|why)\b")
_UNDONE_AFTER = re.compile(
    r"\b(?:removed|replace[ds]|dropped|reverted|retired|instead of|rid of|stop using|no longer|no more|supersedes"
    r"|in place of|swapped|ditched|(?:ripped|phased) out|abandoned|scrap(?:ped)?"
    r"|(?:moved|migrated|switched|changed|ported|takes over|took over) (?:\w+ ){0,3}?(?:off|from))"
    r" ((?:[^.;:,(\n]|\.(?=\w)){1,40})"
)
_UNDONE_BEFORE = re.compile(
    r"(?:^|[.;:,-] )((?:[\w`.-]{1,30} ){1,4}?)(?:(?:is|are|was|were) (?:now )?(?:out\b[,.]|no longer)"
    r"|(?:gone|removed|replaced|dropped|deprecated|retired)(?=$|[.,;]| (?:in|from|by|with|and|now|every)))",
    re.MULTILINE,
)
_NAME_ENDS = re.compile(r" (?:with|by|to|for|in|on|from|and|because|since|so) ")


def undone(text: str) -> str:
    """The words that name what a text says was removed or replaced."""
    lower = text[:600].lower().replace("**", "")
    return " ".join(_NAME_ENDS.split(name)[0] for name in _UNDONE_AFTER.findall(lower) + _UNDONE_BEFORE.findall(lower))


def is_empty(sentence: str) -> bool:
    """An announcement, an offer, a question, or "all tests pass"."""
    if sentence.rstrip("*_) ").endswith(("?", "？")):
        return True
    start = sentence[:120].lower().replace("’", "'").lstrip("*_ ")
    announces = _ANNOUNCES.match(start) and not _DECIDES.search(sentence[:300].lower())
    announces = announces and not ("`" in sentence and _PRESCRIBES.match(start))
    return bool(announces or (len(sentence) < 80 and _REPORTS_GREEN.fullmatch(start)))


def limits(sentence: str) -> bool:
    return bool(_LIMITS.match(sentence[:40].lower()))


def continues(sentence: str) -> bool:
    return bool(_CONTINUES.match(sentence[:12].lower()))


def rejects(prompt: str) -> bool:
    """Whether the user's message says that the last attempt was wrong."""
    return bool(_STILL_BROKEN.match(prompt[:120].lower().replace("’", "'")))


def retracts(message: str) -> bool:
    """Whether the agent's message takes back its previous one."""
    return bool(_RETRACTS.search(message[:120].lower()))
