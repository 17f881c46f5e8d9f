"""The `deja` command. Subcommands load lazily and hold no logic of their own."""

from __future__ import annotations

import os
import sqlite3
import sys
from importlib import import_module
from typing import Any

import click

from deja import __version__
from deja.errors import DejaError

# Each is the `command` of the module that has its name, in the order that --help lists them.
COMMANDS = """
    recall show why fix how blame digest remember notes
    install uninstall doctor index projects forget export import
    stats log budget view bench mcp
""".split()


class Failure(click.ClickException):
    exit_code = 2  # 1 means that nothing was found


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(_module(cmd_name)).command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
            return None
        except sqlite3.Error as error:
            from deja.store.reader import explain

            raise Failure(str(explain(error))) from error
        except (DejaError, OSError) as error:
            raise Failure(str(error)) from error


def _module(command: str) -> str:
    return "deja.cli.import_" if command == "import" else f"deja.cli.{command}"


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="deja")
def cli() -> None:
    """Memory for coding agents, from the transcripts already on disk.

    Exit status: 0 done, 1 nothing found, 2 an error.
    """


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream and hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Bytes that are not UTF-8 arrive as lone surrogates, which SQLite refuses.
    cli([os.fsencode(argument).decode(errors="replace") for argument in sys.argv[1:]], prog_name="deja")
