from __future__ import annotations

import os

import click

from deja.cli.filters import chosen, complete_id
from deja.cli.output import current_store, echo_json, json_option, warn
from deja.errors import DejaError
from deja.evidence.transcript import about
from deja.recall.browse.listing import find


@click.command("share")
@click.argument("reference", metavar="ID[:TURNS]", shell_complete=complete_id)
@click.option("--output", "-o", type=click.Path(dir_okay=False), help="Write this file.  [default: print it]")
@click.option("--html", is_flag=True, help="One HTML page, as for an --output that ends in .html.")
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@json_option
def command(reference: str, output: str | None, html: bool, force: bool, as_json: bool) -> None:
    """Write a conversation as Markdown or HTML, for other people.

    Secrets are masked, home folders become ~, and turns that you rewound are left out. Masking is a best effort, so
    read it before you send it. ID is as for `deja show`.

    \b
      deja share a41f09c2:3-5 | gh gist create -f outage.md -
      deja share last -o outage.html
    """
    from deja.evidence.sharing import Shared  # its parser is slow to load, and `deja --help` loads every command

    scope = chosen(current_store())
    conversation, turns = find(scope, reference)
    shared = Shared(scope, conversation, turns)
    html = html or (output or "").lower().endswith((".html", ".htm"))
    text = shared.html() if html else shared.markdown()
    path = os.path.abspath(output) if output and output != "-" else None
    if path:
        try:
            with open(path, "w" if force else "x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            raise DejaError(f"{output} exists; give another name, or --force") from None
    if as_json:
        written = {"title": shared.title, "format": "html" if html else "markdown", "path": path, "text": text}
        echo_json(about(scope, conversation) | written)
    elif path:
        warn(f"wrote {output}; read it before you send it")
    else:
        click.echo(text, nl=False)
