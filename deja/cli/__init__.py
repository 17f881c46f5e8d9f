"""The `deja` command. It starts here, before the command line parser is loaded."""

import gc
import os
import sys

from deja.preload import Bundle


def main() -> None:
    gc.set_threshold(100_000)  # imports, parsing and ranking make many containers and few cycles
    if sys.argv[1:] == ["mcp"]:  # a client waits for the handshake, and there is nothing to parse
        with Bundle():
            from deja.mcp.stdio import serve
        return serve()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream and hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Bytes that are not UTF-8 arrive as lone surrogates, which SQLite refuses.
    arguments = [os.fsencode(argument).decode(errors="replace") for argument in sys.argv[1:]]
    with Bundle():
        from deja.cli.group import cli
    try:
        cli(arguments, prog_name="deja")
    except SystemExit as end:
        _leave(end.code)


def _leave(status: str | int | None) -> None:
    """Taking the interpreter apart would be a twentieth of a search. Commands close what they open."""
    if type(status) is not int or "multiprocessing" in sys.modules:  # which has to tidy up
        sys.exit(status)
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except (OSError, ValueError):  # the usual exit reports it
        sys.exit(status)
    os._exit(status)
