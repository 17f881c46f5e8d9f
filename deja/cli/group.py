"""The group of commands. Each is loaded when it is asked for, and holds no logic of its own."""

from __future__ import annotations

import os
import sqlite3
import sys
from typing import Any

import click

from deja import __version__
from deja.errors import DejaError
from deja.preload import Bundle

_MODULES = {
    name.removesuffix(".py").removesuffix("_"): f"deja.cli.commands.{name.removesuffix('.py')}"
    for name in sorted(os.listdir(os.path.join(os.path.dirname(__file__), "commands")))
    if name.endswith(".py") and name[0].isalpha()
}
COMMANDS = list(_MODULES)
ALIASES = {"search": "recall", "ls": "list"}
# Only the order of --help. A command that is not named here is listed after these.
TASKS = {
    "Browse": "browse list recall show",
    "Pick up and hand over": "resume handoff share digest",
    "Look up": "fix how blame restore",
    "Teach and correct": "remember notes lessons reject forget",
    "See what deja did": "why log stats budget view",
    "Keep the archive": "index projects export import sync",
    "Set up": "install uninstall doctor mcp",
}


def has_terminal() -> bool:
    """Whether someone can type, and see a screen that is redrawn."""
    return os.isatty(0) and os.isatty(1) and os.environ.get("TERM") != "dumb"


class Failure(click.ClickException):
    exit_code = 2  # 1 means that nothing was found


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _MODULES.get(ALIASES.get(cmd_name, cmd_name))
        with Bundle() as bundle:
            return bundle.module(module).command if module else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        left = {name: command for name in COMMANDS if (command := self.get_command(ctx, name))}
        for task, names in (*TASKS.items(), ("More", " ".join(COMMANDS))):
            taken = [(name, left.pop(name)) for name in names.split() if name in left]
            rows = [(name.ljust(width), each.get_short_help_str(formatter.width - 6 - width)) for name, each in taken]
            if rows:
                with formatter.section(task):
                    formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args and not ctx.resilient_parsing
        return super().parse_args(ctx, ["browse"] if bare and has_terminal() else args)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in (*COMMANDS, *ALIASES) and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0], [*COMMANDS, *ALIASES], 1):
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


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="deja")
def cli() -> None:
    """Memory for coding agents, from the transcripts already on disk.

    Alone in a terminal, `deja` opens the browser. `deja search` is `deja recall`.

    Exit status: 0 done, 1 nothing found, 2 an error.
    """
