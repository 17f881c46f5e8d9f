"""The message in a `git commit` command: the one place where a decision is always written down with its reason."""

from __future__ import annotations

from deja.records import kinds
from deja.store.reader import Stored
from deja.text.english.decisions import REASONS
from deja.text.phrases import holds_any
from deja.text.terms import subject

_TRAILERS = ("co-authored-by:", "signed-off-by:", "generated with", "🤖")


def message(command: str) -> tuple[str, str]:
    """The subject and the first paragraph of the body; nothing if the command states no message."""
    before, found, rest = _without_options(command).partition("git commit")
    quoted_elsewhere = "<<" in before or before.count('"') % 2 or before.count("'") % 2
    if not found or quoted_elsewhere:
        return "", ""
    line, _, below = rest.partition("\n")
    if "<<" in line:
        marker = "".join(line.partition("<<")[2].lstrip("- ").split()[:1]).strip("'\"")
        text = f"{below}\n".partition(f"\n{marker}\n")[0]
    else:
        text = "\n\n".join(_messages(rest))
    title, _, body = text.strip().partition("\n")
    paragraph = body.strip().partition("\n\n")[0]
    return title, "" if paragraph.lower().startswith(_TRAILERS) else paragraph


def made(run: Stored) -> bool:
    """Whether a command that commits did so. Its hooks may print any errors on the way."""
    return run.kind == kinds.RUN and run.outcome == 0 and "fatal:" not in run.detail and "commit" in run.text


def reason(subject_line: str, paragraph: str) -> str:
    """The first sentence of a body that says why, or else the first, unless that only says the subject again."""
    found = _sentences(paragraph)[:3]
    news = [one for one in found[:1] if 2 * len(subject(one) & subject(subject_line)) < len(subject(subject_line))]
    return next((one for one in found if holds_any(f" {one.lower()}", REASONS)), "".join(news))


def option(command: str, *names: str) -> str:
    """The quoted value of an option."""
    for name in names:
        rest = command.partition(f" {name}")[2].lstrip(" =")
        if rest[:1] in ("'", '"'):
            return rest[1:].replace('\\"', "\0").partition(rest[0])[0].replace("\0", '"')
    return ""


def _sentences(paragraph: str) -> list[str]:
    """None if the paragraph is a list, and not one that was cut before it ended."""
    found, sentence = [], ""
    for word in [] if paragraph.startswith(("-", "*", "1.")) else paragraph.split()[:150]:
        sentence = f"{sentence} {word}".lstrip()
        closed = sentence.count("(") <= sentence.count(")") and not sentence.count("`") % 2
        if word.endswith(".") and closed and word.lstrip("(") not in ("e.g.", "i.e.", "vs.", "etc."):
            found.append(sentence)
            sentence = ""
    return found


def _without_options(command: str) -> str:
    """`git -C FOLDER commit` as `git commit`."""
    for flag in ("git -C ", "git -c "):
        first, *pieces = command.split(flag)
        command = first + "".join(f"git {piece.partition(' ')[2]}" for piece in pieces)
    return command


def _messages(arguments: str) -> list[str]:
    """The quoted values of `-m`, which git joins as paragraphs."""
    found = []
    rest = arguments.replace('\\"', "\0")
    while openings := [i for quote in "\"'" if (i := rest.find(quote)) >= 0]:
        flags, quote = rest[: min(openings)], rest[min(openings)]
        if "&&" in flags or ";" in flags or "\n" in flags:
            break
        value, _, rest = rest[min(openings) + 1 :].partition(quote)
        flag = "".join(flags.split()[-1:]).rstrip("=")
        if flag == "--message" or (flag.endswith("m") and flag.startswith("-") and not flag.startswith("--")):
            found.append(value.replace("\0", '"'))
    return found
