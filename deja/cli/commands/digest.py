from __future__ import annotations

import os

import click

from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled, warn
from deja.evidence import paging, render
from deja.evidence.transcript import timestamp
from deja.recall.digest.page import SECTIONS, Point
from deja.store.scope import Scope
from deja.text.english.periods import date


@click.command("digest")
@click.argument("words", metavar="[SUBJECT]", nargs=-1)
@click.option("--since", metavar="WHEN", help="A stand-up: `yesterday`, `today`, a date (2026-03-04) or an age (3d).")
@json_option
def command(words: tuple[str, ...], since: str | None, as_json: bool) -> None:
    """Print one page on this project, on another, or on a subject.

    It holds standing notes, what was last in progress, recent decisions, the commands that work, recurring errors and
    the files most edited. Every line is quoted, with the id of its source for `deja show`.

    With --since, it is what was done, committed, decided and left open in each project; SUBJECT then names a project.

    \b
      deja digest
      deja digest rate limiting
      deja digest --since yesterday
    """
    if since is None:
        _digest(" ".join(words), as_json)
    else:
        _standup(" ".join(words), since, as_json)


def _digest(subject: str, as_json: bool) -> None:
    from deja.recall.digest.subjects import digest_of

    digest = digest_of(Scope.by_hand(current_store(), os.getcwd()), subject, by_hand=True)
    entries = digest.entries()
    if as_json:
        sections = {key: list(map(_as_json, digest.sections.get(n, []))) for n, (key, *_) in enumerate(SECTIONS)}
        echo_json({"subject": digest.subject, "tokens": paging.tokens(render.lines(*entries)), **sections})
    if not entries:
        raise nothing_found(f"nothing is known about {subject or 'this project'} yet")
    if not as_json:
        click.echo("\n".join(styled(render.lines(entry)[0], bold=not entry.citation) for entry in entries))


def _standup(project: str, since: str, as_json: bool) -> None:
    from deja.cli.filters import chosen
    from deja.recall.digest.standup import CONVERSATIONS, HEADINGS, standup

    scope = chosen(current_store(), project or None, since=since)
    reports, is_cut = standup(scope)
    if as_json:
        projects = [
            {"project": report.project.name, "project_id": report.project.uid}
            | {key: list(map(_as_json, report.sections[key])) for key in HEADINGS}
            for report in reports
        ]
        echo_json({"since": timestamp(scope.since), "complete": not is_cut, "projects": projects})
    if not reports:
        raise nothing_found(f"no work since {date(scope.since)}; try an earlier date, such as --since 1w")
    if not as_json:
        pages = [[styled(render.lines(one)[0], bold=not one.citation) for one in r.entries()] for r in reports]
        click.echo("\n\n".join("\n".join(page) for page in pages))
    if is_cut:
        warn(f"these are the latest {CONVERSATIONS} conversations; name a project or a later date for the rest")


def _as_json(point: Point) -> dict[str, str]:
    return {"id": point.source.id, "time": timestamp(point.source.time), "text": render.line(point.line)}
