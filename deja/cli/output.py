"""What the commands share: options, opening the store, and printing."""

from __future__ import annotations

import os
from typing import Any

import click
import orjson

from deja.config import default_home
from deja.preload import Bundle
from deja.store.reader import Store
from deja.text.safe import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class FreeText(click.Command):
    """A command whose arguments are text, which may start with dashes. A near miss of an option is still an error."""

    ignore_unknown_options = True

    def get_help_option_names(self, ctx: click.Context) -> list[str]:
        return ["--help"]  # click would find -h inside any word that starts with a dash

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = [name for parameter in self.get_params(ctx) for name in parameter.opts if name.startswith("--")]
        for word in args[: args.index("--")] if "--" in args else args:
            if word.startswith("--") and (given := word.partition("=")[0]) not in names:
                from difflib import get_close_matches

                if close := get_close_matches(given, names, 1, cutoff=0.85):
                    raise click.UsageError(
                        f"no option {given}. Did you mean {close[0]}? Put -- before it to mean text", ctx
                    )
        return super().parse_args(ctx, ["--help"] if args == ["-h"] else args)


def current_store(events: bool = False) -> Store:
    """The store after at most a second of catching up; with `events`, on the hook's spooled events too."""
    with Bundle():
        from deja.ingest.fresh import fresh_store

    store, warning = fresh_store(default_home(), events)
    if warning:
        warn(warning)
    return click.get_current_context().with_resource(store)


def styled(text: str, **style: Any) -> str:
    """Stored text, safe for a terminal. `click.echo` drops the colour in a pipe."""
    text = printable(text)
    return click.style(text, **style) if style and not os.environ.get("NO_COLOR") else text


def echo_json(value: object) -> None:
    click.echo(orjson.dumps(value, option=orjson.OPT_INDENT_2))


def warn(message: str) -> None:
    click.echo(f"deja: {printable(message)}", err=True)


def nothing_found(message: str) -> click.exceptions.Exit:
    """Raise this to say so on stderr and exit 1."""
    warn(message)
    return click.exceptions.Exit(1)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
