from __future__ import annotations

import click

from deja.cli.filters import agent_option, chosen, project_option, since_option
from deja.cli.group import has_terminal
from deja.cli.output import current_store, echo_json, nothing_found
from deja.errors import DejaError
from deja.evidence.transcript import timestamp
from deja.recall.browse import results
from deja.recall.browse.listing import NO_HISTORY
from deja.store import history


@click.command("browse")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@project_option
@agent_option
@since_option
@click.option("--json", "as_json", is_flag=True, help="Print the first rows and their previews as JSON instead.")
@click.pass_context
def command(
    ctx: click.Context, words: tuple[str, ...], project: str | None, agent: str | None, since: str | None, as_json: bool
) -> None:
    """Search and read conversations on a full screen.

    `deja` alone does the same in a terminal. Type to search; the keys to filter, resume, copy, hand over and forget
    are on the screen.
    """
    if not (as_json or has_terminal()):
        raise DejaError("the browser needs a terminal; `deja list` and `deja recall` print the same")
    scope, query = chosen(current_store(), project, agent, since), " ".join(words)
    if as_json:
        rows = results.found(scope, query, 20).rows
        fields = ("id", "turn", "project", "agent", "title")
        described = [
            {name: getattr(row, name) for name in fields}
            | {"time": timestamp(row.time), "preview": vars(results.preview(scope, row))}
            for row in rows
        ]
        echo_json({"rows": described})
        if not rows:
            raise nothing_found("nothing found")
        return
    if not history.count(scope):
        raise nothing_found(NO_HISTORY)
    scope.store.close()
    from deja.cli.browser.app import Browser
    from deja.cli.browser.session import Wanted

    browser = Browser(scope.store.home, Wanted(query, project, agent, since))
    while asked := browser.run():
        browser.session.status = _invoke(ctx.find_root(), asked)


def _invoke(root: click.Context, words: list[str]) -> str:
    """Run another of deja's commands as if it were typed. Returns what to say, if it returns."""
    assert isinstance(root.command, click.Group)
    name, other, arguments = root.command.resolve_command(root, words)
    assert other
    try:
        with other.make_context(name, arguments, root) as context:
            other.invoke(context)
    except (DejaError, OSError) as error:
        return str(error)
    except click.exceptions.Exit:
        return "nothing matches any more"
    return f"Done: deja {' '.join(words)}"
