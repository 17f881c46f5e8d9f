"""Tell the shell commands that only read a file, or search everything, from the rest."""

from __future__ import annotations

import os
import re
import shlex

_PAGERS = ("cat", "nl", "bat", "head", "tail", "sed")
_WHOLE = ("cat", "nl", "bat")
_NARROWING = re.compile(r"-[a-zA-Z]*[cglLmqt].*|--(?:include|i?glob|type|max-|count|files-with).*")
_WITH_NUMBER = ("-A", "-B", "-C")


def file_read(command: str) -> tuple[str, bool] | None:
    """The path that a command prints, and whether it prints all of it."""
    stages = _stages(command)
    if not stages or any(stage[0] not in _PAGERS or (stage[0] == "sed" and "-n" not in stage) for stage in stages):
        return None
    program, *arguments = stages[0]
    operands = [word for word in arguments if not word.startswith(("-", "+")) and not word.isdecimal()]
    paths = operands[1:] if program == "sed" else operands
    return (paths[0], len(stages) == 1 and program in _WHOLE) if len(paths) == 1 else None


def is_unfiltered_search(command: str) -> bool:
    """Whether a command searches or lists the whole tree, with no path, file type, limit or pipe to narrow it."""
    stages = _stages(command)
    if len(stages) != 1:
        return False
    program, *arguments = stages[0][1:] if stages[0][:2] == ["git", "grep"] else stages[0]
    flags = [word for word in arguments if word.startswith("-")]
    operands = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-") and before not in _WITH_NUMBER and os.path.normpath(word) != "."
    ]
    if program in ("rg", "ag", "grep", "egrep"):
        return len(operands) <= ("--files" not in flags) and not any(map(_NARROWING.fullmatch, flags))
    if program == "find":
        return operands in ([], ["f"]) and flags in ([], ["-type"])
    return not operands and (program == "tree" or (program == "ls" and any("R" in flag for flag in flags)))


def _stages(command: str) -> list[list[str]]:
    """The words of each stage of one pipeline; nothing for any more involved command."""
    lexer = shlex.shlex(re.sub(r" 2>(?:&1|/dev/null)", "", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return []
    stages: list[list[str]] = [[]]
    for word in words:
        if word == "|":
            stages.append([])
        elif word and not word.strip("();<>|&"):
            return []
        else:
            stages[-1].append(word)
    return stages if all(stages) and "\n" not in command.strip() else []
