"""Commands that a program, or the shell, would not take as they were typed."""

from __future__ import annotations

from deja.shell.commands import hides_status, stages
from deja.shell.faults import ends_green, error_lines, states_error
from deja.text.phrases import holds_any

_MISUSES = (
    *(
        f"{fault} {part}"
        for fault in ("illegal", "invalid", "unknown", "unrecognized", "unrecognised")
        for part in ("option", "flag", "shorthand flag", "switch", "subcommand", "command", "argument")
    ),
    *("unexpected argument '", "no such option", "flag provided but not defined", "command not found", "bad option"),
    *(
        "no matches found",
        "bad substitution",
        "event not found",
        "read-only variable",
        "bad pattern",
        "parse error near",
    ),
)
_MISUSE_HINTS = (" option", " flag", "command", " argument", " found", "bad ", "read-only", "parse error")
_SHELLS = ("(eval)", "zsh", "bash", "dash", "sh", "fish")


def is_misuse(line: str) -> bool:
    """Whether a program, or the shell, says that it cannot take a command as it was typed."""
    lower = line[:120].lower()
    return len(line) < 240 and holds_any(lower, _MISUSES) and states_error(line, lower.removeprefix("("))


def misuse(command: str, output: str) -> str:
    """The line in which one of a command's own programs, or the shell, refuses it. A pipe hides the exit code."""
    ends = output if len(output) < 1000 else f"{output[:500]}\n{output[-500:]}"
    for line in ends.split("\n") if holds_any(ends, _MISUSE_HINTS) else ():
        if is_misuse(line):
            speaker, found = line.partition(":")[0].rpartition("/")[2], stages(command)
            flags = {word for stage in found for word in stage.words if word[0] == "-"}
            own = any(stage.words[0] == speaker for stage in found) or flags & {w.strip("'\"`") for w in line.split()}
            if own or speaker in _SHELLS or not command:
                return line
    return ""


def hidden_failure(command: str, output: str) -> bool:
    """Whether a command that exited 0 may have failed."""
    return bool(misuse(command, output) or (hides_status(command) and error_lines(output) and not ends_green(output)))
