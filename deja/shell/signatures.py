"""Error signatures: what stays the same when an error comes again with other paths, line numbers and ids.

A signature is a list of stems. Three marks say more about one:

'name    what the error is about: a quoted name. Another one in its place makes another error.
#code    a status or an error code, of which the same holds
~value   a file's name, a user, a host, an input. It counts if it is the same, and may differ.
"""

from __future__ import annotations

from deja.shell.faults import MAX_LINE, has_cue
from deja.text.english.stems import stem
from deja.text.english.vocabulary import COMMON, GENERIC, STOP, listed
from deja.text.memo import remembered

MAX_WORDS = 32
MAX_CACHED = 50_000
NAME, CODE, VALUE = "'", "#", "~"
MARKS = NAME + CODE + VALUE

# Weights, and how much two errors have to share.
STOCK_WEIGHT, NAME_WEIGHT = 0.4, 1.3
ENOUGH = 1.2  # to be one error within a project

# What says only that something failed, or names a fault that any code can have for any reason.
_BOILERPLATE = frozenset(
    """abort aborted actual assert assertion assertionerror assertionfailederror bash build caused code command
    core critical debug dereference dumped err errno error errors eval exception exit exited expect expected
    fail failed failing failure fatal fault found got info level main message msg nil non null
    nullpointerexception nullreferenceexception occurred panic panicked passed pointer received redacted run
    runtime script segmentation sh stderr stdout test tests thread tobe toequal traceback uncaught unhandled
    want warn warning zsh""".split()
)
# The stock of words from which languages build their messages.
_STOCK = frozenset(
    """argumenterror assignable attribute attributeerror borrow bound callable compilation compile connection constant
    declare define deny division enoent exceed filenotfounderror illegal illegalargumentexception
    illegalstateexception immutable importerror index indexerror keyerror locate map mismatch modulenotfounderror
    mutable nameerror none nonetype nomethoderror npm operation os oserror overflow permission positional range
    referenceerror refuse relation runtimeerror runtimeexception scope str int subscriptable symbol syntax syntaxerror
    timeout token typeerror unable undefined unexpected uninitialized unrecognized unresolved unsupported unwrap
    valueerror""".split()
)
# Lines that a tool adds to any failure of what it ran, and faults that say nothing of their cause.
_WRAPPERS = (
    *("previous error", "errors were emitted", "elifecycle", "a complete log of", "make: *** [", "]: *** ["),
    *("exited with", "did not complete successfully", "non-zero exit", "non-zero code", "build failed"),
    *("task failed", "waiting for unfinished", "execution failed for task", "failed to push some"),
    *("command failed with", "to rerun pass", "for more information", "linker command failed", "ld returned"),
    *("tool_use_error", "re-run maven", "during handling of", "direct cause of", "object reference not set"),
    *("index out of range", "` on a `none` value", "unexpectedly found nil", "nil pointer dereference"),
    *("failed to import test module", "error collecting", "importing test module", "run_first_fail"),
)
_BEFORE_VALUE = frozenset(
    """account actual between branch bucket container daemonset deployment expected got host id inside input job lookup
    namespace node pod pods received statefulset string tenant thread user username value want""".split()
)
BEFORE_DEPENDENCY = frozenset("crate gem library module named package requirement resolve".split())
_BEFORE_NAME = BEFORE_DEPENDENCY | frozenset("command constant flag key option provider symbol undefined".split())
_BEFORE_MESSAGE = frozenset("at cause desc detail err error exception message msg reason with".split())
_BEFORE_STATUS = frozenset("code errno error http response responded returned sqlstate status statuscode".split())
_AFTER_STATUS = tuple("bad conflict forbid gateway internal method not service too unauth unproc client server".split())
_SERVICE_PORTS = frozenset("1433 2181 3306 5432 5672 6379 9092 9200 11211 27017".split())
_QUOTES = "\"'`‘’“”"
_SPACES = str.maketrans("()[]{}<>,;:=!?*|\\#$&│", " " * 21)


def signature(line: str) -> list[str]:
    """An error line's stable words, in order."""
    chunks = _message(line[:MAX_LINE]).split()
    kept: list[str] = []
    previous = closing = ""  # the last token; the quote that ends a value of several words
    for n, chunk in enumerate(chunks):
        for token, quote, word in _parsed(chunk):
            if quote and not closing and chunk.count(quote) == 1 and previous not in _BEFORE_MESSAGE:
                inside, closed, _ = " ".join([token, *chunks[n + 1 :]]).partition(quote)
                closing = quote if closed and not has_cue(inside.lower()) else ""
            if token.isdigit():
                word = CODE + token if _is_code(token, previous, chunks, n) else ""
            elif word and word[0] != CODE:
                assigned = f"={token}" in chunk.lower() or (quote and chunk.count(quote) > 1 and f"={quote}" in chunk)
                if closing or assigned or (previous in _BEFORE_VALUE and (quote or not token.isalpha())):
                    word = VALUE + word.lstrip(MARKS)
                elif previous in BEFORE_DEPENDENCY and chunk.lstrip(_QUOTES).startswith(("./", "../")):
                    word = NAME + token.rpartition("/")[2]  # how far up it is depends on the file that imports it
                elif previous in ("flag", "option", "argument") and chunk.startswith("--"):
                    word = NAME + word.lstrip(MARKS)
                elif "/" in token and previous in BEFORE_DEPENDENCY and not token.startswith(("/", "http")):
                    word = NAME + token.lstrip("./").rstrip("0123456789.^~").removesuffix("@v").rstrip("@")
                elif quote and chunk.count(quote) > 1 and word[0] not in MARKS:
                    follows_colon = n and chunks[n - 1].endswith(":") and not previous.endswith(("error", "exception"))
                    word = (VALUE if follows_colon and previous not in _BEFORE_NAME else NAME) + word
            if word:
                kept.append(word)
            previous = token
        if closing and chunk.rstrip(".,;:)]").endswith(closing):
            closing = ""
    return kept[:MAX_WORDS]


@remembered(MAX_CACHED)
def weight(word: str) -> float:
    """How far a word of a signature sets its error apart from others."""
    bare = word.lstrip(MARKS)
    if bare in _BOILERPLATE or listed(bare, _BOILERPLATE) or f"{bare}ed" in _BOILERPLATE:
        return STOCK_WEIGHT if word[0] == NAME else 0.0
    if listed(bare, _STOCK) or f"{bare}ed" in _STOCK or listed(bare, GENERIC) or listed(bare, COMMON):
        return 0.9 if word[0] == NAME else STOCK_WEIGHT
    return NAME_WEIGHT if word[0] == NAME or len(bare) > 14 else 1.0


def telling(words: list[str]) -> set[str]:
    """The words that set a signature apart; none if the error is too generic to be known again."""
    distinct = {word for word in words if weight(word)}
    return distinct if sum(map(weight, distinct)) >= ENOUGH - 0.01 else set()


def pairs(words: list[str]) -> list[str]:
    """Neighbouring words, by which the index finds a signature. A value does not part its neighbours."""
    found, last = [], ""
    for word in words:
        if last and (weight(last) or weight(word)):
            found.append(f"{last.lstrip(MARKS)} {word.lstrip(MARKS)}")
        last = last if word[0] == VALUE and last else word
    return found


def diagnosed_file(line: str) -> str:
    """The file of a compiler's or a linter's diagnostic, which gives a line and a column; else nothing."""
    for word in line[:MAX_LINE].split()[:2]:
        file, *place = word.rstrip(":)").replace("(", ":").replace(",", ":").split(":")
        if "." in file and len(place) == 2 and "".join(place).isdigit():
            return file
    return ""


def _message(line: str) -> str:
    """A line without a logger's tags and keys; of a stock remark, only what it goes on to say."""
    lower = line.lower()
    for wrapper in _WRAPPERS:
        if wrapper in lower:
            rest = line[lower.index(wrapper) + len(wrapper) :].replace(" > ", ": ")
            return "" if wrapper.startswith(("make", "]")) else _message(rest.partition(": ")[2])
    if '"}' in line:  # what follows a server's answer is someone's comment on it
        line = line[: line.rindex('"}') + 2]
    before, missing, after = line.partition("command not found")
    if program := missing and (after.removeprefix(":").split()[:1] if after[:1] == ":" else before.split()[-1:]):
        return f"command '{program[0].rstrip(':')}' not found"  # each shell words it differently
    if line.startswith("{"):
        return " ".join(piece.rpartition('"')[0] for piece in line.split('":')).replace('"', " ")
    while line.startswith("[") and 0 < (end := line.find("]")) < 60 and not line.startswith(("[Err", "[ERR_")):
        line = line[end + 1 :].lstrip()
    return line


def _is_code(number: str, previous: str, chunks: list[str], n: int) -> bool:
    """Whether a number says which error this is, rather than where, when or how many."""
    following = "".join(chunks[n + 1 : n + 2]).lower().lstrip("(")
    if number in _SERVICE_PORTS:
        return previous == "port" or (f":{number}" in chunks[n] and not chunks[n].endswith(f"{number}:0"))
    if len(number) == 3 and number[0] in "45" and (following.startswith(_AFTER_STATUS) or previous.startswith("http")):
        return True
    is_place = f"{number}:" in chunks[n].rstrip(":") or following == "---"
    return previous in _BEFORE_STATUS and 1 < len(number) < 6 and not is_place


@remembered(MAX_CACHED)
def _parsed(chunk: str) -> list[tuple[str, str, str]]:
    """The tokens between two spaces: each in lower case, with the quote that opens it and its word, if it has one."""
    found = []
    plain = chunk.replace("‘", "'").replace("’", "'")
    if "://" in plain:  # an address says where, not what
        plain = plain[: plain.index("://")].rstrip("abcdefghijklmnopqrstuvwxyz+")
    located = any(piece[:1].isdigit() for piece in plain.replace("(", ":").split(":")[1:]) or "::test" in plain
    for piece in plain.translate(_SPACES).split():
        token = piece.strip(f"{_QUOTES}._-+^~%")
        if token:
            word = "" if located and ("." in token or "/" in token) and not token.isupper() else _word(token)
            quote = piece[0] if piece[0] in _QUOTES else ""
            word = f"-{token}" if quote and len(token) == 1 and piece[1] == "-" else word  # a flag
            found.append((token.lower(), quote, word))
    return found


def _word(token: str) -> str:
    lower = token.lower()
    if token.isalpha():
        return stem(lower) if len(token) > 1 and lower not in STOP else ""
    if "'" in token:
        return ""
    file = lower.rpartition("/")[2]
    if ".so." in file or file.endswith((".so", ".dll", ".dylib")):
        return NAME + file.partition(".")[0]
    if "/" in token or "@" in token:
        name = _word(token.rpartition("/")[2].partition("@")[0] or "-").lstrip(MARKS)
        return VALUE + name if name else ""
    parts = token.replace("_", ".").replace("-", ".").split(".")
    if any(map(str.isdigit, token)):
        if token.isupper() and 3 < len(token) < 11 and len(parts) < 3 and _is_error_code(token):
            return CODE + lower
        if not all(map(_is_name, parts)):
            return VALUE + parts[0].lower().rstrip("0123456789") if _is_name(parts[0]) and len(parts[0]) > 2 else ""
        lower = lower.rstrip("0123456789") if len(lower.rstrip("0123456789")) > 2 else lower
    if not any(map(str.isalpha, token)):
        return ""
    qualifier, _, last = token.rpartition(".")
    if qualifier and last.endswith(("Error", "Exception")):
        return stem(last.lower())  # a class is printed with and without its package
    return VALUE + lower if qualifier and len(last) < 5 and last.islower() else lower


def _is_name(part: str) -> bool:
    """`psycopg2`, `x509` and `k8s` are names; `9be07` and `a81kd0pq` are ids."""
    letters = part.rstrip("0123456789")
    is_hex = len(part) > 3 and not part.lower().strip("0123456789abcdef") and letters != part
    return part in ("k8s", "i18n", "e2e") or (letters.isalpha() and len(part) - len(letters) < 4 and not is_hex)


def _is_error_code(token: str) -> bool:
    """E0502, TS2339, ORA-00942, 42P05; not 512MB or 10T12."""
    digits = token.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ").lstrip("-")
    is_sqlstate = len(token) == 5 and token[:2].isdigit() and token[2] == "P"
    return is_sqlstate or (digits.isdigit() and 2 < len(digits) < 6)
