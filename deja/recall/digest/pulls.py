"""The pull requests that were opened. A command has the title, and only the messages around it have the address."""

from __future__ import annotations

from deja.evidence.entry import PLAIN, Line
from deja.recall.digest import commits
from deja.recall.digest.page import Point
from deja.recall.digest.stretches import Stretch
from deja.records import kinds
from deja.store import activity
from deja.store.reader import Stored
from deja.store.scope import Scope
from deja.text.safe import clipped

MOST = 30  # of one conversation
_CREATES = ["gh pr create", "glab mr create"]
_PATHS = ["/pull/", "/merge_requests/"]


def opened(scope: Scope, stretches: list[Stretch]) -> list[Point]:
    found: dict[str, Point] = {}
    for stretch in stretches:
        said = activity.holding(scope, stretch.span, stretch.project, kinds.AGENT, _PATHS, 4 * MOST)
        links: dict[str, Stored] = {}  # each address, where it first stands
        for message in said:
            links = dict.fromkeys(_addresses(message.text), message) | links
        for run in activity.holding(scope, stretch.span, stretch.project, kinds.RUN, _CREATES, MOST):
            title = commits.option(run.text, "--title", "-t")
            near = [url for url, one in links.items() if _reports(one, run) and url not in found]
            url = min(near, key=lambda url: abs(links[url].id - run.id), default="")
            if run.outcome == 0 and (title or url):
                found[url or title] = Point(stretch.cite(run), Line(PLAIN, f"{clipped(title, 140)} {url}"))
        for message in [message for message in said if message.tool == "pr-link"]:
            for url in _addresses(message.text):
                found.setdefault(url, Point(stretch.cite(message), Line(PLAIN, url)))
    return list(found.values())


def _reports(message: Stored, run: Stored) -> bool:
    """The client's own link may be written a moment before the command."""
    return message.turn == run.turn and message.id > run.id - 3 * (message.tool == "pr-link")


def _addresses(text: str) -> list[str]:
    found = []
    for piece in text.split("https://")[1:]:
        address = "".join(piece.split()[:1])
        for path in _PATHS:
            start, _, rest = address.partition(path)
            number = rest[: len(rest) - len(rest.lstrip("0123456789"))]
            found += [f"https://{start}{path}{number}"] if number else []
    return found
