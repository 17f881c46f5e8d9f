"""Generate a history from the material, and the prompts whose right answers are known."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from deja.bench import material
from deja.bench.material import Lesson, Project
from deja.bench.sandbox import Sandbox
from deja.bench.transcripts import Step, edit, read, run

CHORES_PER_LESSON = 3  # conversations of routine work on the lesson's own subject
CHORES_PER_PROJECT = 25  # and on other subjects
CROSSING = 4  # errors pasted in another project, and questions asked in one

Turn = tuple[str, list[Step]]


@dataclass(frozen=True)
class Case:
    """A prompt. Without facts, the right reply is silence."""

    kind: str
    project: str
    prompt: str
    facts: list[str] = field(default_factory=list)
    session: str = ""  # the conversation that established the facts
    stale: str = ""

    def held(self, text: str) -> int:
        """How many of the facts a text holds, wherever they stand."""
        return sum(_plain(fact) in _plain(text) for fact in self.facts)

    def answered_by(self, block: str) -> bool:
        """Whether a block holds every fact, ahead of any advice that was later reversed."""
        leading = _plain(block).partition(_plain(self.stale))[0] if self.stale else block
        return self.held(leading) == len(self.facts)


@dataclass(frozen=True)
class Conversation:
    project: str
    messages: list[str]  # all that was said, run and printed


class History:
    """Writes its conversations into a sandbox. The seed decides their shapes, dates, ids and the routine work."""

    def __init__(self, box: Sandbox, seed: int) -> None:
        self.conversations: dict[str, Conversation] = {}  # by session
        self.cases: list[Case] = []
        self._box, self._rng = box, random.Random(seed)
        self._now = datetime.now(timezone.utc)  # ages are fixed rather than dates, since ranking weighs recency
        for project in material.projects():
            for lesson in project.lessons:
                self._add_lesson(project, lesson)
            for _ in range(CHORES_PER_PROJECT):
                self._write(project, self._routine(project, self._rng.randint(1, 4)))
            self.cases += [Case("new-task", project.name, prompt) for prompt in project.new_tasks]
        names = [project.name for project in material.projects()]
        self.cases += [Case("chatter", self._rng.choice(names), prompt) for prompt in material.CHATTER]
        self.cases += list(self._crossing(names))

    def _add_lesson(self, project: Project, lesson: Lesson) -> None:
        rng = self._rng
        age = rng.uniform(5, 200)
        turns = self._routine(project, rng.randint(0, 2)) + self._lesson(project, lesson)
        session = self._write(project, turns + self._routine(project, rng.randint(0, 2)), age)
        if lesson.earlier:
            self._write(project, [self._exchange(project, lesson.topic, *lesson.earlier)], age + rng.uniform(20, 100))
        self._write(project, [self._exchange(project, lesson.topic, *lesson.decoy)])
        for ask, reply in rng.sample(material.CHORES, CHORES_PER_LESSON):
            self._write(project, [self._exchange(project, lesson.topic, ask, reply)])
        prompts = dict(lesson.prompts)
        if lesson.error:
            prompts["error"] = rng.choice(material.PASTE_OPENINGS) + self._varied(lesson.error)
        for kind, prompt in prompts.items():
            self.cases.append(Case(kind, project.name, prompt, lesson.facts, session, lesson.stale))
        self.cases.append(Case("near-miss", project.name, lesson.near_miss))

    def _lesson(self, project: Project, lesson: Lesson) -> list[Turn]:
        """The outcome comes at once or a turn later, alone or in the middle of a long message."""
        rng, path = self._rng, _path(project, lesson.topic)
        steps = self._looking(project, lesson.topic)
        turns = [(lesson.ask, steps)]
        if lesson.by_user:
            return [*turns, (lesson.outcome, [self._edit(path), rng.choice(material.ACKNOWLEDGED)])]
        command = self._varied(lesson.command) or project.test
        if lesson.command:
            steps.append(run(command, self._varied(lesson.error), 1))
        if lesson.guess:
            failure = run(command, self._varied(lesson.error) or "1 failed", 1)
            steps += [lesson.guess, self._edit(path), failure, rng.choice(material.DISPROVED)]
        if rng.random() < 0.5:
            steps = []
            turns.append((rng.choice(material.NUDGES), steps))
        steps += [run(lesson.worked, "ok")] if lesson.worked else [self._edit(path), run(command, "ok")]
        padding = rng.sample(material.PADDING, rng.choice((0, 4)))
        steps.append("\n\n".join(filter(None, [" ".join(padding[:2]), lesson.outcome, " ".join(padding[2:])])))
        return turns

    def _routine(self, project: Project, turns: int) -> list[Turn]:
        rng = self._rng
        return [self._exchange(project, rng.choice(project.areas), *rng.choice(material.CHORES)) for _ in range(turns)]

    def _exchange(self, project: Project, subject: str, ask: str, reply: str) -> Turn:
        work = [self._edit(_path(project, subject)), run(project.test, f"{self._rng.randint(20, 400)} passed")]
        return ask.replace("{}", subject), [*self._looking(project, subject), *work, reply.replace("{}", subject)]

    def _looking(self, project: Project, subject: str) -> list[Step]:
        source = "\n".join(f"{line:6}\t{self._code()}" for line in range(1, self._rng.randint(10, 60)))
        return [self._rng.choice(material.LOOKING).format(subject), read(_path(project, subject), source)]

    def _edit(self, path: str) -> Step:
        return edit(path, self._code(), self._code())

    def _code(self) -> str:
        return "{} = {}({}, {})".format(*self._rng.sample(("item", "opts", "build", "acc", "fetch", "state", "ctx"), 4))

    def _varied(self, text: str) -> str:
        text = re.sub("<n>", lambda _: str(self._rng.randint(10, 9999)), text)
        return re.sub("<hex>", lambda _: f"{self._rng.getrandbits(32):08x}", text)

    def _write(self, project: Project, turns: list[Turn], age: float = 0) -> str:
        """Add a conversation that is `age` days old, or of any age. Returns its session."""
        transcript = self._box.transcript(project.name, self._now - timedelta(days=age or self._rng.uniform(1, 300)))
        messages = []
        for prompt, steps in turns:
            transcript.turn(prompt, *steps)
            messages += [prompt, *map(_as_text, steps)]
        self.conversations[transcript.session] = Conversation(project.name, messages)
        return transcript.session

    def _crossing(self, names: list[str]) -> Iterator[Case]:
        """The same error finds its fix from another project; nothing else may."""

        def elsewhere(case: Case) -> str:
            return self._rng.choice([name for name in names if name != case.project])

        for case in self._rng.sample([case for case in self.cases if case.kind == "error"], CROSSING):
            yield Case("error-elsewhere", elsewhere(case), case.prompt, case.facts, case.session)
        for case in self._rng.sample([case for case in self.cases if case.kind == "why"], CROSSING):
            yield Case("other-project", elsewhere(case), case.prompt)


def _path(project: Project, subject: str) -> str:
    return project.file.format(re.sub(r"\W+", "_", subject.lower()))


def _as_text(step: Step) -> str:
    return step if isinstance(step, str) else "\n".join([*step.given.values(), step.output])


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("`", "").split())
