"""What opencode's rows say: the parts of version 1, and the whole messages of version 2."""

from __future__ import annotations

from deja.records import kinds
from deja.records.record import Json
from deja.sources.formats.fields import count, integer, mapping, parts, string, text_of
from deja.sources.recorder import QUESTION, USER_SHELL, Recorder

_EDITORS = ("edit", "multiedit", "write", "patch", "apply_patch")
TOOLS = {"bash": kinds.RUN, "shell": kinds.RUN, "read": kinds.READ, "question": QUESTION}
TOOLS |= dict.fromkeys(_EDITORS, kinds.EDIT)
_REFUSED = ("The user rejected permission", "The user has specified a rule", "The user declined", "The user dismissed")
_FEEDBACK = "The user rejected permission to use this specific tool call with the following feedback: "


def part(out: Recorder, id: str, part: Json, message: Json) -> None:
    kind, role = part["type"], message["role"]
    if kind == "text" and not part.get("synthetic") and not part.get("ignored"):  # plugins' text is synthetic
        text = string(part, "text")
        if role == "user":
            out.prompt(id, _unquoted(text))
        elif not message.get("summary"):
            out.reply(id, text)
        elif text:
            out.add(kinds.SUMMARY, id, text)
    elif kind == "tool":
        _call(out, id, string(part, "tool"), part["state"])
    elif kind == "step-finish":
        _usage(out, id, string(message, "modelID"), part)
    elif kind == "compaction":
        out.compaction(id)


def message(out: Recorder, id: str, kind: str, data: Json) -> None:
    """Plugins' text and subagents' reports are `synthetic` or `system` messages, which are not read."""
    if kind == "user":
        out.prompt(id, _unquoted(string(data, "text")))
    elif kind == "assistant":
        for n, each in enumerate(parts(data["content"])):
            if each.get("type") == "text":
                out.reply(f"{id}/{n}", string(each, "text"))
            elif each.get("type") == "tool":
                _call(out, f"{id}/{n}", string(each, "name"), each["state"])
    elif kind == "shell":
        out.call(id, USER_SHELL, {"command": data["command"]})
        out.result(
            id, string(mapping(data.get("output")), "output") or string(data, "output"), integer(data.get("exit"))
        )
    elif kind == "compaction" and data.get("status", "completed") == "completed":
        out.compaction(id, string(data, "summary"))
    _usage(out, id, string(mapping(data.get("model")), "id"), data)


def _usage(out: Recorder, id: str, model: str, holder: Json) -> None:
    tokens = mapping(holder.get("tokens"))
    cache, output = mapping(tokens.get("cache")), count(tokens.get("output")) + count(tokens.get("reasoning"))
    out.usage(id, model, (tokens.get("input"), cache.get("write"), cache.get("read"), output))


def _call(out: Recorder, id: str, name: str, state: Json) -> None:
    status, metadata = state["status"], mapping(state.get("metadata"))
    if status in ("pending", "streaming"):  # its arguments are yet to come
        return
    out.call(id, name, state.get("input"))
    if status == "completed":  # which a command that failed is too
        shown = [
            each
            for each in parts(state.get("content"))
            if each.get("text") != f"Exited with code {metadata.get('exit')}"
        ]
        code = integer(metadata.get("exit")) if "exit" in metadata or TOOLS.get(name) == kinds.RUN else 0
        answers = metadata.get("answers") or () if out.asked(id) else ()
        words = "\n".join(map(text_of, answers))
        out.result(id, string(state, "output") or text_of(shown), code, words=words)
    elif status == "error":
        error = state.get("error")
        kind, text = (
            (error.get("type"), string(error, "message")) if isinstance(error, dict) else ("", string(state, "error"))
        )
        said = text.removeprefix("Error: ")
        if said.startswith(_REFUSED):
            out.refuse(id, len(text), said.partition(_FEEDBACK)[2])
        elif kind == "permission.rejected":  # the message is the user's own, unless nobody was asked
            out.refuse(
                id, len(text), "" if said.startswith(("Permission denied", "This non-interactive run")) else said
            )
        else:
            out.result(id, text, None if kind == "aborted" or said.startswith("Tool execution aborted") else 1)


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes round an argument that has spaces, and escapes those inside it."""
    inner = text.strip()[1:-1]
    is_quoted = text.strip() == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else text
