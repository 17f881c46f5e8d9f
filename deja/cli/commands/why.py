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
@click.option("--opening", is_flag=True, help="Instead of a prompt, the start of a conversation.")
@click.option("--file", "path", metavar="PATH", help="The first opening of a file.")
@click.option("--result", "ran", metavar="COMMAND", help="A command's result, of which PROMPT is the output.")
@click.option("--subagent", is_flag=True, help="The start of a subagent, of which PROMPT is the task.")
@json_option
def command(
    words: tuple[str, ...], opening: bool, path: str | None, ran: str | None, subagent: bool, as_json: bool
) -> None:
    """Show why the hook speaks or keeps silent, for a prompt or at another moment.

    With PROMPT, decide as for a new conversation in the current folder. Without, take the last prompt that the hook
    saw. Prints the terms and their weights, the candidates and their scores, what was cut, and the block.
    """
    text, moments = " ".join(words), opening + (path is not None) + (ran is not None) + subagent
    if moments > 1 or (moments and bool(text) != (subagent or ran is not None)):
        raise click.UsageError("give one of PROMPT, --opening, --file PATH, --result COMMAND OUTPUT, --subagent TASK")
    store = current_store(events=not (words or moments))
    scope = Scope.for_agent(store, os.getcwd()).unasked()
    if moments:
        found = _moment(scope, text, path, ran, subagent)
    elif (found := explain(scope, text) if words else explain_last(store) or {}) == {}:
        raise nothing_found("no prompt that the hook saw has been indexed yet; give one: deja why PROMPT")
    if as_json:
        echo_json(found)
    else:
        click.echo("\n".join(_lines(found)))


def _moment(scope: Scope, text: str, path: str | None, ran: str | None, subagent: bool) -> dict[str, Any]:
    from deja.recall.moments import explain

    if path is not None:
        return explain.of_file(scope, os.path.abspath(os.path.expanduser(path)))
    if ran is not None:
        return explain.of_result(scope, ran, text)
    return explain.of_subagent(scope, text) if subagent else explain.of_opening(scope, "claude")


def _lines(found: dict[str, Any]) -> list[str]:
    def field(name: str, text: str) -> str:
        return styled(f"{name:11}", dim=True) + styled(text)

    subject = clipped(" ".join(found.get("prompt", found.get("subject", "")).split()), 300)
    lines = [
        field(found["moment"].title(), subject),
        field("Project", found["project"] or "none with history; run this from the project's folder"),
    ]
    if "terms" in found:
        terms = [f"{t['term']} {t['weight']:.2f} ({t['passages'] or 'never seen'})" for t in found["terms"]]
        lines.append(field("Kind", found["intent"] or "-"))
        lines.append(field("Terms", ", ".join(terms) + ("  [weight (passages)]" if terms else "none")))
    for n, c in enumerate(found.get("candidates", ())):
        place = f"{'*' if c['accepted'] else ' '} {c['id']}:{c['turn']:<3} {c['time'][:10]}  score {c['score']:.2f}"
        lines.append(field("" if n else "Candidates", f"{place}  {' '.join(c['terms'][:8])}  {c['note']}".rstrip()))
    for n, work in enumerate(found.get("related", ())[:3]):
        place = f"  {work['id']}:{work['turn']:<3} {work['time'][:10]}  strength {work['strength']:.2f}"
        lines.append(field("" if n else "Related", place))
    for n, cut in enumerate(found["cut"][:6]):
        lines.append(field("" if n else "Cut", f"{cut['why']}: {clipped(cut['text'], 90)}"))
    size = f"speaks ({len(found['block'].encode())} bytes)" if found["spoke"] else "silent"
    lines.append(field("Decision", f"{size}: {found['reason']}"))
    lines += ["", styled(found["block"])] if found["spoke"] else []
    if found.get("given", found["block"]) != found["block"]:
        lines += ["", "History has changed since. The prompt got:", styled(found["given"] or "nothing")]
    return lines
