from __future__ import annotations

import os

import click

from deja.cli.output import current_store, echo_json, json_option, nothing_found, styled
from deja.evidence import paging, render
from deja.evidence.transcript import timestamp
from deja.recall.digest.page import SECTIONS
from deja.recall.digest.subjects import digest_of
from deja.store.scope import Scope


@click.command("digest")
@click.argument("words", metavar="[SUBJECT]", nargs=-1)
@json_option
def command(words: tuple[str, ...], as_json: bool) -> None:
    """Print one page on this project, on another, or on a subject.

    It holds standing notes, what was last in progress, recent decisions, the commands that work, recurring errors and
    the files most edited. Every line is quoted, with the id of its source for `deja show`.
    """
    digest = digest_of(Scope.by_hand(current_store(), os.getcwd()), " ".join(words), by_hand=True)
    entries = digest.entries()
    lines = render.lines(*entries)
    if as_json:
        sections = {
            key: [
                {"id": point.source.id, "time": timestamp(point.source.time), "text": render.line(point.line)}
                for point in digest.sections.get(n, [])
            ]
            for n, (key, *_) in enumerate(SECTIONS)
        }
        echo_json({"subject": digest.subject, "tokens": paging.tokens(lines), **sections})
    if not lines:
        raise nothing_found(f"nothing is known about {' '.join(words) or 'this project'} yet")
    if not as_json:
        click.echo("\n".join(styled(render.lines(entry)[0], bold=not entry.citation) for entry in entries))
