"""What a conversation is called: its agent's title for it, or else its own first words that say what it is about.

Titles are worked out when they are read, so that they hold nothing which is out of scope or forgotten.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice

from deja.records import kinds
from deja.store import conversations
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.text.english.requests import without_courtesy
from deja.text.markdown import plain
from deja.text.safe import printable, quoted
from deja.text.terms import subject, terms

LONGEST = 80  # characters
READ = 1200  # characters of a message
PROMPTS = 4
LINE, SENTENCE = 24, 40  # characters: a shorter one is not left to stand alone

_HEADING = re.compile(r"^#{1,2} +(\S.*)", re.MULTILINE)
_ORNAMENT = re.compile(r"^ *(?:```.*|[-=*_]{3}.*|#{3,} .*|</?[\w-]+>) *$|^ *[-*>❯$] |\*\*|`", re.MULTILINE)
_URL = re.compile(r"https?://(\S+)")
_STOP = re.compile(r"((?<![:,\s])\s*\n|(?<=[.?!])(?<!\b\w\.\w\.)(?<![\d.]\.) |(?<=[。？！]))")


def title(scope: Scope, conversation: Conversation) -> str:
    """On one line, and safe to show."""
    if conversation.title or conversation.agent == kinds.NOTES:
        return quoted(conversation.title)
    prompts = islice(conversations.openings(scope, conversation.id, kinds.OPENS_TURN, READ), PROMPTS)
    replies = islice(conversations.openings(scope, conversation.id, (kinds.AGENT,), READ), 1)
    return quoted(_telling(prompts) or _telling(replies))


def gist(message: str) -> str:
    """A message's heading if it opens with one, as a pasted plan does, or else its first sentence or so."""
    text = printable(message[:READ])
    if heading := _HEADING.search("\n".join(text.partition("```")[0].split("\n")[:4])):
        text = heading[1]
    text = _URL.sub(lambda url: "/".join(url[1].rstrip("/").split("/")[-3:]), _ORNAMENT.sub("", text))
    found, pieces = "", [*_STOP.split(text), ""]
    for sentence, stop in zip(pieces[::2], pieces[1::2], strict=True):
        found = without_courtesy(" ".join([found, *sentence.split()]).strip())
        if len(found) >= (LINE if "\n" in stop else SENTENCE):
            break
    return _shortened(found.rstrip(".:, "), LONGEST)


def beginning(message: str) -> str:
    """Two lines' worth of a message, on one line and safe to show."""
    return _shortened(quoted(plain(message[:READ])), 2 * LONGEST)


def names_something(text: str) -> bool:
    """Unlike "hello", "go on" or "review the changes"."""
    return bool(subject(text[:READ])) or len(set(terms(text[:READ]))) > 3


def _telling(messages: Iterable[str]) -> str:
    """The first that names something, after the opening one if that is a request too."""
    opening = ""
    for text in map(gist, messages):
        if names_something(text):
            return _shortened(f"{opening} · {text}" if " " in opening else text, LONGEST)
        opening = opening or text
    return opening


def _shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    cut = text[: longest - 1]
    return (cut.rpartition(" ")[0] if " " in cut[-16:] else cut).rstrip(".:, ") + "…"
