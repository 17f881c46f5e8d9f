"""Markdown as it is quoted: on one line, without the marks that cost bytes and say nothing. Fast zone."""

from __future__ import annotations


def plain(text: str) -> str:
    lines = []
    fenced = False
    for line in map(str.strip, text.split("\n")):
        if line.startswith("```"):
            fenced = not fenced
            lines.append("`")
        elif fenced:
            lines.append(line.removesuffix("\\"))
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            lines.append(line.lstrip("# ").replace("**", "").rstrip(":") + ":")
        elif line.strip("|-: "):
            pieces = line.split("`")
            pieces[::2] = [piece.replace("**", "") for piece in pieces[::2]]
            lines.append("`".join(pieces))
    return " ".join(lines).removeprefix("- ")
