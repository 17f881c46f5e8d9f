"""Whether two error signatures are one error."""

from __future__ import annotations

from deja.shell.signatures import BEFORE_DEPENDENCY, CODE, ENOUGH, MARKS, NAME, NAME_WEIGHT, STOCK_WEIGHT, VALUE, weight
from deja.text.english.stems import stem

ONE_ERROR = 0.7  # the least likeness of two signatures that are one error
PORTABLE = 2.3  # the weight to share between projects, where the same stock message has other causes
TAIL, LONG_TAIL = 0.12, 6.0  # the cost of words that only one side goes on with, and the most of them that count

_DEPENDENCY_STEMS = frozenset(map(stem, BEFORE_DEPENDENCY))


class Comparison:
    """Two signatures, aligned on the weightiest run of words that they share.

    Before that run, either may have a prefix of its own: a logger's, a test's name, the user's remark. After it,
    one may go on where the other was cut. If both go on differently, they are different errors.
    """

    def __init__(self, asked: list[str], stored: list[str]) -> None:
        self.likeness = 0.0
        self.evidence = 0.0  # the weight of what they share
        self.portable = False  # the error is the same wherever it occurs, so another project's fix may apply
        self.rivals = False  # they are one message about different things
        self.apart = 0.0  # the lesser weight of what each says before that run, and the other does not
        left, right = ([word for word in words if word[0] != VALUE] for words in (asked, stored))
        ours, theirs = ([word.lstrip(MARKS) for word in words] for words in (left, right))
        i, j, length = _heaviest_run(ours, theirs)
        if not length:
            return
        own = [word for word in left[i:] if word.lstrip(MARKS) not in theirs]
        other = [word for word in right[j:] if word.lstrip(MARKS) not in ours]
        self.rivals = _rivals(left, right, ours, theirs, i, j)
        self.apart = min(sum(map(weight, set(a) - set(b))) for a, b in ((ours[:i], theirs), (theirs[:j], ours)))
        shared = {word for word in left[i:] if word.lstrip(MARKS) in theirs}
        values = [{word for word in words if word[0] == VALUE} for words in (asked, stored)]
        firm = sum(map(weight, shared))
        self.evidence = firm + min(NAME_WEIGHT, sum(map(weight, values[0] & values[1]))) * bool(firm)
        # A stock message that ends in a value is about that value: "no such file: X".
        about_others = asked[-1][0] == stored[-1][0] == VALUE and asked[-1] != stored[-1]
        if self.rivals or self.evidence < (ENOUGH + STOCK_WEIGHT if about_others else ENOUGH) - 0.01:
            return
        less, more = sorted(sum(map(weight, set(words))) for words in (own, other))
        # In a long message that is shared, an insertion is a wrapper's detail; in a short one, it is the point.
        inserted = _inserted(left[i:], theirs) + _inserted(right[j:], ours) if firm < PORTABLE else 0.0
        self.likeness = self.evidence / (self.evidence + max(2 * less, inserted) + TAIL * min(more, LONG_TAIL))
        rare = [word for word in shared if weight(word) >= 1 and word[0] != CODE]
        dependency = any(word[0] == NAME and ours[left.index(word) - 1] in _DEPENDENCY_STEMS for word in rare)
        self.portable = dependency or (len(rare) > 1 and firm >= PORTABLE)


def _inserted(words: list[str], others: list[str]) -> float:
    """The weight of the rare words that only one side has in the midst of what both have."""
    last = max(n for n, word in enumerate(words) if word.lstrip(MARKS) in others)
    return sum(weight(word) for word in words[:last] if weight(word) >= 1 and word.lstrip(MARKS) not in others)


def _heaviest_run(ours: list[str], theirs: list[str]) -> tuple[int, int, int]:
    """Where it starts in each, and its length."""
    best, found = 0.0, (0, 0, 0)
    for i, word in enumerate(ours):
        for j in [j for j, other in enumerate(theirs) if other == word] if word in theirs else ():
            if not (i and j and ours[i - 1] == theirs[j - 1]):
                length = 1
                while ours[i + length : i + length + 1] == theirs[j + length : j + length + 1] != []:
                    length += 1
                heft = sum(map(weight, ours[i : i + length])) + 0.1 * length
                if heft > best and (length > 1 or min(len(ours), len(theirs)) == 1):
                    best, found = heft, (i, j, length)
    return found


def _rivals(left: list[str], right: list[str], ours: list[str], theirs: list[str], i: int, j: int) -> bool:
    """Whether two aligned messages have different codes, or different words in one slot."""
    codes = [{word for word in words if word[0] == CODE} for words in (left, right)]
    if codes[0] - codes[1] and codes[1] - codes[0]:
        return True
    for a in [a for a, word in enumerate(ours) if word not in theirs]:
        for b in [b for b, word in enumerate(theirs) if word not in ours]:
            before = ours[a - 1 : a] == theirs[b - 1 : b]
            after = ours[a + 1 : a + 2] == theirs[b + 1 : b + 2]
            if left[a][0] == right[b][0] == NAME:
                if before or after:
                    return True
            elif before and a and weight(left[a]) and weight(right[b]):
                within = a > i and b > j
                leads = (a + 1, b + 1) == (i, j) and weight(ours[a - 1]) > 0
                if (after and (within or leads)) or (within and ours[a - 1] in _DEPENDENCY_STEMS):
                    return True
    return False
