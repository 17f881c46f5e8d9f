"""What a compaction loses, and how much of that deja gives back.

Each transcript is cut at each of its compactions and indexed in a sandbox. The items are the distinct commands that
worked and the distinct errors since the compaction before.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import orjson

from deja.bench.sandbox import Sandbox, sandbox
from deja.bench.transcripts import edit, run
from deja.errors import DejaError
from deja.evidence.block import framed
from deja.recall.how.find import ways
from deja.recall.search.find import search
from deja.recall.state import working_state
from deja.records import kinds
from deja.shell.commands import invocations
from deja.shell.faults import error_lines
from deja.shell.outcomes import failed, worked
from deja.shell.signatures import signature, telling
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.store.seen import Seen
from deja.text.safe import quoted

RESULTS = 5  # within which recall has to have an item
ERROR_START = 80  # characters of an error line that have to be there verbatim
SEEDED_CONVERSATIONS = 12
SEEDED_SUMMARY_KEEPS = 0.25

_JOBS = (
    "pytest tests/{} -x -q",
    "cargo test -p {}",
    "pnpm --filter {} build",
    "go test ./{}/... -race",
    "make {}-image",
)
_ERRORS = (
    "ModuleNotFoundError: No module named '{}'",
    "error[E0432]: unresolved import `{}`",
    "Error: Cannot find module '@acme/{}'",
    'ERROR: relation "{}" does not exist',
)
_PARTS = "ledger tariff courier voucher pallet invoice roster beacon quota parcel harbour turbine".split()


@dataclass
class Tally:
    """Of some items, how many each way of remembering has."""

    items: int = 0
    summary: int = 0
    block: int = 0
    summary_or_block: int = 0
    recall: int = 0

    def count(self, text: str, summary: str, block: str, reached: bool) -> None:
        self.items += 1
        self.summary += text in summary
        self.block += text in block
        self.summary_or_block += text in summary or text in block
        self.recall += reached


@dataclass
class Report:
    seed: int | None  # None for transcripts that were given
    transcripts: int = 0
    compactions: int = 0
    largest_block_bytes: int = 0
    commands: Tally = field(default_factory=Tally)
    errors: Tally = field(default_factory=Tally)


def measure(paths: Sequence[Path], seed: int) -> Report:
    """Measure Claude Code transcripts, given as files or folders; without any, a seeded set."""
    report = Report(None if paths else seed)
    for data in _given(paths) if paths else _seeded(seed):
        report.transcripts += 1
        lines = data.splitlines(keepends=True) if b"isCompactSummary" in data else []
        if ends := [number + 1 for number, line in enumerate(lines) if _is_summary(line)]:
            with sandbox(seed) as box:
                for end in ends:
                    _measure_last(box, b"".join(lines[:end]), report)
    if not report.compactions:
        raise DejaError(
            f"none of the {report.transcripts} transcripts has been compacted; give Claude Code transcripts"
        )
    return report


def _given(paths: Sequence[Path]) -> Iterator[bytes]:
    found = [file for path in paths for file in (sorted(path.rglob("*.jsonl")) if path.is_dir() else [path])]
    return (file.read_bytes() for file in dict.fromkeys(file.resolve() for file in found) if file.is_file())


def _is_summary(line: bytes) -> bool:
    try:
        return b"isCompactSummary" in line and orjson.loads(line).get("isCompactSummary") is True
    except (ValueError, AttributeError):
        return False


def _measure_last(box: Sandbox, transcript: bytes, report: Report) -> None:
    """Add the compaction with which a transcript ends."""
    path = box.transcripts / "given" / "conversation.jsonl"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(transcript.rstrip(b"\n") + b"\n")
    box.index()
    with box.store() as store:
        whole = Scope.whole(store)
        for conversation in whole.conversations()[:1]:
            records = whole.turns(conversation.id)
            summaries = [i for i, record in enumerate(records) if record.kind == kinds.SUMMARY]
            if summaries:
                start = summaries[-2] if len(summaries) > 1 else 0
                _count(whole, conversation, records[start : summaries[-1]], records[summaries[-1]].text, report)


def _count(whole: Scope, conversation: Conversation, dropped: list[Stored], summary: str, report: Report) -> None:
    summary, block = quoted(summary), framed(working_state(whole, conversation))
    report.compactions += 1
    report.largest_block_bytes = max(report.largest_block_bytes, len(block.encode()))
    commands = {command: step for step in dropped if worked(step) for _, command in invocations(step.text)}
    for command, step in commands.items():
        scope = Scope.for_agent(
            whole.store, step.cwd, Seen.in_session(whole.store, conversation.agent, conversation.session)
        )
        found = ways(scope, step.target or " ".join(command.split()[:3]), RESULTS)
        report.commands.count(quoted(command), summary, block, any(way.command == command for way in found))
    errors = {tuple(signature(line)): line for step in dropped if failed(step) for line in _main_error(step)}
    for line in errors.values():
        hits = search(whole, line.replace('"', " "), RESULTS).hits
        turns = [step for hit in hits for step in whole.turns(hit.conversation.id, hit.turn, hit.turn)]
        reached = any(line in step.detail for step in turns)
        report.errors.count(quoted(line)[:ERROR_START], summary, block, reached)


def _main_error(step: Stored) -> list[str]:
    return [line for line in error_lines(step.detail) if telling(signature(line))][:1]


def _seeded(seed: int) -> list[bytes]:
    """Conversations whose summaries name a set share of the work, so the summary's figure is an input."""
    rng = random.Random(f"compaction {seed}")
    with sandbox(seed) as box:
        written = []
        for number in range(SEEDED_CONVERSATIONS):
            transcript = box.transcript("depot", datetime(2026, 3, 1) + timedelta(days=number))
            kept = []
            for part in rng.sample(_PARTS, rng.randint(4, len(_PARTS))):
                command, error = rng.choice(_JOBS).format(part), rng.choice(_ERRORS).format(f"{part}_core")
                broken = [run(command, error, 1), edit(f"src/{part}.txt", "old", "new")] if rng.random() < 0.4 else []
                ending = [] if broken and rng.random() < 0.3 else [run(command, "ok")]
                transcript.turn(f"bring the {part} part up to date", *broken, *ending, f"That is all for {part}.")
                kept += [text for text in (command, error * bool(broken)) if rng.random() < SEEDED_SUMMARY_KEEPS]
            transcript.compact(f"Several parts were brought up to date. {' '.join(kept)}")
            written.append(transcript.path.read_bytes())
    return written
