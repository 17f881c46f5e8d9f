"""One HTML file that holds its own data, styles and script, and may load nothing else."""

from __future__ import annotations

import base64
import hashlib
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from importlib.resources import files
from itertools import product
from pathlib import Path
from string import Template
from typing import TypeVar

import orjson

from deja.errors import DejaError
from deja.evidence.transcript import about, timestamp
from deja.recall.lessons import listing
from deja.reports import retrievals
from deja.reports.budget import Budget
from deja.reports.measures import Json
from deja.reports.projects import labels
from deja.reports.stats import Cell, Stats
from deja.reports.timeline import totals
from deja.store import events, ids, usage
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.moments import parse_moment

Item = TypeVar("Item")

# Figures cover everything. The lists are bounded, so that the page opens as quickly on any history.
CONVERSATIONS, RECALLS, LESSONS = 60, 300, 200
FOR_EACH_PROJECT = 5  # beyond those, so that a quiet project has some too
MAX_POINTS = 160
PERIOD_DAYS = (7, 30, 90)


def page_data(scope: Scope, flags: str) -> Json:
    starts = {str(days): parse_moment(f"{days}d") for days in PERIOD_DAYS}  # as `--since` reads them
    stats = Stats(scope, list(starts.values()))
    projects = {cell.project: scope.store.project(cell.project or ids.EVERYWHERE) for cell in stats.cells}

    def periods_of(cell: Cell) -> list[str]:
        return [name for name, start in starts.items() if start in cell.after]

    def filters_passed(cell: Cell) -> Iterator[str]:
        return map("/".join, product({"", projects[cell.project].uid}, {"", cell.agent}, ["", *periods_of(cell)]))

    served = [retrieval for retrieval in events.retrievals(scope) if retrieval.size]
    recalls = retrievals.entries(scope, _latest(served, RECALLS, lambda retrieval: retrieval.project))
    conversations = _latest(usage.metered(scope), CONVERSATIONS, lambda conversation: conversation.project)
    return {
        "generated": timestamp(int(time.time())),
        "selection": flags,
        "today": date.today(),
        "periods": {name: date.fromtimestamp(start) for name, start in starts.items()},
        "period_starts": {name: timestamp(start) for name, start in starts.items()},
        "projects": {project.uid: project.name for project in projects.values() if project.uid},
        "agents": sorted({cell.agent for cell in stats.cells}),
        "figures": stats.grouped(filters_passed),  # by "PROJECT_ID/AGENT/DAYS", where an empty part means all
        "activity": [
            {
                "day": cell.day,
                "periods": periods_of(cell),
                "project_id": projects[cell.project].uid,
                "agent": cell.agent,
                "prompts": tally.counts["prompts"],
                "input_tokens": tally.counts["input"],
                "recalls": sum(retrieval.size > 0 for retrieval in tally.retrievals),
            }
            for cell, tally in stats.cells.items()
        ],
        "recalls": recalls,
        "lessons": _lessons(scope),
        "conversations": [_charted(scope, conversation) for conversation in conversations],
    }


def render(data: Json) -> bytes:
    html, style, script = (
        (files("deja.reports") / "assets" / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    inert = orjson.dumps(data).decode().replace("<", "\\u003c")  # no stored text can end its element
    return Template(html).substitute(policy=policy, style=style, script=script, data=inert).encode()


def save(data: Json, path: Path) -> None:
    """Write the page through a new file, which has mode 0600 whatever the old one had."""
    if path.exists() and not path.is_file():
        raise DejaError(f"cannot write {path}: it is not a regular file")
    try:
        if path.exists() and path.stat().st_size and not _is_page(path):
            raise DejaError(f"{path} is not a page of deja's, so it was left alone; name another file, or delete it")
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".deja-") as folder:
            draft = Path(folder, "page")
            draft.touch(0o600)
            draft.write_bytes(render(data))
            draft.replace(path)
    except OSError as error:
        raise DejaError(f"cannot write {path}: {error.strerror}") from None


def _is_page(path: Path) -> bool:
    """Whether a file is one that `render` made."""
    with path.open("rb") as file:
        start = file.read(2000)
    return start.startswith(b"<!doctype html>") and b"<title>deja</title>" in start


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _latest(newest_first: Iterable[Item], count: int, project_of: Callable[[Item], int | None]) -> list[Item]:
    """The first `count`, and as many again from projects that have few among them."""
    taken: list[Item] = []
    held: Counter[int | None] = Counter()
    for item in newest_first:
        if len(taken) < count or held[project_of(item)] < FOR_EACH_PROJECT:
            taken.append(item)
            held[project_of(item)] += 1
        if len(taken) == 2 * count:
            break
    return taken


def _lessons(scope: Scope) -> list[Json]:
    """The costliest first, each under the project in which it was learnt."""
    found: dict[str, Json] = {}
    for project in filter(None, scope.allowed()):
        there = scope.moved_to(project)
        there.cwd = ""  # what may be lent to it does not depend on where the page was made
        for told in listing.listed(there):
            if not told.borrowed and told.citation.time >= scope.since:
                found.setdefault(told.id, listing.as_json(there, told) | labels(scope, project))
    return sorted(found.values(), key=lambda lesson: -lesson["wasted_calls"] - lesson["repeated_prompts"])[:LESSONS]


def _charted(scope: Scope, conversation: Conversation) -> Json:
    """A conversation with its context at each reply; for a long one, at the largest of each few."""
    budget = Budget(scope, conversation)
    replies, (window, source) = budget.timeline.replies, budget.window()
    step = math.ceil(len(replies) / MAX_POINTS) or 1
    compactions = [n for n, reply in enumerate(replies) if reply.after_compaction]
    kept = {
        max(range(start, min(start + step, len(replies))), key=lambda n: replies[n].context)
        for start in range(0, len(replies), step)
    }
    kept.update(n for n in (0, len(replies) - 1, *compactions) if 0 <= n < len(replies))
    return about(scope, conversation) | {
        "ended": timestamp(conversation.ended),
        "usage": totals(budget.timeline.billed),
        "estimated_memory_tokens_sent": budget.sent()["memory"],
        "peak": budget.peak,
        "window": window,
        "window_source": source,
        "compactions": [n + 1 for n in compactions],
        "points": [[n + 1, *budget.splits[n]] for n in sorted(kept)],  # the reply's number, then its split
    }
