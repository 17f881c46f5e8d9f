"""Commands as they were really run, gathered by invocation."""

from __future__ import annotations

from deja.evidence.entry import RAN, Line
from deja.recall.steps.files import Checkouts
from deja.records import kinds
from deja.shell.commands import invocations, working_steps
from deja.shell.outcomes import failed, worked
from deja.store.folders import is_absolute, portable, real_path
from deja.store.reader import Stored
from deja.text.english.periods import date
from deja.text.safe import clipped, quoted

LONGEST = 400  # characters: anything longer is a script for one occasion

Key = tuple[str, str]  # the directory within the checkout, and the command


class Invocation:
    """One command line in one directory."""

    def __init__(self, key: Key, first: Stored) -> None:
        self.directory, self.command = key
        self.last = first  # the latest run that worked
        self.purpose = ""  # as the agent last stated it
        self.chain = ""  # the steps that it has always been run with, which it may need
        self.successes = 0
        self.conversations: set[int] = set()
        self.last_failure = 0
        self.score = 0.0

    @property
    def failed_since(self) -> bool:
        return self.last_failure > self.last.time

    @property
    def is_elsewhere(self) -> bool:
        """Whether it ran outside the project's checkouts."""
        return is_absolute(self.directory) or self.directory.startswith("~")

    def line(self) -> Line:
        where = f" (in {clipped(quoted(self.directory), 120)})" if self.directory else ""
        return Line(RAN, self.command, remark=where)

    def record(self) -> str:
        """How often and how lately."""
        times = "once" if self.successes == 1 else f"{self.successes} times"
        return f"worked {times}" + (f", but failed on {date(self.last_failure)}" if self.failed_since else "")


class Runs:
    """The invocations of one project."""

    def __init__(self, checkouts: Checkouts) -> None:
        self.checkouts = checkouts
        self._keys: dict[tuple[str, str], list[Key]] = {}

    def keys(self, run: Stored) -> list[Key]:
        """What a command invokes."""
        found = self._keys.get((run.cwd, run.text))
        if found is None:
            found = self._keys[run.cwd, run.text] = [
                (self._directory(run.cwd, directory), command)
                for directory, command in invocations(run.text)
                if len(command) <= LONGEST
            ]
        return found

    def gather(self, records: list[Stored]) -> dict[Key, Invocation]:
        """The invocations that worked at least once. A failed chain is held against none of its steps."""
        found: dict[Key, Invocation] = {}
        for run in sorted((r for r in records if r.kind == kinds.RUN and not r.copied), key=lambda r: (r.time, r.id)):
            keys = self.keys(run)
            if keys and worked(run):
                for key in keys:
                    invocation = found.get(key) or found.setdefault(key, Invocation(key, run))
                    invocation.last = run
                    chain = " && ".join(command for _, command in keys) if len(keys) > 1 else ""
                    same = chain == invocation.chain or not invocation.successes
                    invocation.chain = chain if same and len(chain) <= LONGEST else ""
                    invocation.successes += 1
                    invocation.conversations.add(run.conversation)
                    invocation.purpose = (run.target if len(keys) == 1 else "") or invocation.purpose
            elif len(keys) == 1 and keys[0] in found and failed(run):
                found[keys[0]].last_failure = run.time
        return found

    def _directory(self, cwd: str, entered: str) -> str:
        if entered.startswith(("~", "$")):
            return entered
        path = portable(entered) if is_absolute(portable(entered)) else f"{cwd}/{entered}"
        root, within = self.checkouts.split(f"{real_path(path) if '..' in path else path.removesuffix('/.')}/")
        return within.strip("/") if root else within.rstrip("/")


def rewrites(words: list[str]) -> bool:
    """Whether a command tidies the files that it is given, as `gofmt -w FILE` does."""
    return not {"-w", "-i", "--write", "--fix"}.isdisjoint(words)


def job_of(command: str) -> tuple[str, ...]:
    """The program and its task, which the variants of a command have in common."""
    program, *words = next(reversed(working_steps(command)), [""])
    tasks = [word for word in words[:2] if word.replace("-", "").replace(":", "").isalpha() and word[0] != "-"]
    return (program, *[task for task in tasks if task != "run"][:1])
