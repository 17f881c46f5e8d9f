"""The manual stays true. `python -m tests.test_docs` rewrites docs/commands.md from --help."""

import re

import click
import pytest

from deja import config
from deja.cli import cli
from tests.machine import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
INTRODUCTION = """\
# Commands

This page is `--help` for every command; `python -m tests.test_docs` rewrites it. Output has no colour in a pipe or
with `NO_COLOR` set. Where a command takes free text, the text may start with dashes; put `--` before text that is, or
nearly is, one of the command's options.
"""


def helps(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=100, help_option_names=["-h", "--help"])
    yield context.command_path, command.get_help(context)
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, child), child, context)


def reference():
    return INTRODUCTION + "".join(f"\n## {path}\n\n```text\n{text}\n```\n" for path, text in helps(cli, "deja"))


def test_the_command_reference_is_the_help():
    assert (DOCS / "commands.md").read_text() == reference(), "run: python -m tests.test_docs"


def test_every_option_is_explained():
    def unexplained(command, context):
        yield from (f"{command.name} {p.name}" for p in command.params if isinstance(p, click.Option) and not p.help)
        for child in command.list_commands(context) if isinstance(command, click.Group) else ():
            yield from unexplained(command.get_command(context, child), context)

    assert list(unexplained(cli, click.Context(cli))) == []


def test_every_setting_is_documented(machine):
    page = (DOCS / "configuration.md").read_text()
    assert [key for key in config.load(machine.home) if f"`{key}" not in page] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(reference())
