"""Reduce a source's raw records to what is worth keeping. Text is redacted here, before it is cut or stored."""

from __future__ import annotations

import re
from functools import lru_cache

from deja.ingest import answers, edits
from deja.records import kinds
from deja.records.edits import SPAN as MAX_SPAN
from deja.records.record import Record
from deja.redact import redact
from deja.shell.commands import calls_deja, working_steps
from deja.shell.faults import SEARCHED
from deja.shell.misuse import misuse
from deja.shell.output import MAX_EXCERPT, ends, excerpt, shows_failure
from deja.text.harness import typed_text, without_own_blocks
from deja.text.memo import remembered
from deja.text.safe import printable

# Characters kept of each. The longest seen in real use: a message of 314,420, a command of 4,469, a target of 1,203.
MAX_SPEECH = 1_000_000
MAX_COMMAND = 32_000
MAX_TARGET = 4096
MAX_LABEL = 300
MARGIN = 2000  # redacted beyond a cut, so that a secret lying across it is still recognised

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def distil(records: list[Record]) -> tuple[list[Record], int]:
    """Records ready to store, one for each id, and how many were malformed.

    A result whose call came in an earlier read is passed on, for the archive to settle.
    """
    kept: dict[str, Record] = {}
    malformed, question = 0, ""
    for record in records:
        try:
            if record.kind == kinds.RESULT and record.text:
                edits.keep_overwritten(record)
            if record.kind == kinds.UNDO:
                record.size = _number(record.size)
                kept[f"undo {len(kept)}"] = record
            elif record.kind != kinds.RESULT:
                if record.kind == kinds.USER:
                    record.text, record.detail = answers.mask_inline(record.text, record.tool, record.detail), ""
                if _reduce(record):
                    kept[record.id] = record
                    if record.kind == kinds.USER:
                        record.text = answers.mask(question, record.text)
                    question = answers.asked(record) or question
            elif (call := kept.get(record.id)) and call.kind != kinds.RESULT:
                _reduce_output(record, call)
                settle(call, record)
            else:
                _reduce_output(record, None)
                kept[record.id] = record
        except (AttributeError, TypeError, ValueError):
            malformed += 1
    return list(kept.values()), malformed


def settle(call: Record, result: Record) -> None:
    """Give a call its distilled result."""
    call.outcome, call.size = result.outcome, result.size
    if result.data:
        call.data = (call.data or {}) | result.data
    if call.kind == kinds.RUN:
        kept = result.detail and (result.outcome or working_steps(call.text) or misuse(call.text, result.detail))
        call.detail = result.detail if kept else ""


def clean(text: str, limit: int) -> str:
    """Text as it may be stored: printable, without deja's own blocks, redacted, and then cut."""
    if len(text) <= limit:
        return redact(printable(without_own_blocks(text)))[:limit] if text else ""
    text = without_own_blocks(text)
    if len(text) > limit + MARGIN:
        text = text[: limit + MARGIN]
        # Redaction shortens text, which could bring a secret that was cut here back within the limit.
        text = text[: max(limit, text.rfind("\n"), text.rfind(" "))]
    text = redact(printable(text))
    return text if len(text) <= limit else text[: limit - 1] + "…"


def file_path(path: str) -> str:
    """An absolute Windows path is spelled C:/x/y, as directories are."""
    if not _WINDOWS_PATH.match(path):
        return path
    path = path.removeprefix("\\\\?\\").replace("\\", "/")
    return path[:1].upper() + path[1:]


_clean_repeated = lru_cache(4096)(clean)


def _clean_short(text: str, limit: int) -> str:
    """The same paths and commands come again and again."""
    return _clean_repeated(text, limit) if len(text) <= MARGIN else clean(text, limit)


def _reduce(record: Record) -> bool:
    """Cut a record down in place. Returns whether anything is left of it."""
    kind = record.kind
    is_text = type(record.cwd) is type(record.tool) is type(record.text) is type(record.target) is str
    if not is_text or type(record.detail) is not str:
        raise TypeError("not text")  # sources pass on values as they find them
    if kind == kinds.USAGE:
        for tokens in record.data or ():
            if not 0 <= tokens < 1 << 62:
                raise ValueError("not a count")
        return True
    if kind in kinds.SPEECH:
        record.text = _speech(typed_text(record.text) if kind == kinds.SUMMARY else record.text)
        record.target = record.target and clean(record.target, MAX_LABEL)
        return bool(record.text)
    if kind not in kinds.CALLS:
        record.size = _number(record.size)
        return True
    if record.tool.startswith("mcp__deja__") or (kind == kinds.RUN and calls_deja(record.text)):
        record.kind, record.text, record.target, record.detail = kinds.MEMORY, "", "", ""
    elif kind == kinds.EDIT:
        edits.keep(record)
        record.detail, record.text = _changed_spans(record.detail, record.text)
    else:
        record.text = record.text and _clean_short(record.text, MAX_COMMAND)
    target = file_path(record.target) if kind in (kinds.EDIT, kinds.READ) else record.target
    record.target = _clean_short(target, MAX_TARGET)
    if record.kind != kinds.EDIT and (record.detail or record.outcome is not None):
        _reduce_output(record, record)
    return True


def _speech(text: str) -> str:
    """A message; of a huge one the start and the end, where the request usually is."""
    if len(text) <= MAX_SPEECH or "PRIVATE KEY" in text:
        return clean(text, MAX_SPEECH).strip()
    text = without_own_blocks(text)
    end = redact(printable(text[-MARGIN - MAX_SPEECH // 4 :]))[MARGIN:]
    return f"{clean(text, MAX_SPEECH * 3 // 4)}\n{end[-MAX_SPEECH // 4 :]}".strip()


def _reduce_output(result: Record, call: Record | None) -> None:
    """Keep the error that a command's output states, and nothing of any other output."""
    result.size = _number(result.size)
    result.outcome = None if result.outcome is None else _number(result.outcome)
    output, result.detail = result.detail, ""
    if not output or (call and call.kind != kinds.RUN):
        return
    if result.outcome or ((not call or working_steps(call.text)) and shows_failure(output)):
        result.detail = _error_excerpt(output)
    elif refusal := misuse(call.text if call else "", output):
        result.detail = clean(refusal, MAX_LABEL)


@remembered(2000)  # a command tends to fail the same way again, and some agents record each output twice
def _error_excerpt(output: str) -> str:
    output = without_own_blocks(output)
    if len(output) > 2 * SEARCHED and "PRIVATE KEY" not in output:
        output = ends(output) or clean(output, MAX_EXCERPT)
    return excerpt(redact(printable(output)).strip())


def _changed_spans(old: str, new: str) -> tuple[str, str]:
    """The start of what an edit changed on each side, without the lines that both sides share."""
    before, after = old.split("\n"), new.split("\n")
    shared = min(len(before), len(after))
    start = next((i for i in range(shared) if before[i] != after[i]), shared)
    end = next((i for i in range(shared - start) if before[-1 - i] != after[-1 - i]), shared - start)
    return _span(before, start, len(before) - end, old), _span(after, start, len(after) - end, new)


def _span(lines: list[str], start: int, end: int, whole: str) -> str:
    if start >= end:
        return ""
    if "PRIVATE KEY" in whole:
        return clean(whole, MAX_SPAN)
    # The line before may name the secret that this one holds, and the line after may close its quotes.
    taken, length = [lines[start - 1] if start else ""], 0
    for line in lines[start:end]:
        taken.append(line)
        if length > MAX_SPAN:
            break
        length += len(line.lstrip()) + 1
    context, _, text = clean("\n".join(taken), 8 * MARGIN).partition("\n")
    return "\n".join(map(str.lstrip, (text or context).split("\n"))).strip()[:MAX_SPAN]


def _number(value: object) -> int:
    if type(value) is int and 0 <= value < 1 << 40:
        return value
    return max(-(1 << 40), min(int(value), 1 << 40)) if isinstance(value, (int, float)) else 0
