"""What happened between the last sight of an error and its end."""

from __future__ import annotations

from deja.recall.steps.remarks import Remark
from deja.recall.steps.runs import rewrites
from deja.shell.commands import is_routine, working_steps
from deja.shell.outcomes import worked
from deja.store.reader import Stored

MAX_FILES, MAX_COMMANDS, MAX_STEPS = 3, 3, 30  # beyond these, a fix cannot be told from the other work


class Episode:
    def __init__(self, trouble: Stored, work: list[Stored], proof: Stored | None) -> None:
        self.trouble = trouble  # the failed command, the paste, or the message that quotes the error
        self.work = work  # the steps since
        self.proof = proof  # the command that then worked
        self.edits = [step for step in work if step.made]
        self.commands = [step for step in work if step is not proof and achieves(step) and not self.formats(step)]
        self.is_mixed = False  # with other work
        self.remarks: list[Remark] = []
        self.is_named = False  # one of the remarks speaks of the error itself

    def formats(self, run: Stored) -> bool:
        """Whether a command only tidies the files that were just edited."""
        (_, *words), *others = working_steps(run.text)
        files = [word for word in words if word[0] != "-"]
        edited = all(any(edit.target.endswith(f"/{file.lstrip('./')}") for edit in self.edits) for file in files)
        return bool(files) and edited and not others and rewrites(words)

    @property
    def is_small(self) -> bool:
        files = {edit.target for edit in self.edits}
        return len(files) <= MAX_FILES and len(self.commands) <= MAX_COMMANDS and len(self.work) <= MAX_STEPS


def achieves(step: Stored) -> bool:
    """Whether a step is a command that worked and did more than look around or commit."""
    if not worked(step):
        return False
    working = working_steps(step.text)
    return bool(working) and not (is_routine(working) and any({"add", "commit"} & set(words) for words in working))
