"""The manual stays true. `python -m tests.test_docs` rewrites docs/commands.md from --help."""

import re
import shlex

import click
import pytest

from deja import config
from deja.cli.group import cli
from deja.mcp.schemas import TOOLS
from deja.sources import all_sources
from tests import man_page
from tests.machine import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.glob("*.md"))]
GUIDES = [*PAGES, REPOSITORY / "CONTRIBUTING.md", REPOSITORY / "SECURITY.md", REPOSITORY / "hooks/skill/SKILL.md"]
each_guide = pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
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


def test_the_documented_variables_are_those_that_deja_reads():
    sources = [*REPOSITORY.glob("deja/**/*.py"), *REPOSITORY.glob("hooks/*.*"), REPOSITORY / "install.sh"]

    def variables(*paths):
        return {name for path in paths for name in re.findall(r"\bDEJA_[A-Z_]+", path.read_text())}

    assert variables(DOCS / "configuration.md") == variables(*sources) == variables(*GUIDES)


def test_every_mcp_tool_is_documented_with_its_arguments():
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|", (DOCS / "mcp.md").read_text(), re.M)
    documented = {tool: set(re.findall(r"`(\w+)`", arguments)) for tool, arguments in rows}
    assert documented == {tool: set(arguments) for tool, (_, _, arguments) in TOOLS.items()}


def test_every_agent_is_documented():
    page = (DOCS / "agents.md").read_text()
    assert [name for name in all_sources() if f"(`{name}`)" not in page] == []


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_guide
def test_links_lead_somewhere(page):
    def leads(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in re.findall(r"\]\((?!https?:)([^)\s]+)", prose(page)) if not leads(link)] == []


@each_guide
def test_source_paths_exist(page):
    paths = re.findall(r"`((?:deja|tests|docs|\.ci)/[a-z0-9_./-]*)`", prose(page))
    assert [path for path in paths if not (REPOSITORY / path).exists()] == []


def examples(page):
    """The words after `deja`, in each shell block and code span."""
    blocks = [body for language, body in FENCED.findall(page.read_text()) if language == "sh"]
    for code in [*blocks, *(span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose(page)))]:
        for call in re.findall(r"(?:^|\| |=\S+ |ssh \w+ )deja ([^|\n]+)", re.sub(r" #.*", "", code), re.M):
            if not code.startswith(('"', "eval", "_DEJA")):
                yield shlex.split(call)


def unknown_words(words):
    command, context = cli, click.Context(cli)
    for word in words:
        if re.match(r"--?[a-z]", word):
            options = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
            if word.partition("=")[0] not in {*options, "--help", "-h"}:
                yield word
        elif isinstance(command, click.Group) and word.islower():
            command = command.get_command(context, word)
            if command is None:
                yield word
                return


@each_guide
def test_examples_use_commands_and_flags_that_exist(page):
    assert [(words, word) for words in examples(page) for word in unknown_words(words)] == []


def test_a_wrong_example_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Run `deja notes lst`.\n\n```sh\nmake | deja fix --jsn  # x\ndeja projects --json\n```\n")
    assert [word for words in examples(page) for word in unknown_words(words)] == ["--jsn", "lst"]


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(reference())
    man_page.PAGE.write_text(man_page.page())
