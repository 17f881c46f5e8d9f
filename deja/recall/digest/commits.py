"""The message in a `git commit` command: the one place where a decision is always written down with its reason."""

from __future__ import annotations

_TRAILERS = ("co-authored-by:", "signed-off-by:", "generated with", "🤖")


def message(command: str) -> tuple[str, str]:
    """The subject and the first paragraph of the body; nothing if the command states no message."""
    before, found, rest = command.partition("git commit")
    quoted_elsewhere = "<<" in before or before.count('"') % 2 or before.count("'") % 2
    if not found or quoted_elsewhere:
        return "", ""
    line, _, below = rest.partition("\n")
    if "<<" in line:
        marker = "".join(line.partition("<<")[2].lstrip("- ").split()[:1]).strip("'\"")
        text = f"{below}\n".partition(f"\n{marker}\n")[0]
    else:
        text = "\n\n".join(_messages(rest))
    subject, _, body = text.strip().partition("\n")
    paragraph = body.strip().partition("\n\n")[0]
    return subject, "" if paragraph.lower().startswith(_TRAILERS) else paragraph


def first_sentence(paragraph: str) -> str:
    """Nothing if the paragraph is a list, or was cut before a sentence ended."""
    words = [] if paragraph.startswith(("-", "*", "1.")) else paragraph.split()
    for count, word in enumerate(words, 1):
        sentence = " ".join(words[:count])
        closed = sentence.count("(") <= sentence.count(")") and not sentence.count("`") % 2
        if word.endswith(".") and closed and word not in ("e.g.", "i.e.", "vs.", "etc."):
            return sentence
    return ""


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
