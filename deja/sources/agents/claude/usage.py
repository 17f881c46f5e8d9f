"""Claude Code's replies: which lines make one, and what each of its model calls was billed."""

from __future__ import annotations

import re
import zlib

from deja.records import kinds
from deja.records.record import Json, Record
from deja.sources.recorder import remember
from deja.text.memo import remembered

RECENT = 16  # ids remembered between reads, to notice one that a gateway gives again

_LONG_RUN = re.compile(r"[A-Za-z0-9-]{16,}")
_MAIN = ("message", "fallback_message")


@remembered(1000)
def is_random(id: str) -> bool:
    """Whether a provider's id can be taken for unique, unlike `call_0` or `functions.Bash:0`."""
    run = _LONG_RUN.search(id)
    return run is not None and len(set(run[0])) > 8


def digest(text: str) -> str:
    """Stands for a text in a cursor."""
    return str(zlib.crc32(text.encode()))


class Replies:
    """A reply is written as one line for each block. Each line gives the usage so far, and the last one counts."""

    def __init__(self, state: Json) -> None:
        # By message id: the record's id, its first line, its request, the tokens sent, and the two counts below.
        self.recent: Json = state.setdefault("replies", {})
        self.counts: list[int] = state.setdefault("counts", [0, 0])  # prompts and tool results so far

    def note_prompt(self) -> None:
        self.counts[0] += 1

    def note_result(self) -> None:
        self.counts[1] += 1

    def usage(self, entry: Json, uuid: str, time: int, cwd: str, target: str) -> list[Record]:
        """A record for each model call. Only the last of the main thread, which has the context, gets no target."""
        message = entry["message"]
        usage, model = message["usage"], message.get("model") or ""
        calls: list[Json] = usage.get("iterations") or []
        tokens = _tokens(calls[0] if len(calls) > 1 else usage)
        given = message.get("id") or uuid
        id = self._identify(given, uuid, entry.get("requestId") or "", sum(tokens[:3]) % (1 << 32))
        last = Record(kinds.USAGE, id, time, cwd, "", model, target, data=tokens)
        last.former = "" if is_random(given) else f"usage/{given}"
        if len(calls) < 2:
            return [last]
        records = [
            Record(kinds.USAGE, f"{id}/{n}", time, cwd, "", call.get("model") or model, target or "call")
            for n, call in enumerate(calls)
        ]
        for record, call in zip(records, calls, strict=True):
            record.data = _tokens(call)
        main = records.pop(max((n for n, call in enumerate(calls) if call.get("type") in _MAIN), default=-1))
        last.tool, last.data = main.tool, main.data
        return [*records, last]

    def _identify(self, given: str, line: str, request: str, sent: int) -> str:
        """Tool results and even prompts can come between a reply's lines, so alone they do not show a reused id."""
        id, request = f"usage/{given if is_random(given) else line}", str(request)[-12:]
        if known := self.recent.pop(given, None):
            its_id, its_line, its_request, its_sent, prompts, results = known
            if request and its_request:
                is_another = request != its_request or (sent != its_sent and prompts != self.counts[0])
            else:
                is_another = prompts != self.counts[0] and (sent != its_sent or not is_random(given))
            is_another = is_another or (results != self.counts[1] and sent and its_sent and sent != its_sent)
            id, line = (f"usage/{line}", line) if is_another and line != its_line else (its_id, its_line)
        remember(self.recent, given, [id, line, request, sent, *self.counts], RECENT // 4)
        return id


def _tokens(usage: Json) -> list[int]:
    tokens = [
        int(usage.get("input_tokens") or 0),
        int(usage.get("cache_creation_input_tokens") or 0),
        int(usage.get("cache_read_input_tokens") or 0),
        int(usage.get("output_tokens") or 0),
    ]
    if for_an_hour := min(tokens[1], int((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0)):
        tokens.append(for_an_hour)
    return tokens
