"""A conversation as Markdown or as one HTML file, for people who do not have it.

What was said can neither leave its quotation, nor load or run anything in a reader's browser.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt

from deja.evidence import titles, transcript
from deja.evidence.render import REJECTED
from deja.records import kinds
from deja.redact import redact
from deja.store.reader import Conversation, Stored
from deja.store.scope import Scope
from deja.text.english.periods import date
from deja.text.safe import printable, quoted

Part = tuple[str, str]  # a class for the page's styles, and Markdown

# Anyone's home, since prompts hold pastes from other machines; and a home as Claude Code spells it in a folder's name.
_HOMES = (
    r"(?:(?:/mnt)?/[a-z](?=/Users)|[A-Za-z]:)?[/\\]+(?:home|Users)[/\\]+\w[\w.@-]*(?<!\.)|/root|-(?:home|Users)-\w+"
)
_MARKUP = re.compile(r"[\\`*\[\]<>#|~&]|(?<![^\W_])_|_(?![^\W_])")
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Shared:
    def __init__(self, scope: Scope, conversation: Conversation, turns: range | None = None) -> None:
        own = re.escape(str(Path.home())) if len(Path.home().parts) > 1 else "(?!)"
        self._homes = re.compile(rf"(?<![\w.~-])(?:{own}|{_HOMES})(?!\w)")
        self.title = self._public(titles.title(scope, conversation)) or conversation.short
        project = "" if conversation.hidden else scope.store.project(conversation.project).name
        facts = [conversation.agent, project, conversation.branch, date(conversation.started)]
        facts += [f"turns {turns[0]} to {turns[-1]}" if len(turns) > 1 else f"turn {turns[0]}"] if turns else []
        about = self._public(" · ".join(map(quoted, filter(None, facts))))
        self._parts: list[Part] = [("about", f"# {_literal(self.title)}\n\n{_literal(about)}")]
        for number, records in transcript.turns(scope, conversation, turns).items():
            if standing := [record for record in records if record.void != kinds.UNDONE]:
                mark = f", {REJECTED}" * (number in conversation.rejected)
                self._parts += [("turn", f"## Turn {number}{mark}"), *self._turn(standing)]

    def markdown(self) -> str:
        return "\n\n".join(text for _, text in self._parts) + "\n"

    def html(self) -> str:
        renderer = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
        body = "".join(f'<section class="{kind}">\n{renderer.render(text)}</section>\n' for kind, text in self._parts)
        page = Template(Path(__file__).with_name("shared.html").read_text("utf-8"))
        return page.substitute(title=html.escape(self.title), body=body)

    def _turn(self, records: list[Stored]) -> Iterator[Part]:
        for spoken, group in groupby(records, lambda record: record.kind in kinds.SPEECH):
            if spoken:
                yield from map(self._speech, group)
            else:
                steps = (f"{label}: {text}".replace("\n", "\n  ") for label, text in map(transcript.described, group))
                yield "steps", _fenced(self._public("\n".join(steps)))

    def _speech(self, record: Stored) -> Part:
        label, text = transcript.described(record)
        text, typed = self._public(text), record.kind == kinds.USER
        if typed and "```" not in text:  # people type no Markdown, and mean their line breaks
            text = "  \n".join(map(_literal, text.split("\n")))
        elif _is_active(text):
            text = _fenced(text)
        quotation = "\n".join(f"> {line}" if line.strip() else ">" for line in text.split("\n"))
        return "user" if typed else "agent", f"**{label.capitalize()}**\n\n{quotation}"

    def _public(self, text: str) -> str:
        return self._homes.sub("~", redact(printable(text)))


def _literal(line: str) -> str:
    """Markdown that reads as a line of text does."""
    line = _MARKUP.sub(r"\\\g<0>", line).replace("\\~/", "~/", 1)
    return f"\\{line}" if re.fullmatch(r"[=-]+ *", line) else line  # or it makes a heading of the line above


def _is_active(markdown: str) -> bool:
    """Whether it holds HTML or an image, which a viewer would swallow, run or fetch."""
    tokens = _PARSER.parse(markdown) if "<" in markdown or "![" in markdown else []
    return any(
        each.type in ("html_block", "html_inline", "image")
        or (each.type == "text" and "![" in each.content)  # another message may define its address
        for token in tokens
        for each in (token, *(token.children or ()))
    )


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
