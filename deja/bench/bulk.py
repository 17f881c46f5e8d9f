"""Generate any amount of meaningless history with the statistics of real history, for timing."""

from __future__ import annotations

import math
import random
import re
from collections import Counter
from dataclasses import replace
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


class Writer:
    """Makes up prompts and turns about its current `topic`."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self._words, self._weights = _vocabulary()
        self.topic: list[str] = []
        self.change_topic()
        self._listing = [self._code() for _ in range(LISTING_LINES)]

    def change_topic(self) -> None:
        self.topic = [self._words[int(100 * 200 ** self.rng.random())] for _ in range(TOPIC_WORDS)]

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
            steps.append(replace(self._call(), echoed=True))
        transcript.turn(self.prompt(), *steps, self._prose(CLOSING_WORDS))
        # Records that hold nothing to index, but have to be read.
        for _ in range(calls // 4):
            thinking = {"type": "thinking", "thinking": self._lines(25)}
            transcript.write(transcript.line("assistant", message={"role": "assistant", "content": [thinking]}))
        transcript.write(*(transcript.line("progress", data={"output": self._lines(8)}) for _ in range(calls)))

    def _call(self) -> Call:
        rng, path = self.rng, f"src/{self.topic[0]}/{self.rng.choice(self.topic)}.py"
        which = rng.random()
        if which < RUNS:
            command = f"{rng.choice(_PROGRAMS)} {self._name()} {path} --{self.words(1)[0]}"
            if rng.random() < FAILING:
                return run(command, f"{self._lines(8)}\n{self._error()}", 1)
            return run(command, self._lines(16))
        if which < RUNS + READS:
            return read(path, self._lines(100))
        old = self._lines(6)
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


def lay_out(box: Sandbox, writer: Writer, size: int) -> list[tuple[str, list[str]]]:
    """Write about `size` bytes, dated over the last year. Returns each conversation's project and topic."""
    conversations: list[tuple[str, list[str]]] = []
    while size > 0:
        writer.change_topic()
        project = project_name(len(conversations))
        transcript = box.transcript(project, days_ago(writer.rng.uniform(1, 365)))
        for _ in range(writer.length(TURNS)):
            if transcript.size < size:
                writer.add_turn(transcript)
        size -= transcript.size
        conversations.append((project, writer.topic))
    return conversations


def prompts(writer: Writer, conversations: list[tuple[str, list[str]]], count: int) -> list[tuple[str, str]]:
    """Projects and prompts. A third ask about an earlier conversation's topic, and the others start a new one."""
    made = []
    for n in range(count):
        project, topic = writer.rng.choice(conversations)
        writer.change_topic()
        asked = "what did we do about {} and {} in {}?".format(*writer.rng.sample(topic, 3))
        made.append((project, writer.prompt() if n % 3 else asked))
    return made


def project_name(n: int) -> str:
    return f"project-{n % PROJECTS}"


def days_ago(days: float) -> datetime:
    return datetime.now(timezone.utc) - timedelta(days=days)
