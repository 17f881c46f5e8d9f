from __future__ import annotations

import click

from deja.mcp.stdio import serve


@click.command("mcp")
def command() -> None:
    """Serve deja's tools to an agent over MCP (stdio).

    `deja install` registers this command. The project is that of the directory in which the agent starts it.
    """
    serve()
