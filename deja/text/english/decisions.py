"""The words in which people lay down rules and state choices, and those of commit messages."""

STANDING = (
    *("from now on", "going forward", "in future", "in the future", "every time", "whenever ", "as a rule"),
    *("convention", "our policy", "stop using", "don't ever", "we don't use", "we do not use"),
    *(f"{who} {when} " for who in ("we", "must", "should", "please", ",", ":", "and") for when in ("always", "never")),
)
CHOSEN = (
    *("decided", "decision:", "we chose", "i chose", "went with", "go with ", "going with ", "settled on", "opted "),
    *("stick with", "stick to", "switched from", "switched to", "switch to", "migrated", "moved off", "no longer use"),
)
REASONS = (" because ", " so ", " since ", " otherwise", " instead of ", " previously", " but ", " caus", " requires ")
# Words in commits that tidy up, that restructure, and that change course.
CHORE_OPENERS = frozenset(
    """address amend bump chore clarify clean cleanup cover docs document fixup fmt format merge nit polish reformat
    release style test tests tidy trim wip""".split()
)
CHORES = frozenset("changelog comments formatting gofmt lint linting prettier readme review typo typos".split())
REFACTORS = frozenset("dead dedupe duplicated extract helpers inline redundant refactor rename simplify unused".split())
TURNS = frozenset(
    "default deprecate disable drop instead migrate refuse reject remove replace require revert stop switch".split()
)
