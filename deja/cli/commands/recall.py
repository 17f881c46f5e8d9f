from __future__ import annotations

from typing import Any

import click

from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.output import FreeText, current_store, echo_json, json_option, nothing_found, styled, warn
from deja.evidence.render import REJECTED
from deja.evidence.titles import title
from deja.evidence.transcript import about, timestamp
from deja.recall.search.excerpts import Excerpt
from deja.recall.search.find import Hit, Results, search
from deja.store.scope import Scope
from deja.text.english.periods import date


@click.command("recall", cls=FreeText)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@project_option
@agent_option
@since_option
@click.option("--file", metavar="PATH", default="", help="Only conversations that read or edited this file or folder.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=10, show_default=True, help="Conversations to list.")
@click.option("--budget", type=click.IntRange(1), metavar="TOKENS", help="Print whole evidence, for a model (to 4000).")
@json_option
def command(
    words: tuple[str, ...],
    project: str | None,
    agent: str | None,
    since: str | None,
    file: str,
    limit: int,
    budget: int | None,
    as_json: bool,
) -> None:
    """Search earlier conversations.

    QUERY is plain words, with any punctuation, in any language. Put a phrase in double quotes to require it. If
    nothing matches, a close spelling is tried. Exits 1 when nothing is found.

    \b
      deja recall why did we drop celery
      deja recall '"connection reset" uploads' --project . --since 2w
      deja recall --budget 500 upload retries | llm "summarise"
    """
    text = " ".join(words)
    if not text.strip():
        raise click.UsageError("the query is empty")
    scope = chosen(current_store(), project, agent, since)
    results = search(scope, text, limit, file=file, meaning=True)
    page, refusal = _page(scope, results, budget) if budget else ("", "")
    if as_json:
        found = {"hits": [_as_json(scope, hit) for hit in results.hits], "corrected": results.corrected or None}
        echo_json(found | ({"text": page} if budget else {}))
    if not results.hits:
        raise nothing_found("nothing found")
    for remark in results.remarks():
        warn(remark)
    if refusal:
        raise nothing_found(refusal)
    if not as_json:
        click.echo(page or "\n\n".join(_as_text(scope, hit) for hit in results.hits))


def _page(scope: Scope, results: Results, budget: int) -> tuple[str, str]:
    """The evidence that fits, or else what budget it needs."""
    from deja.evidence import paging
    from deja.recall.search.answers import answer

    items = answer(scope, results, budget, paged=False)
    page = paging.only_page(items, budget)
    if page.whole or not items:
        return page.text if items else "", ""
    return "", f"{paging.INSUFFICIENT}: the best evidence needs --budget {paging.budget_for(items[0])}"


def _as_json(scope: Scope, hit: Hit) -> dict[str, Any]:
    return about(scope, hit.conversation, hit.project) | {
        "turn": hit.turn,
        "time": timestamp(hit.time),
        "score": round(hit.score, 3),
        "rejected": hit.turn in hit.conversation.rejected,
        "repeats": hit.repeats,
        "excerpts": [vars(excerpt) for excerpt in hit.excerpts],
    }


def _as_text(scope: Scope, hit: Hit) -> str:
    conversation = hit.conversation
    agent = f"{conversation.agent} subagent" if conversation.parent else conversation.agent
    heading = [
        styled(f"{conversation.short}:{hit.turn}" if hit.turn else conversation.short, fg="yellow"),
        date(hit.time),
        styled(scope.store.project(hit.project).name, fg="cyan"),
        agent,
        *[styled(REJECTED, fg="red")] * (hit.turn in conversation.rejected),
        styled(" ".join(title(scope, conversation).split()), dim=True),
    ]
    repeats = [styled(f"  and {len(hit.repeats)} more runs of the same prompt", dim=True)] if hit.repeats else []
    return "\n".join(["  ".join(heading).rstrip(), *map(_highlighted, hit.excerpts), *repeats])


def _highlighted(excerpt: Excerpt) -> str:
    pieces, position = [styled(f"  {excerpt.kind}: ", dim=True)], 0
    for start, end in excerpt.highlights:
        pieces += [styled(excerpt.text[position:start]), styled(excerpt.text[start:end], bold=True, fg="red")]
        position = end
    return "".join(pieces) + styled(excerpt.text[position:])
