"""The words with which people open a request, and which a title can do without."""

from __future__ import annotations

import re

_COURTESY = re.compile(
    r"(?:(?:hi|hey|hello|ok(?:ay)?|so|now|yes|yeah|please|pls|let['’]?s|(?:can|could|would|will) (?:you|we)|i think"
    r"|(?:i|we)(?: want| need| have| would like|['’]d like)(?: you)? to|we should|plan:)[ ,.!]+){1,4}",
    re.IGNORECASE,
)


def without_courtesy(request: str) -> str:
    opening = _COURTESY.match(request)
    return request[opening.end() :] or request if opening else request
