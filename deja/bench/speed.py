"""`deja bench speed`: what indexing, the hook and a search cost at a given size of history."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deja.bench import bulk
from deja.bench.processes import DEJA, FLOOR, Hook, first_index, timed
from deja.bench.sandbox import Sandbox, sandbox
from deja.errors import DejaError
from deja.recall.matching.candidates import candidates
from deja.recall.matching.plan import Plan
from deja.recall.prompt.engine import recall
from deja.reports.measures import percent, percentile
from deja.store.scope import Scope
from deja.store.watch import is_stale

MB = 1_000_000
BIG_TRANSCRIPT = 500 * MB  # or half of the history's size, if that is less
QUERIES_PER_PROMPT = 5  # in process they are cheap, and a 99th percentile needs many
SLOW_SHARE = 10  # one prompt in this many is used where each run takes long
CHECKS = 200

Figures = dict[str, float]
Prompts = list[tuple[str, str]]  # project and text


@dataclass(frozen=True)
class Report:
    seed: int
    cores: int
    history: Figures
    index: Figures
    hook: Figures
    live_hook: Figures
    query: Figures
    search: Figures
    freshness: Figures
    append: Figures


def measure(seed: int, mb: int, prompts: int, conversations: int, announce: Callable[[str], None]) -> Report:
    """`conversations` is the size of the second freshness check. `announce` is told each stage as it begins."""
    _require_room(mb * MB)
    writer, few = bulk.Writer(seed), max(1, prompts // SLOW_SHARE)
    with sandbox(seed) as box:
        announce("Writing the history")
        hook = Hook(box)
        written = bulk.lay_out(box, writer, mb * MB)
        asked = bulk.prompts(writer, written, prompts * QUERIES_PER_PROMPT)
        history = {"mb": round(_size(box.transcripts) / MB, 1), "conversations": len(written)}
        announce("Indexing")
        index = _index(box)
        fresh = _freshness(box)
        announce("Timing prompts")
        idle, query, search = _hook(hook, asked[:prompts]), _query(box, asked), _search(asked[:few])
        live = _live_hook(box, hook, writer, asked[:few])
        hook.check()
    announce(f"Checking freshness at {conversations:,} conversations")
    crowded = _crowded_freshness(seed, writer, conversations)
    freshness = {"median_ms": fresh, "many_conversations": conversations, "many_median_ms": crowded}
    announce("Appending to transcripts")
    append = _append(seed, writer, min(BIG_TRANSCRIPT, mb * MB // 2), few)
    return Report(seed, os.cpu_count() or 1, history, index, idle, live, query, search, freshness, append)


def _index(box: Sandbox) -> Figures:
    seconds, peak = first_index()
    store = _size(Path(box.home.data))
    return {"seconds": round(seconds, 2), "peak_memory_mb": round(peak / MB), "store_mb": round(store / MB, 2)}


def _hook(hook: Hook, prompts: Prompts) -> Figures:
    """The floor is timed between the calls, so that the machine's load weighs on both alike."""
    floors, times, fired = [], [], []
    for project, text in prompts:
        floors.append(timed(*FLOOR)[0])
        seconds, reply = hook.prompt(project, text)
        times.append(seconds)
        fired.append(bool(reply))
    floor = percentile(floors, 50)
    return {
        "floor_ms": _ms(floors),
        "median_ms": _ms(times),
        "p95_ms": _ms(times, 95),
        "median_over_floor": round(percentile(times, 50) / floor, 2),
        "p95_over_floor": round(percentile(times, 95) / floor, 2),
        "fired_percent": percent(fired),
    }


def _live_hook(box: Sandbox, hook: Hook, writer: bulk.Writer, prompts: Prompts) -> Figures:
    """Each prompt twice: with nothing to index, then with a new turn for which the hook starts the worker."""
    project = prompts[0][0]
    transcript = box.transcript(project, bulk.days_ago(1))
    writer.add_turn(transcript)
    box.index()
    times, extras = [], []
    for _, text in prompts:
        _require_fresh(box)
        hook.prompt(project, text)  # or the first of the pair would warm the caches for the second
        idle = hook.prompt(project, text)[0]
        writer.add_turn(transcript)
        times.append(hook.prompt(project, text, transcript.session)[0])
        extras.append(times[-1] - idle)
        box.settle()
    return {"median_ms": _ms(times), "extra_ms": _ms(extras)}


def _query(box: Sandbox, prompts: Prompts) -> Figures:
    with box.store() as store:
        scopes = {project: box.scope(store, project) for project in dict(prompts)}

        def times(query: Callable[[Scope, str], object]) -> list[float]:
            return [_seconds(partial(query, scopes[project], text)) for project, text in prompts]

        times(recall)  # warms the caches
        lexical, whole = times(_lexical), times(recall)
    return {
        "lexical_median_ms": _ms(lexical),
        "lexical_p99_ms": _ms(lexical, 99),
        "whole_median_ms": _ms(whole),
        "whole_p99_ms": _ms(whole, 99),
    }


def _lexical(scope: Scope, prompt: str) -> object:
    with scope.store.snapshot():
        return candidates(scope, Plan(scope, prompt, scope.projects, scope.now))


def _search(prompts: Prompts) -> Figures:
    command = (*DEJA, "recall", "--json", "--limit", "5", "--")
    return {"median_ms": _ms(timed(*command, *text.split()[:8], may_find_nothing=True)[0] for _, text in prompts)}


def _freshness(box: Sandbox) -> float:
    _require_fresh(box)  # or the check would return early, and look quicker than it is
    return _ms(_seconds(partial(is_stale, box.home)) for _ in range(CHECKS))


def _crowded_freshness(seed: int, writer: bulk.Writer, conversations: int) -> float:
    with sandbox(seed) as box:
        for n in range(conversations):
            box.transcript(bulk.project_name(n), bulk.days_ago(1)).turn(" ".join(writer.words(8)), "Done.")
        box.index()
        return _freshness(box)


def _append(seed: int, writer: bulk.Writer, size: int, rounds: int) -> Figures:
    """Index the same new turn at the end of a big transcript and of a small one, by turns."""
    with sandbox(seed) as box:
        big, small = (box.transcript(bulk.project_name(n), bulk.days_ago(365)) for n in range(2))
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
                times.append(_seconds(box.index))
    return {
        "big_mb": round(big.size / MB, 1),
        "big_ms": _ms(on_big),
        "small_ms": _ms(on_small),
        "big_over_small": round(percentile(on_big, 50) / percentile(on_small, 50), 2),
    }


def _require_fresh(box: Sandbox) -> None:
    if is_stale(box.home):
        raise DejaError("the timings are void, because the store counts as stale right after indexing")


def _require_room(history: int) -> None:
    folder, needed = tempfile.gettempdir(), history * 5 // 4  # with its store
    if shutil.disk_usage(folder).free < needed:
        raise DejaError(f"{folder} lacks the {needed // MB:,} MB that this takes; lower --mb, or set TMPDIR")


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _ms(seconds: Iterable[float], rank: int = 50) -> float:
    return round(percentile(seconds, rank) * 1000, 3)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
