"""How an order is told from the rest of a prompt. Patterns match text in lower case."""

from deja.text.terms import terms

# What people put in front of an order.
FILLER = (
    r"(?:[\W\d]*\s)?(?:(?:ok(?:ay)?|yes|yeah|great|good|please|pls|also|and|then|but|so|now|just|let'?s"
    r"|(?:can|could|would) you|(?:we|you) (?:should|need to|have to)|no(?=,)|again|as i said"
    r"|i (?:told|asked) you(?: to)?)\b[\s,:]*)*"
)
# How statements and questions open.
NO_ORDER = (
    r"(?:i|it|its|this|that|these|those|the|there|they|he|she|my|our|what|whats|why|how|when|where|which|who|is|are"
    r"|was|were|does|did|has|have|can|could|should|would|will|if|because|since|as|like|looks?|seems?|sounds?|thanks?"
    r"|we(?! (?:always|never|only|use|prefer)\b)|do (?:we|i|you|they)|their|for|after that"
    r"|\S+ (?:is|are|isn't|aren't|was|were))\b|[^a-z]"
)
# Words that make an instruction of a request: it holds beyond the task in hand.
NORM = (
    r"\b(?:always|never|don'?t|not|no|stop|avoid|instead|rather|only|must|should|ensure|make sure|remember"
    r"|you (?:missed|forgot)|prefer|use|keep|before|whenever|every|each|from now|as well|too)\b"
)
ABSOLUTE = r"\b(?:always|never|from now)\b"  # makes a rule even of an errand
# What an order rules out follows one of these, up to the next comma.
RULED_OUT = r"\b(?:don'?t|never|not|no|stop|avoid|without|instead of|rather than|over)\b([^,;]*)"
NEGATIONS = ("don't", "dont", "never", "not", "no", "stop", "avoid", "without")
WARNINGS = (*NEGATIONS, "fails", "failed", "refused", "instead", "unsupported", "doesn't", "cannot", "can't", "ignored")
# What is asked for anew each time, and would be wrong to do unasked.
ERRANDS = frozenset(
    terms(
        """add address ahead ask branch change changes check checkout commit continue create fix go implement issue
        latest left look main make master merge merged new next open plan pr proceed push recent start step take
        work"""
    )
)


def is_negated(text: str, words: tuple[str, ...] = NEGATIONS) -> bool:
    return any(word.strip("*_`.,:;!()") in words for word in text.lower().replace("’", "'").split())
