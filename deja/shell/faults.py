"""Find the lines of an output or a paste that state an error, in any of the common stacks' formats."""

from __future__ import annotations

from deja.text.memo import remembered
from deja.text.phrases import Phrases, holds_any

SEARCHED = 4000  # characters at each end of an output, where errors are stated
MAX_LINE = 400  # characters of a line that count: the message comes first, and dumps of data after

# People use these words about errors too, so they count only in a line that is shaped like a program's.
_WORDS = (
    *"error exception fail fatal panic invalid undefined unexpected unknown unresolved unrecogni unsupported".split(),
    *"abort timeout rejected missing illegal conflict violat overflow forbidden unauthorized expired warning".split(),
    *"mismatch uninitiali deadlock cannot can't couldn't unable expected crash".split(),
)
_PHRASES = (
    *"denied refused killed segmentation exceed err! err_ backoff sqlstate errno _test.go: ora-0 ora-1".split(),
    *("not found", "no such", "could not", "timed out", "out of memory", "not permitted", "already in use"),
    *("already exists", "does not exist", "doesn't exist", "failed to", "unable to", "failed with", "is not defined"),
    *("no space left", "too many", "broken pipe", "reset by peer", "is not a ", "not allowed", "not supported"),
    *("no matching", "no matches", "not installed", "must be replaced", "is locked", "back-off", "x509:", "** ("),
    *("not recognized", "declared and not", "imported and not", "undefined reference", "undefined method"),
    *("is not assignable", "no module named", "not authorized", "unmet dep", "is not set", "no version is"),
    *("are ignored by", "would be overwritten", "not a valid", "is required", "blocked by", "rejected]"),
    *(*"etimedout econnre enoent eacces eaddrinuse enotfound eperm".split(), "warn deprecated", "× ", "✖ ", "✗ "),
)
_CUES = (*_WORDS, *_PHRASES)
_cues_in = Phrases(_CUES).within
# Lines that mention an error without stating one: stack frames, quoted source, hints and tests that passed.
_ASIDES = (
    *("at ", 'file "', "traceback", "raise ", "throw ", "note:", "help:", "hint:", "exit code", "exit status"),
    *("usage:", "return ", "if ", "func ", "def ", "var ", "const ", "let ", "except ", "catch ", "} ", "// ", "$ "),
    *("import ", "=== run", "--- pass", "(pass)", "pass ", "ok ", "✓", "✔", "panic(", "goroutine ", "from /"),
    *("= note", "= help"),
)
_MARGIN = "│╷╵|>*-•×✖✗ \t"
_CHAT = (" i ", " i'm ", " we ", " please ", " should ", " let's ", " you ", " our ", " my ")
_ASSERTIONS = ("assert", "expect(", "expected:", "received:", "expected <", "failure/error: expect")
_TEST_HEADINGS = ("--- fail", "(fail)", "fail ", "fail\t", "fail: ", "error: test", "● ", "not ok ")
_GREEN = ("0 fail", "0 failed", "0 failures", "0 failing", "failures: 0, errors: 0", "failed: 0")


def error_lines(text: str) -> list[str]:
    """The lines that state an error, or else those that warn. One that ends in a colon brings the next with it."""
    found: list[str] = []
    warnings: list[str] = []
    continued = False
    cues = _cues_in(text.lower())  # few are anywhere, so each line is quick to rule out
    for line in text.split("\n") if cues else ():
        line = line.strip()
        if not line:
            continue
        if len(line) > MAX_LINE // 2:
            line = _quoted_error(line)
        lower = line[:MAX_LINE].lower()
        stated = holds_any(lower, cues) and states_error(line[:MAX_LINE], lower)
        if stated and "warning:" in lower and "error" not in lower:
            warnings.append(line)
        elif stated or (continued and not _is_aside(lower)):
            found.append(line)
        continued = stated and lower.endswith((":", "cannot find symbol"))
    return found or warnings


def has_cue(lower: str) -> bool:
    return holds_any(lower, _CUES)


@remembered(2000)
def is_assertion(line: str) -> bool:
    """Whether a line reports a test's ordinary failure, whose cause is new each time."""
    lower = line[:MAX_LINE].lower()
    compares = ("want " in lower or "expected " in lower) and ("got " in lower or " but " in lower or " to " in lower)
    return holds_any(lower, _ASSERTIONS) or (compares and "error" not in lower.partition("expected ")[0])


def names_test(line: str) -> bool:
    """Whether a line only says which test failed."""
    lower = line.lower()
    return lower.startswith(_TEST_HEADINGS) or (
        lower.startswith(("failed ", "error ")) and "::" in line and " - " not in line
    )


@remembered(500)
def ends_green(output: str) -> bool:
    """Whether the last word on failures is that there were none. Tests that pass often log errors on the way."""
    tallies = list(filter(output[-2000:].lower().__contains__, _GREEN))
    lines = error_lines(output[-2000:]) if tallies else []
    return bool(lines) and any(f" {tally}" in f" {lines[-1].lower()}" for tally in tallies)


def states_error(line: str, lower: str) -> bool:
    if _is_aside(lower):
        return False
    if ": " in line or line.endswith(":") or "=" in line:
        return True
    if holds_any(f" {lower}", _CHAT) and "Error" not in line:
        return False
    start = lower.lstrip(_MARGIN)
    return (
        holds_any(lower, _PHRASES)
        or start.startswith(_WORDS)
        or start[:1].isdigit()
        or holds_any(line, ("Error", "Exception", "ERR", "FAIL", "Fail", "FATAL", " failed", "'", '"'))
    )


def _is_aside(lower: str) -> bool:
    gutter, bar, _ = lower.replace("│", "|").partition("|")
    numbered = bool(bar) and gutter.replace(" ", "").lstrip(">").isdigit()
    return numbered or lower.startswith(_ASIDES) or lower.endswith((") {", "=> {"))


def _quoted_error(line: str) -> str:
    """Of a paragraph, the error that it quotes in backticks, if any."""
    spans = line[: 8 * MAX_LINE].split("`")[1:-1:2]
    return next((span.strip() for span in spans if span.count(" ") > 2 and "rror: " in span), line)
