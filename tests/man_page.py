"""Write the man page, hooks/deja.1, from the commands: `python -m tests.man_page`."""

import inspect
import re

import click

from deja import __version__
from deja.cli.group import cli
from deja.setup.program import SIGNATURE
from tests.machine import REPOSITORY

PAGE = REPOSITORY / "hooks/deja.1"
FILES = {
    "~/.local/share/deja": "The store, its backups, the notes and the log. DEJA_DATA_DIR names another folder.",
    "~/.config/deja/config.toml": "The settings. DEJA_CONFIG names another file.",
    "~/.local/lib/deja": "The launcher that agents run, and the record of what was wired.",
}


def escaped(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace('"', r"\(dq")
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text)
    text = re.sub(r"[^\x00-\x7f]", lambda letter: rf"\[u{ord(letter[0]):04X}]", text)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def paragraphs(text):
    for paragraph in inspect.cleandoc(text or "").split("\n\n"):
        if paragraph.startswith("\b"):  # click's mark for lines that are to stay as they are
            yield from (".PP", ".nf", escaped(paragraph.partition("\n")[2]), ".fi")
        elif paragraph:
            yield from (".PP", escaped(" ".join(paragraph.split())))


def table(rows):
    for term, meaning in rows:
        yield from (".TP", rf"\fB{escaped(term)}\fR", escaped(meaning))


def options(command, context):
    return table(filter(None, (p.get_help_record(context) for p in command.params if isinstance(p, click.Option))))


def commands(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        if not command.hidden:
            yield f'.SS "{escaped(" ".join([context.command_path, *command.collect_usage_pieces(context)]))}"'
            yield from list(paragraphs(command.help))[1:]
            yield from options(command, context)
            yield from paragraphs(command.epilog)
            yield from commands(command, context) if isinstance(command, click.Group) else ()


def page():
    context = click.Context(cli, info_name="deja", **cli.context_settings)
    summary, _, rest = inspect.cleandoc(cli.help).partition("\n\n")
    lines = [
        f'.\\" {SIGNATURE}, which overwrites any change.',
        f'.TH DEJA 1 "" "deja {__version__}"',
        *(".ad l", ".nh"),
        *(".SH NAME", rf"deja \- {escaped(summary[0].lower() + summary[1:].rstrip('.'))}"),
        *(".SH SYNOPSIS", rf"\fBdeja\fR {escaped(' '.join(cli.collect_usage_pieces(context)))}"),
        *(".SH DESCRIPTION", escaped(summary), *paragraphs(rest), *options(cli, context)),
        *(".SH COMMANDS", *commands(cli, context)),
        *(".SH FILES", "On macOS the first two are in ~/Library/Application Support/deja.", *table(FILES.items())),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
