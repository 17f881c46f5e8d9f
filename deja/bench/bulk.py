"""Generate any amount of meaningless history with the statistics of real history, for timing."""

from __future__ import annotations

import math
import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import accumulate, islice, product

from deja.bench import material
from deja.bench.sandbox import Sandbox
from deja.bench.transcripts import Call, Step, Transcript, edit, read, run

PROJECTS = 8
WORDS = 200_000
ZIPF_EXPONENT, ZIPF_SHIFT = 1.15, 2.7  # a word's frequency is 1 / (rank + shift) ** exponent
TOPIC_WORDS, TOPIC_SHARE = 8, 0.08  # a conversation keeps returning to a few rarer words
LISTING_LINES = 4000  # file contents and command output are cut from one listing, which keeps generation quick
SPREAD = 1.0  # of the logarithm of every length: most are short and a few very long

# Medians and shares, rounded from real Claude Code transcripts. Speech is about 2% of the bytes.
TURNS = 4
CALLS = 7
PROMPT_WORDS, REMARK_WORDS, CLOSING_WORDS = 20, 12, 80
RUNS, READS = 0.45, 0.27  # of the calls; the others are edits
FAILING = 0.08  # of the commands
PASTES = 0.1  # of the prompts end in an error and some output

# What recurs, so that `how`, `lessons` and a conversation's opening have something to find.
CHECKING = 0.2  # of the commands are the project's usual checks
HABITS = 0.05  # of the turns repeat an instruction, and as many a slip
_CHECKS = ("pytest -q", "make lint", "npm run build", "go test ./...")
_INSTRUCTIONS = ("Never push to the release branch.", "Always keep the changelog sorted.", "Don't add new packages.")
_SLIP = (run("make tests", "make: *** No rule to make target 'tests'.  Stop.", 2), run("make test", "ok"))

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_PROGRAMS = ("git diff", "git log", "rg -n", "pytest -q", "npm run", "make", "go test", "cat", "ls -la")
_ERRORS = ("TypeError: cannot read {} of {}", "error: {} not found in {}", "ValueError: invalid {} for {}")


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    """English words at the top, by their frequency in the material; then invented ones. With cumulative weights."""
    lessons = [lesson for project in material.projects() for lesson in project.lessons]
    prose = " ".join(" ".join([each.ask, each.outcome, *each.decoy, *each.prompts.values()]) for each in lessons)
    english = [word for word, _ in Counter(re.findall(r"\b[a-z]{2,}\b", prose.lower())).most_common()]
    invented = list(map("".join, islice(product(_SYLLABLES, repeat=3), WORDS - len(english))))
    random.Random(0).shuffle(invented)
    weights = accumulate((rank + ZIPF_SHIFT) ** -ZIPF_EXPONENT for rank in range(1, WORDS + 1))
    return english + invented, list(weights)


@dataclass
class Written:
    """What can be asked about a conversation."""

    project: str
    topic: list[str]
    file: str  # that it edited, if any
    error: str  # that it met and mended, if any


class Writer:
    """Makes up prompts and turns about its current `topic`. If `lean`, without the bytes that are never indexed."""

    def __init__(self, seed: int, lean: bool = False) -> None:
        self.rng, self._lean = random.Random(seed), lean
        self._words, self._weights = _vocabulary()
        self.topic: list[str] = []
        self.change_topic()
        self._listing = [self._code() for _ in range(LISTING_LINES)]

    def change_topic(self) -> None:
        self.topic = [self._words[int(100 * 200 ** self.rng.random())] for _ in range(TOPIC_WORDS)]
        self._edited = self._mended = ""

    def written(self, project: str) -> Written:
        """Since the topic was changed."""
        return Written(project, self.topic, self._edited, self._mended)

    def length(self, median: int) -> int:
        return math.ceil(self.rng.lognormvariate(math.log(median), SPREAD))

    def words(self, count: int) -> list[str]:
        drawn = self.rng.choices(self._words, cum_weights=self._weights, k=count)
        return [self.rng.choice(self.topic) if self.rng.random() < TOPIC_SHARE else word for word in drawn]

    def prompt(self) -> str:
        text = self.rng.choice(("", "", "can you ", "why ", "how do I ")) + self._prose(PROMPT_WORDS)
        return f"{text}\n{self._error()}\n{self._lines(10)}" if self.rng.random() < PASTES else text

    def add_turn(self, transcript: Transcript) -> None:
        steps: list[Step] = []
        calls = self.length(CALLS)
        for _ in range(calls):
            if self.rng.random() < 1 / 3:
                steps.append(self._prose(REMARK_WORDS))
            steps += [replace(call, echoed=not self._lean) for call in self._calls()]
        steps += _SLIP if self.rng.random() < HABITS else ()
        instruction = f" {self.rng.choice(_INSTRUCTIONS)}" if self.rng.random() < HABITS else ""
        transcript.turn(self.prompt() + instruction, *steps, self._prose(CLOSING_WORDS))
        if self._lean:
            return
        # Records that hold nothing to index, but have to be read.
        for _ in range(calls // 4):
            thinking = {"type": "thinking", "thinking": self._lines(25)}
            transcript.write(transcript.line("assistant", message={"role": "assistant", "content": [thinking]}))
        transcript.write(*(transcript.line("progress", data={"output": self._lines(8)}) for _ in range(calls)))

    def _calls(self) -> list[Call]:
        """One call, or a failure and its mending."""
        rng, path = self.rng, f"src/{self.topic[0]}/{self.rng.choice(self.topic)}.py"
        which = rng.random()
        if which >= RUNS + READS:
            return [self._edit(path)]
        if which >= RUNS:
            return [read(path, "" if self._lean else self._lines(100))]
        command = f"{rng.choice(_PROGRAMS)} {self._name()} {path} --{self.words(1)[0]}"
        command = rng.choice(_CHECKS) if rng.random() < CHECKING else command
        if rng.random() >= FAILING:
            return [run(command, self._lines(1 if self._lean else 16))]
        error = self._error()
        failure = run(command, f"{self._lines(8)}\n{error}", 1)
        if not command.startswith(_CHECKS) or rng.random() < 0.5:
            return [failure]
        self._mended = error
        return [failure, self._edit(path), run(command, "ok")]

    def _edit(self, path: str) -> Call:
        self._edited, old = path, self._lines(6)
        return edit(path, old, "\n".join([old, *(self._code() for _ in range(self.length(3)))]))

    def _prose(self, median: int) -> str:
        words = self.words(self.length(median))
        for i in range(15, len(words), 30):
            words[i] = f"`{self._name()}`"
        return " ".join(" ".join(words[i : i + 14]).capitalize() + "." for i in range(0, len(words), 14))

    def _name(self) -> str:
        first, second = self.words(2)
        return f"{first}_{second}" if self.rng.random() < 0.5 else first + second.title()

    def _code(self) -> str:
        return "    {1} = {0}({2}, {3}.{4})  # {5} {6}".format(self._name(), *self.words(6))

    def _error(self) -> str:
        return self.rng.choice(_ERRORS).format(self._name(), self.rng.choice(self.topic))

    def _lines(self, median: int) -> str:
        start = self.rng.randrange(LISTING_LINES)
        return "\n".join(self._listing[start : start + self.length(median)])


def lay_out(box: Sandbox, writer: Writer, size: int) -> list[Written]:
    """Write about `size` bytes, in all the projects."""
    conversations: list[Written] = []
    while size > 0:
        project = project_name(len(conversations))
        transcript = _begin(box, writer, project)
        for _ in range(writer.length(TURNS)):
            if transcript.size < size:
                writer.add_turn(transcript)
        size -= transcript.size
        conversations.append(writer.written(project))
    return conversations


def lay_out_project(box: Sandbox, writer: Writer, turns: float) -> list[Written]:
    """Write at least so many turns, in one project."""
    conversations: list[Written] = []
    while turns > 0:
        transcript = _begin(box, writer, project_name(0))
        for _ in range(writer.length(TURNS)):
            writer.add_turn(transcript)
            turns -= 1
        conversations.append(writer.written(project_name(0)))
    return conversations


def _begin(box: Sandbox, writer: Writer, project: str) -> Transcript:
    """A conversation on a new topic, at some time in the last year."""
    writer.change_topic()
    return box.transcript(project, days_ago(writer.rng.uniform(1, 365)))


def prompts(writer: Writer, conversations: list[Written], count: int) -> list[tuple[str, str]]:
    """Projects and prompts. A third ask about an earlier conversation's topic, and the others start a new one."""
    made = []
    for n in range(count):
        earlier = writer.rng.choice(conversations)
        writer.change_topic()
        asked = "what did we do about {} and {} in {}?".format(*writer.rng.sample(earlier.topic, 3))
        made.append((earlier.project, writer.prompt() if n % 3 else asked))
    return made


def project_name(n: int) -> str:
    return f"project-{n % PROJECTS}"


def days_ago(days: float) -> datetime:
    return datetime.now(timezone.utc) - timedelta(days=days)
