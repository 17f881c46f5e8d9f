"""Read shell commands well enough to tell what they are for. Nothing here runs one."""

from __future__ import annotations

from deja.text.memo import remembered

# Programs that show what is there. Their output quotes files, so an "error" in it is not a failure.
_VIEWERS = frozenset(
    """ag awk basename bat cat cd column cut date df diff dirname du echo env exit export false fd file find grep head
    hexdump jq less ls lsof nl od pgrep popd printenv printf ps pushd pwd read readlink realpath rg sed set sleep sort
    stat strings tail tee test tr tree true type uname uniq wait wc which whoami xargs xxd
    [ [[ done esac fi for""".split()
)
_VIEWING = {
    "git": frozenset(
        """blame branch cat-file check-ignore describe diff grep log ls-files ls-remote ls-tree merge-base reflog remote
        rev-list rev-parse shortlog show status""".split()
    ),
    "gh": frozenset("api checks view list diff status".split()),
    "go": frozenset(("doc", "env", "list")),
    "cargo": frozenset(("metadata", "search", "tree")),
    "docker": frozenset(("images", "inspect", "logs", "ps")),
    "kubectl": frozenset(("describe", "get", "logs")),
    **dict.fromkeys(("pip", "pip3", "npm", "pnpm", "brew"), frozenset("freeze info list ls show view why".split())),
}
_ROUTINE_GIT = frozenset("add checkout commit fetch mv pull push restore rm stash switch".split())
_HOUSEKEEPING = frozenset("chmod cp kill ln mkdir mv pkill rm rmdir sed touch".split())
_PREFIXES = frozenset("sudo time env nohup timeout command exec do then else if while until ! {".split())
# What stands before the program that does the job, so that `uv run pytest` is `pytest` again.
_RUNNERS = frozenset("bunx npx pnpx uvx".split())
_RUNS_WITH = frozenset("bundle mise pdm pipenv pnpm poetry python python3 uv yarn".split())
_SCRIPT_RUNNERS = frozenset("bun mise npm pnpm yarn".split())
_FEEDERS = ("cat", "echo", "printf", "yes")
_FILTERS = frozenset("cat cut grep head less rg sed sort tail tee uniq wc".split())
_QUIETENERS = ("2>&1", "2>/dev/null", ">/dev/null", "> /dev/null", "&>/dev/null")

Step = tuple[str, str, str]  # a pipeline's text, the same with its quotes blanked, and the operator after it

REMEMBERED = 2000  # commands: ingest asks about each several times


class Stage:
    """One program's part of a command."""

    def __init__(self, text: str, start: int, words: list[str], operator: str) -> None:
        self.text, self.start = text, start  # as typed, and where in the command
        self.words = words  # less variables, wrappers, redirections and quoted text
        self.operator = operator  # that follows its pipeline


@remembered(REMEMBERED)
def stages(command: str) -> list[Stage]:
    """Every stage of every pipeline, in order. One that was typed over several lines is left out."""
    found, position = [], 0
    for text, blanked, operator in _pipelines(command):
        offset = 0
        for piece in blanked.split("|"):
            typed = _untrimmed(text[offset : offset + len(piece)], piece).strip().partition("\n")[0]
            offset += len(piece) + 1
            words = [word for word in _stage(piece) if ">" not in word]
            if words and typed and (start := command.find(typed, position)) >= 0:
                found.append(Stage(typed, start, words, operator))
                position = start + len(typed)
    return found


def steps(command: str) -> list[list[str]]:
    """The words of each step of a command, less variables, wrappers, quoted text and filters."""
    return [words for _, blanked, _ in _pipelines(command) if (words := _words(blanked))]


@remembered(REMEMBERED)
def working_steps(command: str) -> list[list[str]]:
    """The steps that do more than look around."""
    return [step for step in steps(command) if not _views(step)]


def is_routine(working: list[list[str]]) -> bool:
    """Whether working steps are only version-control and file chores, which nobody needs reminding of."""
    return all(step[0] in _HOUSEKEEPING or _is_git_chore(step) for step in working)


@remembered(REMEMBERED)
def hides_status(command: str) -> bool:
    """Whether a command can exit 0 although a working step of it failed."""
    found = _pipelines(command)
    for i, (_, blanked, _) in enumerate(found):
        words = _words(blanked)
        if words and not _views(words):
            fed = blanked.count("|") == 1 and blanked.startswith(_FEEDERS)
            piped = "|" in blanked and not fed and "pipefail" not in command
            if piped or any(operator != "&&" for _, _, operator in found[i:-1]):
                return True
    return command.endswith("…") or "<<" in command  # what follows a cut or a here-document is unknown


def is_sifted(command: str) -> bool:
    """Whether a command's output went through a search, which may have dropped any sign of failure."""
    stages = [stage for _, blanked, _ in _pipelines(command) for stage in blanked.split("|")[1:]]
    return any(stage.split()[:1] in (["grep"], ["rg"]) for stage in stages)


def invocations(command: str) -> list[tuple[str, str]]:
    """What is worth running again in a command that worked: each step as typed, with the `cd` that led to it.

    Variables and flags stay. What only trims the output goes, and so does a step whose failure was provided for.
    """
    found, directory, exported = [], "", ""
    pipelines = _pipelines(command)
    if command.endswith("…") or any(blanked.split()[0] in ("for", "while", "if") for _, blanked, _ in pipelines):
        return []
    for text, blanked, operator in pipelines:
        words = _words(blanked)
        if blanked.startswith(("cd ", "(cd ")):
            target = text.partition(" ")[2].strip("\"' ")
            directory = f"{directory}/{target}" if directory and not target.startswith(("/", "~")) else target
        elif not words or words[0] in ("export", "source", "."):
            exported += f"{text}; "
        elif not (_views(words) or is_routine([words]) or operator == "||" or "<<" in blanked or "\n" in text):
            found.append((directory, exported + _untrimmed(text, blanked)))
    return found


def untrimmed(command: str) -> str:
    """A command without what only trims its output, so that two ways of typing it compare equal."""
    if "\n" in command.strip() or command.endswith("…") or "(" in _blanked(command):
        return command.strip()
    joints = {";": "; ", "&&": " && ", "||": " || "}
    pieces = [_untrimmed(text, blanked) + joints[operator] for text, blanked, operator in _pipelines(command)]
    return "".join(pieces).removesuffix("; ")


def same_job(failed: list[list[str]], later: list[list[str]]) -> bool:
    """Whether later working steps try again what failed: the same program and task, however it is launched."""
    jobs = [step for step in failed if not is_routine([step])] or failed[-1:]
    return any(_retries(first, second) for first in jobs[-2:] for second in later)


def calls_deja(command: str) -> bool:
    """Whether any stage of a command runs deja, whose output must not be indexed."""
    if "deja" not in command:
        return False
    for separator in ("\n", "|", "$(", "`"):
        command = command.replace(separator, ";")
    return any(_launched(step)[0] == "deja" or step[1:3] == ["run", "deja"] for step in steps(command))


@remembered(REMEMBERED)
def _pipelines(command: str) -> list[Step]:
    """A command split at `&&`, `||`, `;` and newlines, up to the first here-document."""
    command = command.strip().replace("\\\n", " ")
    blanked = _blanked(command)
    if (here := blanked.find("<<")) >= 0 and (end := blanked.find("\n", here)) >= 0:
        blanked = blanked[:end]
    found, start = [], 0
    for piece in blanked.replace("&&", "\n&").replace("||", "\n|").replace(";", "\n").split("\n"):
        end = start + len(piece)
        skip = len(piece) - len(piece.lstrip("&| \t"))
        if piece[skip:].strip() and piece[skip] != "#":
            operator = blanked[end : end + 2] if blanked[end : end + 1] in ("&", "|") else ";"
            found.append((command[start + skip : end].rstrip(), piece[skip:].rstrip(), operator))
        start = end + 1
    return found


def _blanked(command: str) -> str:
    """A command of the same length, in which each quoted character is a NUL."""
    if '"' not in command and "'" not in command:
        return command
    plain = command.replace("\\\\", "__").replace('\\"', "__")
    kept: list[str] = []
    position = 0
    while openings := [found for quote in "\"'" if (found := plain.find(quote, position)) >= 0]:
        start = min(openings)
        end = plain.find(plain[start], start + 1) + 1 or len(plain)
        if "<<" in plain[start:end]:  # a here-document holds quotes of its own
            end = len(plain)
        kept += (command[position:start], "\0" * (end - start))
        position = end
    return "".join(kept) + command[position:]


def _words(blanked: str) -> list[str]:
    """The words of the stage that does a pipeline's work: the first, unless that only feeds another."""
    first, _, rest = blanked.partition("|")
    words = _stage(first)
    if rest and words and words[0] in _FEEDERS and (fed := _stage(rest.partition("|")[0])) and not _views(fed):
        return fed
    return words


def _stage(blanked: str) -> list[str]:
    words = blanked.replace("\0", "").strip(" ()}").split()
    while words and ("=" in words[0] or words[0] in _PREFIXES or words[0].rstrip("sm").isdigit()):
        if "=$(" in words.pop(0):
            return []
    return [words[0].rpartition("/")[2] or words[0], *words[1:]] if words else []


def _untrimmed(text: str, blanked: str) -> str:
    """A pipeline without the filters and redirections at its end."""
    stages = blanked.split("|")
    while len(stages) > 1 and (stages[-1].split() or [""])[0] in _FILTERS:
        stages.pop()
    text = text[: len("|".join(stages))].rstrip()
    if text.endswith(")") and text.count(")") > text.count("("):
        text = text[:-1].rstrip()
    while ending := next((ending for ending in _QUIETENERS if text.endswith(f" {ending}")), ""):
        text = text.removesuffix(ending).rstrip()
    return text


def _views(step: list[str]) -> bool:
    if step[0] == "sed":
        return not any(word.startswith("-i") for word in step)
    if step[0] in _VIEWERS or step[-1] in ("--help", "--version") or "--help" in step:
        return True
    if step[0] not in _VIEWING and step[1:2] in (["git"], ["gh"], ["ls"], ["grep"]):  # behind a proxy of some kind
        return _views(step[1:])
    return not _VIEWING.get(step[0], frozenset()).isdisjoint(_task(step)[: 2 if step[0] in ("gh", "docker") else 1])


def _is_git_chore(step: list[str]) -> bool:
    return "git" in step[:2] and not _ROUTINE_GIT.isdisjoint(_task(step[step.index("git") :])[:1])


def _task(step: list[str]) -> list[str]:
    """A step's operands: its subcommands and targets."""
    return [
        word
        for i, word in enumerate(step[1:])
        if not (word.startswith("-") or ">" in word or step[i] in ("-C", "-c", "-n", "--context", "--namespace"))
    ]


def _launched(step: list[str]) -> list[str]:
    """A step without the launcher in front of its program."""
    if step[0] in _RUNNERS and len(step) > 1:
        return step[1:]
    launches = ("exec", "-m") if step[0] in _SCRIPT_RUNNERS else ("run", "exec", "-m")
    return _launched(step[2:]) if step[0] in _RUNS_WITH and len(step) > 2 and step[1] in launches else step


def _retries(first: list[str], second: list[str]) -> bool:
    first, second = _launched(first), _launched(second)
    if first[0].rstrip("0123456789.") != second[0].rstrip("0123456789."):
        # One of them may be wrapped in a program of its own.
        shorter, longer = sorted(([step[0], *_task(step)] for step in (first, second)), key=len)
        return len(shorter) > 1 and longer[-len(shorter) :] == shorter
    ours, theirs = ([word for word in _task(step) if word != "run"] for step in (first, second))
    if ours[:2] == theirs[:2] or not theirs:
        return bool(theirs) or not ours or not ours[0].isalpha()  # all tests take in one file; `make` is not `make x`
    if ours and ours[0] != theirs[0] and (ours[0].isalpha() or theirs[0].isalpha()):
        return theirs[0].endswith(ours[0]) and not theirs[0].startswith(("un", "pre"))  # as `nextest` is a `test`
    wider = len(theirs) == 1 or theirs[1].endswith("...")
    return bool(ours) and ((ours[0] == theirs[0] and wider) or 2 * len(set(ours) & set(theirs)) > len(ours))
