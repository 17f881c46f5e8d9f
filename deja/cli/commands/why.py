from __future__ import annotations

import os
from typing import Any

import click

from deja.cli.output import FreeText, current_store, echo_json, json_option, nothing_found, styled
from deja.recall.prompt.explain import explain, explain_last
from deja.store.scope import Scope
from deja.text.safe import clipped


@click.command("why", cls=FreeText)
@click.argument("words", metavar="[PROMPT]", nargs=-1)
@json_option
def command(words: tuple[str, ...], as_json: bool) -> None:
    """Show why the hook speaks or keeps silent for a prompt.

    With PROMPT, decide as for a new conversation in the current folder. Without, take the last prompt that the hook
    saw. Prints the terms and their weights, the candidates and their scores, what was cut, and the block.
    """
    store = current_store(events=not words)
    found = explain(Scope.for_agent(store, os.getcwd()), " ".join(words)) if words else explain_last(store)
    if found is None:
        raise nothing_found("the hook has not seen a prompt yet; give one: deja why PROMPT")
    if as_json:
        echo_json(found)
    else:
        click.echo("\n".join(_lines(found)))


def _lines(found: dict[str, Any]) -> list[str]:
    def field(name: str, text: str) -> str:
        return styled(f"{name:11}", dim=True) + styled(text)

    terms = [f"{t['term']} {t['weight']:.2f} ({t['passages'] or 'never seen'})" for t in found["terms"]]
    lines = [
        field("Prompt", clipped(" ".join(found["prompt"].split()), 300)),
        field("Project", found["project"] or "none with history; run this from the project's folder"),
        field("Kind", found["intent"] or "-"),
        field("Terms", ", ".join(terms) + ("  [weight (passages)]" if terms else "none")),
    ]
    for n, c in enumerate(found["candidates"]):
        place = f"{'*' if c['accepted'] else ' '} {c['id']}:{c['turn']:<3} {c['time'][:10]}  score {c['score']:.2f}"
        lines.append(field("" if n else "Candidates", f"{place}  {' '.join(c['terms'][:8])}  {c['note']}".rstrip()))
    for n, cut in enumerate(found["cut"][:6]):
        lines.append(field("" if n else "Cut", f"{cut['why']}: {clipped(cut['text'], 90)}"))
    size = f"speaks ({len(found['block'].encode())} bytes)" if found["spoke"] else "silent"
    lines.append(field("Decision", f"{size}: {found['reason']}"))
    lines += ["", styled(found["block"])] if found["spoke"] else []
    if found.get("given", found["block"]) != found["block"]:
        lines += ["", "History has changed since. The prompt got:", styled(found["given"] or "nothing")]
    return lines
