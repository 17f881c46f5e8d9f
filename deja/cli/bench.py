from __future__ import annotations

from importlib import import_module

import click


class Benchmarks(click.Group):
    """Loads `compaction` from its own module, when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, "compaction"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != "compaction":
            return super().get_command(ctx, cmd_name)
        compaction: click.Command = import_module("deja.cli.bench_compaction").command
        return compaction


@click.group("bench", cls=Benchmarks)
def command() -> None:
    """Measure deja on generated history.

    Each benchmark runs in a temporary home, and neither reads nor changes your own history.
    """
