from __future__ import annotations

from typing import Any

import click

from deja.cli.output import echo_json, json_option


@click.command("help")
@click.argument("names", metavar="[COMMAND]...", nargs=-1)
@json_option
@click.pass_context
def command(ctx: click.Context, names: tuple[str, ...], as_json: bool) -> None:
    """Explain deja, or one of its commands."""
    context, left = ctx.find_root(), list(names)
    while left and isinstance(context.command, click.Group):
        name, child, left = context.command.resolve_command(context, left)
        assert child  # an unknown one is an error already
        context = click.Context(child, context, name)
    if as_json:
        echo_json(_described(context))
    else:
        click.echo(context.get_help())


def _described(context: click.Context) -> dict[str, Any]:
    shown = context.command
    options = filter(None, (parameter.get_help_record(context) for parameter in shown.params))
    children = {}
    if isinstance(shown, click.Group):
        children = {name: shown.get_command(context, name) for name in shown.list_commands(context)}
    return {
        "usage": " ".join([context.command_path, *shown.collect_usage_pieces(context)]),
        "summary": shown.get_short_help_str(200),
        "options": dict(options),
        "commands": {name: child.get_short_help_str(200) for name, child in children.items() if child},
    }
