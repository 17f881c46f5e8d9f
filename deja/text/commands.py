"""Read shell commands well enough to tell what they are for. Nothing here runs one."""

from __future__ import annotations

# Programs that show what is there. Their output quotes files, so an "error" in it is not a failure.
_VIEWERS = frozenset(
    """ag awk bat cat cd cut date diff du echo env false fd file find grep head jq less ls nl od printf ps pwd rg sed
    sleep sort stat tail tee test tr tree true uniq wc which xargs xxd [ do done for if then fi""".split()
)
_VIEWING = {
    "git": frozenset("blame branch diff grep log ls-files ls-tree remote rev-list rev-parse show status".split()),
    "gh": frozenset("api view list diff".split()),
    "go": frozenset(("doc", "env", "list")),
}
_ROUTINE_GIT = frozenset("add checkout commit fetch pull push stash switch".split())
_PREFIXES = frozenset("sudo time env nohup timeout command exec".split())


def steps(command: str) -> list[list[str]]:
    """The words of each step on a command's first line, less variables, wrappers, quotes and later pipe stages."""
    line = command.lstrip().replace("\\\n", " ").partition("\n")[0]
    for quote in "\"'":
        line = "".join(line.split(quote)[::2])
    found = []
    for step in line.replace("||", ";").replace("&&", ";").split(";"):
        words = step.partition("|")[0].strip(" ()").split()
        while words and ("=" in words[0] or words[0] in _PREFIXES or words[0].rstrip("sm").isdigit()):
            del words[0]
        if words:
            found.append([words[0].rpartition("/")[2], *words[1:]])
    return found


def working_steps(command: str) -> list[list[str]]:
    """The steps that do more than look around."""
    return [step for step in steps(command) if not _views(step)]


def is_routine(working: list[list[str]]) -> bool:
    """Whether working steps are only version-control chores, which nobody needs reminding of."""
    return all(step[0] == "git" and not _ROUTINE_GIT.isdisjoint(step[1:4]) for step in working)


def same_job(failed: list[list[str]], later: list[list[str]]) -> bool:
    """Whether later working steps try again what failed: the same program, with its subcommand or most of its words."""
    for first in failed[-2:]:
        for second in later:
            if first[0] == second[0]:
                ours, theirs = _operands(first), _operands(second)
                if ours[:2] == theirs[:2] or not theirs or 2 * len(set(ours) & set(theirs)) > len(ours) - 1 >= 0:
                    return True
    return False


def calls_deja(command: str) -> bool:
    """Whether any stage of a command runs deja, whose output must not be indexed."""
    if "deja" not in command:
        return False
    for separator in ("\n", "|", "$(", "`"):
        command = command.replace(separator, ";")
    return any(step[0] == "deja" or step[1:3] in (["-m", "deja"], ["run", "deja"]) for step in steps(command))


def _views(step: list[str]) -> bool:
    return step[0] in _VIEWERS or not _VIEWING.get(step[0], frozenset()).isdisjoint(step[1:4])


def _operands(step: list[str]) -> list[str]:
    return [word for word in step[1:] if not word.startswith("-") and ">" not in word]
