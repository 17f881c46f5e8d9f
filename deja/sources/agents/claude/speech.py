"""What the user said, in a message or through a tool, apart from the words that Claude Code puts around it."""

from __future__ import annotations

import re

from deja.records.record import Json
from deja.text.harness import typed_text, wrapped

_REASON = re.compile(r"[^\n]{0,300}?[Tt]he user said:\s")
_AFTER_REASON = "\n\nNote: The user's next message may contain"
_CLARIFY = "The user wants to clarify these questions"  # the client's words, in the place of the user's
_PARTLY_ANSWERED = re.compile(r'^ *- "(.*)"\s+Answer: (.*)', re.MULTILINE)
_CHANNEL = re.compile(r"<channel\b[^<>]*>")
ANSWERS = ("User has answered your questions:", "Your questions have been answered:", "The user answered:")
_AFTER_PLAN = "\nIf you need specific details from before exiting plan mode"  # the client's postscript to a plan
_ON_PLAN = "\nUser feedback on this plan:"
# Commands of the client itself, whose arguments are not addressed to the agent.
_BUILT_IN = frozenset("/add-dir /clear /compact /config /copy /effort /exit /login /model /rename /resume".split())


def answers_in(structured: Json, output: str) -> list[tuple[str, str]]:
    """Each question with the user's answer and notes. A subagent's file has only the text that the model read."""
    if not structured and output.startswith(ANSWERS):
        return re.findall(r'"([^"]*)"="([^"]*)"', output)
    if structured.get("afkTimeoutMs"):  # the client went on by itself
        return []
    chosen, annotations = structured.get("answers") or {}, structured.get("annotations") or {}
    found = []
    for asked in chosen | annotations:
        answer = chosen.get(asked) or ""
        answer = ", ".join(answer) if isinstance(answer, list) else str(answer)
        said = (answer.strip().removesuffix("(notes only)"), (annotations.get(asked, {}).get("notes") or "").strip())
        if any(said):
            found.append((asked, "\n".join(filter(None, dict.fromkeys(said)))))
    return [*found, ("", response)] if (response := structured.get("response")) else found


def reasons_in(output: str) -> list[tuple[str, str]]:
    """What the user typed on refusing a call, in the shape of `answers_in`."""
    if not (lead := _REASON.match(output)):
        return []
    reason = typed_text(output[lead.end() :].partition(_AFTER_REASON)[0])
    if reason.startswith(_CLARIFY):
        return _PARTLY_ANSWERED.findall(reason)
    return [("", reason)] if reason else []


def speech_in(text: str, origin: str = "") -> str:
    """What a person typed in a user-role message, if anything."""
    if (origin == "channel" or text.startswith("<channel source=")) and _CHANNEL.search(text):
        return "\n".join(part.partition("</channel>")[0].strip() for part in _CHANNEL.split(text)[1:]).strip()
    if text.startswith(("<command-name>", "<command-message>")) and (command := wrapped(text, "command-name")):
        arguments = wrapped(text, "command-args").strip()
        return f"{command} {arguments}" if arguments and command not in _BUILT_IN else ""
    if text.startswith(("[Request interrupted by user", "Caveat: The messages below were generated")):
        return ""
    plan, _, postscript = text.partition(_AFTER_PLAN)
    return typed_text(plan + "".join(postscript.partition(_ON_PLAN)[1:]))
