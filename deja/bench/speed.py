"""`deja bench speed`: what indexing, the hook and the commands cost at a given size of history."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from deja.bench import bulk, use
from deja.bench.figures import MB, Figures, ms, seconds_of
from deja.bench.processes import Hook, Run, weighed
from deja.bench.sandbox import Sandbox, sandbox
from deja.errors import DejaError
from deja.index.reader import totals
from deja.reports.measures import percentile
from deja.store.scope import Scope
from deja.store.watch import is_stale

BIG_TRANSCRIPT = 500 * MB  # or half of the history's size, if that is less
CHECKS = 200
PASSAGES_PER_TURN = 2.5  # a little more than there are, so that the one project's size is approached from below
BYTES_PER_PASSAGE = 20_000  # that the one project needs on the disk


def measure(
    seed: int, mb: int, prompts: int, conversations: int, passages: int, announce: Callable[[str], None]
) -> dict[str, Any]:
    """`conversations` is the size of the second freshness check, and `passages` that of the one project.

    `announce` is told each stage as it begins.
    """
    _require_room(max(mb * MB, passages * BYTES_PER_PASSAGE))
    writer = bulk.Writer(seed)
    report: dict[str, Any] = {"seed": seed, "cores": os.cpu_count() or 1}
    with sandbox(seed) as box:
        announce("Writing the history")
        hook = Hook(box)
        written = bulk.lay_out(box, writer, mb * MB)
        announce("Indexing")
        report |= _indexed(box, written, [weighed("index")])
        fresh = _freshness(box)
        announce("Timing prompts and commands")
        report |= use.measure(box, hook, writer, written, prompts)
        report["live_hook"] = _live_hook(box, hook, writer, bulk.prompts(writer, written, use.few(prompts)))
        hook.check()
    announce(f"Checking freshness at {conversations:,} conversations")
    crowded = _crowded_freshness(seed, writer, conversations)
    report["freshness"] = {"median_ms": fresh, "many_conversations": conversations, "many_median_ms": crowded}
    announce("Appending to transcripts")
    report["append"] = _append(seed, writer, min(BIG_TRANSCRIPT, mb * MB // 2), use.few(prompts))
    if passages:
        announce(f"The same with {passages:,} passages in one project")
        report["one_project"] = _one_project(seed, passages, prompts)
    return report


def _indexed(box: Sandbox, written: list[bulk.Written], runs: list[Run]) -> dict[str, Figures]:
    sizes = _passages(box)
    return {
        "history": {
            "mb": round(_size(box.transcripts) / MB, 1),
            "conversations": len(written),
            "passages": sum(sizes),
            "largest_project_passages": max(sizes),
        },
        "index": {
            "seconds": round(sum(run.seconds for run in runs), 2),
            "cpu_seconds": round(sum(run.cpu for run in runs), 2),
            "peak_memory_mb": round(max(run.peak for run in runs) / MB),
            "store_mb": round(_size(Path(box.home.data)) / MB, 2),
        },
    }


def _passages(box: Sandbox) -> list[int]:
    """Of each project."""
    with box.store() as store:
        scope = Scope.by_hand(store)
        return list(totals(scope, scope.allowed()).values())


def _one_project(seed: int, passages: int, prompts: int) -> dict[str, Figures]:
    writer, missing = bulk.Writer(seed, lean=True), passages
    written: list[bulk.Written] = []
    runs = []
    with sandbox(seed) as box:
        hook = Hook(box)
        while missing > 0:
            written += bulk.lay_out_project(box, writer, (missing + passages / 50) / PASSAGES_PER_TURN)
            runs.append(weighed("index"))
            missing = passages - sum(_passages(box))
        figures = _indexed(box, written, runs) | use.measure(box, hook, writer, written, prompts)
        hook.check()
    return figures


def _live_hook(box: Sandbox, hook: Hook, writer: bulk.Writer, prompts: use.Prompts) -> Figures:
    """Each prompt twice: with nothing to index, then with a new turn for which the hook starts the worker."""
    project = prompts[0][0]
    transcript = box.transcript(project, bulk.days_ago(1))
    writer.add_turn(transcript)
    box.index()
    times, extras = [], []
    for _, text in prompts:
        _require_fresh(box)
        hook.prompt(project, text)  # or the first of the pair would warm the caches for the second
        idle = hook.prompt(project, text).seconds
        writer.add_turn(transcript)
        times.append(hook.prompt(project, text, transcript.session).seconds)
        extras.append(times[-1] - idle)
        box.settle()
    return {"median_ms": ms(times), "extra_ms": ms(extras)}


def _freshness(box: Sandbox) -> float:
    _require_fresh(box)  # or the check would return early, and look quicker than it is
    return ms(seconds_of(partial(is_stale, box.home)) for _ in range(CHECKS))


def _crowded_freshness(seed: int, writer: bulk.Writer, conversations: int) -> float:
    with sandbox(seed) as box:
        for n in range(conversations):
            box.transcript(bulk.project_name(n), bulk.days_ago(1)).turn(" ".join(writer.words(8)), "Done.")
        box.index()
        return _freshness(box)


def _append(seed: int, writer: bulk.Writer, size: int, rounds: int) -> Figures:
    """Index the same new turn at the end of a big transcript and of a small one, by turns.

    They share a project, so that drawing its lessons weighs on both alike.
    """
    with sandbox(seed) as box:
        big, small = (box.transcript(bulk.project_name(0), bulk.days_ago(365)) for _ in range(2))
        writer.add_turn(small)
        while big.size < size:
            writer.change_topic()
            writer.add_turn(big)
        box.index()
        on_big: list[float] = []
        on_small: list[float] = []
        for _ in range(rounds):
            prompt, reply = writer.prompt(), " ".join(writer.words(bulk.CLOSING_WORDS))
            for transcript, times in ((big, on_big), (small, on_small)):
                transcript.turn(prompt, reply)
                times.append(seconds_of(box.index))
    return {
        "big_mb": round(big.size / MB, 1),
        "big_ms": ms(on_big),
        "small_ms": ms(on_small),
        "big_over_small": round(percentile(on_big, 50) / percentile(on_small, 50), 2),
    }


def _require_fresh(box: Sandbox) -> None:
    if is_stale(box.home):
        raise DejaError("the timings are void, because the store counts as stale right after indexing")


def _require_room(history: int) -> None:
    folder, needed = tempfile.gettempdir(), history * 5 // 4  # with its store
    if shutil.disk_usage(folder).free < needed:
        raise DejaError(
            f"{folder} lacks the {needed // MB:,} MB that this takes; lower --mb or --passages, or set TMPDIR"
        )


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
