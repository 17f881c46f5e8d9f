"""Reduce a lower-case word to a stem. Light on purpose: in code, "router" is not "route"."""

from __future__ import annotations


def _table(pairs: str) -> dict[str, str]:
    return {pair.partition(":")[0]: pair.partition(":")[2] for pair in pairs.split()}


_IRREGULAR = _table(
    """
    ate:eat became:become began:begin bought:buy broke:break broken:break brought:bring built:build came:come
    caught:catch children:child chose:choose chosen:choose drew:draw drove:drive felt:feel flew:fly forgot:forget
    found:find froze:freeze frozen:freeze gave:give given:give goes:go going:go gone:go got:get grew:grow held:hold
    hidden:hide hung:hang indices:index kept:keep knew:know known:know lost:lose made:make meant:mean met:meet paid:pay
    ran:run said:say saw:see seen:see sent:send shown:show sold:sell spent:spend taken:take taught:teach thought:think
    threw:throw thrown:throw told:tell took:take used:use using:use went:go written:write wrote:write
    """
)
# Two spellings of one word: the short forms that programmers type, and British ones.
_RESPELLED = _table(
    """
    application:app argument:arg behaviour:behavior colour:color configuration:config database:db dep:dependency
    directory:dir documentation:doc environment:env img:image k8s:kubernetes lib:library licence:license msg:message
    parameter:param pkg:package postgresql:postgres production:prod repository:repo var:variable
    """
)
_VOWELS = frozenset("aeiouy")
_CYRILLIC_ENDINGS = tuple("ами ями ого его ому ему ыми ими ах ях ам ям ом ем ов ев ых их ть ет ит ют ат ят".split())


def stem(word: str) -> str:
    if not word.isascii():
        return _cyrillic(word) if "а" <= word[0] <= "ӿ" else word
    word = _IRREGULAR.get(word) or _singular(word)
    if word in _RESPELLED:
        word = _singular(_RESPELLED[word])
    if len(word) < 4 or not word.isalpha():
        return word
    if word.endswith("ied") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("ly") and len(word) > 6 and word[-3] not in "ipb":
        word = word[:-2]
    if word.endswith("ing") and len(word) > 5 and not _VOWELS.isdisjoint(word[:-3]):
        word = word[:-3]
    elif word.endswith("ed") and len(word) > 4 and word[-3] != "e":
        word = word[:-2]
    elif word.endswith(("tion", "ssion")) and len(word) > 7:
        word = word[:-3]
    elif word.endswith(("ment", "able")) and len(word) > 9:
        word = word[:-4]
    elif word.endswith("en") and len(word) > 6:
        word = word[:-2]
    if len(word) > 3 and (word[-1] == "e" or (word[-1] == word[-2] and word[-1] not in "sfz")):
        word = word[:-1]
    return word


def _singular(word: str) -> str:
    """The plural's ending is no part of "GPUs" or "APIs", as it is of "status" and "analysis"."""
    if word[-1:] != "s" or len(word) < 4 or not word.isalpha() or word.endswith("ss"):
        return word
    if len(word) > 4 and word.endswith(("ies", "us", "is")):
        return word[:-3] + "y" if word[-2] == "e" else word
    return word[:-1]


def _cyrillic(word: str) -> str:
    """Slavic words inflect heavily, and what is left of the first six letters is a good enough stem."""
    if len(word) > 4 and word.endswith(_CYRILLIC_ENDINGS):
        word = word[: -next(len(ending) for ending in _CYRILLIC_ENDINGS if word.endswith(ending))]
    stripped = word.rstrip("аеиоуыэюяьії")
    return (stripped if len(stripped) > 2 else word)[:6]
