"""The invented projects in projects/*.toml, from which the recall and context benchmarks generate history."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from deja.config import read_toml


@dataclass(frozen=True)
class Lesson:
    """Something that one conversation establishes. In any text, `<n>` and `<hex>` differ each time it is used."""

    topic: str  # what routine work on the same subject calls it
    ask: str  # how the conversation opens
    outcome: str  # the cause, fix, rule or decision
    facts: list[str]  # a block has to hold every one; no other conversation does
    prompts: dict[str, str]  # later prompts that need the facts, by kind; there is always a `task`
    decoy: list[str]  # the prompt and reply of a conversation that shares the words but not the facts
    near_miss: str  # a prompt that shares words, and that history does not answer
    command: str = ""  # that fails first
    error: str = ""  # what it prints
    guess: str = ""  # which is then disproved
    worked: str = ""  # the command that succeeds
    by_user: bool = False  # the user states the outcome, not the agent
    earlier: list[str] = field(default_factory=list)  # the prompt and reply of a decision that the outcome reverses
    stale: str = ""  # the words of that decision, which a block must not put before the facts


@dataclass(frozen=True)
class Project:
    name: str
    test: str  # the command that runs its tests
    file: str  # a source file's path, with {} for its name
    areas: list[str]  # subjects of routine work
    new_tasks: list[str]  # prompts that history has nothing for
    lessons: list[Lesson]


# Routine work, as a prompt and a reply about a subject. None of it is worth recalling.
CHORES = (
    ("tidy up the imports in the {} code", "Sorted the imports for the {} and removed two unused ones."),
    ("add a comment at the top of the {} module", "The {} module now opens with a short description."),
    ("fix the typos around the {}", "Corrected three misspellings in the {} code. Nothing else changed."),
    ("who last touched the {}?", "The last change to the {} was a formatting commit, three weeks ago."),
    ("the {} has a very long function, break it up", "I split it into three helpers. The {} behaves as before."),
    ("are there any TODOs left in the {}?", "There was one in the {}, about work that is finished, so I removed it."),
    ("why is the linter unhappy with the {}?", "A variable in the {} was never read. I deleted it, and lint passes."),
    ("use clearer variable names in the {}", "Renamed `tmp`, `res` and `d` in the {} after what they hold."),
    ("review my diff to the {}", "The change to the {} looks right. One nit: a debug print is still in there."),
    ("list the {} in the README's contents", "The README's table of contents has an entry for the {}."),
)
LOOKING = ("Let me look at the {} first.", "I'll start by reading the code for the {}.", "Checking the {}.")
DISPROVED = ("That made no difference, so I've undone it.", "Same result. It isn't that.", "No luck; reverting.")
NUDGES = ("keep going", "so what now?", "hm. any other ideas", "ok, carry on")
ACKNOWLEDGED = ("Understood. I've changed it accordingly.", "Noted, and corrected.", "Right, that is fixed now.")
# What surrounds the outcome in a long closing message.
PADDING = (
    "I ran the whole suite twice and it passed both times.",
    "The formatter also touched two neighbouring files.",
    "Nothing is committed yet, so you can read the diff first.",
    "I left the public function names as they were.",
    "There is an unrelated deprecation warning in the output, which I ignored.",
    "Tell me if you would like this as a separate pull request.",
)
PASTE_OPENINGS = ("", "seeing this on another branch:\n", "a colleague just sent me this\n", "any idea?\n\n")
CHATTER = (
    "yes please",
    "ok, carry on with the next one",
    "run the tests once more",
    "no, put it back how it was",
    "thanks, that works",
    "commit this",
    "can you make that shorter?",
    "what do you think?",
    "fix the lint errors",
    "stop, wrong branch",
    "show me the diff",
    "why did that fail?",
)


@cache
def projects() -> list[Project]:
    found = []
    for path in sorted(Path(__file__).with_name("projects").glob("*.toml")):
        fields = read_toml(str(path))
        lessons = [Lesson(**lesson) for lesson in fields.pop("lessons")]
        found.append(Project(path.stem, lessons=lessons, **fields))
    return found
