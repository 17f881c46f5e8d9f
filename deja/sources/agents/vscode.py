"""Copilot Chat in VS Code: for each chat, a log of changes to one document; before 1.109, the document itself.

A request's `response` is what the panel shows, with commands' exit codes and the user's decisions. Its
`result.metadata` is what the model said, with the arguments of its calls. Hooks' text is only in the rendered prompt.
"""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.base import Source
from deja.sources.formats import jsonl
from deja.sources.formats.documents import MAX_DOCUMENT, changed_part, feed_all, load_document
from deja.sources.formats.fields import integer, mapping, parts, string
from deja.sources.formats.locations import local_path, side_file
from deja.sources.recorder import Recorder

SOURCE = Source(
    "vscode",
    "Copilot Chat",
    [
        f"{top}/{folder}"
        for top in ("{settings}/Code/User", "{settings}/Code - Insiders/User")
        for folder in ("workspaceStorage", "globalStorage/emptyWindowChatSessions")
    ],
    ["*hatSessions/*.jsonl", "*hatSessions/*.json"],
    depth=2,
    folders=["workspaceStorage/*", "chatSessions"],
)
_EDITORS = ("replace_string_in_file", "create_file", "insert_edit_into_file", "apply_patch")
TOOLS = {"run_in_terminal": kinds.RUN, "read_file": kinds.READ, **dict.fromkeys(_EDITORS, kinds.EDIT)}
_INITIAL, _SET, _PUSH, _DELETE = range(4)
_DENIED, _SKIPPED = 0, 5


def _apply(holder: Json, change: Json) -> None:
    if change["kind"] == _INITIAL:
        holder["chat"] = change["v"]
        return
    way = ["chat", *change["k"]]
    target: Any = holder
    for key in way[:-1]:
        target = target[key]
    if change["kind"] == _PUSH:
        target[way[-1]] = (target.get(way[-1]) or [])[: change.get("i")] + (change.get("v") or [])
    elif change["kind"] in (_SET, _DELETE):
        target[way[-1]] = change.get("v")


def _request(out: Recorder, request: Json) -> None:
    id, result = f"{request['requestId']}", mapping(request.get("result"))
    about, shown = mapping(result.get("metadata")), parts(request.get("response"))
    out.time = seconds(request.get("timestamp")) or out.time
    if not request.get("confirmation") and not request.get("isSystemInitiated"):  # a button's label, or a notice
        out.prompt(id, string(request["message"], "text"))
    calls = {_key(string(part, "toolCallId")): part for part in shown if part.get("kind") == "toolInvocationSerialized"}
    rounds = parts(about.get("toolCallRounds"))
    for n, turn in enumerate(rounds):
        out.reply(f"{id}/{n}", string(turn, "response"))
        for m, call in enumerate(parts(turn.get("toolCalls"))):
            seen = calls.get(_key(string(call, "id")), {})
            _call(out, f"{id}/{n}/{m}", string(call, "name"), mapping(call.get("arguments")), seen)
    if result and not rounds:  # it has ended, and no agent answered it
        for n, seen in enumerate(calls.values()):
            _call(out, f"{id}/shown/{n}", string(seen, "toolId"), {}, seen)
        out.reply(f"{id}/shown", "".join(map(_markdown, shown)))
    if summary := string(mapping(about.get("summary")), "text"):
        out.compaction(id, summary)


def _key(call: str) -> str:
    return call.partition("__vscode-")[0]


def _markdown(part: Json) -> str:
    if reference := mapping(part.get("inlineReference")):
        return string(reference, "name") or os.path.basename(string(reference, "path"))
    return "" if "kind" in part else string(part, "value")


def _call(out: Recorder, id: str, name: str, given: Json, shown: Json) -> None:
    terminal, decision = mapping(shown.get("toolSpecificData")), shown.get("isConfirmed")
    if terminal.get("kind") == "terminal":
        name = "run_in_terminal"
        given |= {"command": string(mapping(terminal.get("commandLine")), "userEdited", "original")}
        given |= {"cwd": string(mapping(terminal.get("cwd")), "fsPath", "path")}
    if name == "multi_replace_string_in_file":
        out.edits(id, name, [(string(e, "filePath"), *_spans(e)) for e in parts(given["replacements"])])
    else:
        out.call(id, name, given | {"content": string(given, "content", "code"), "offset": given.get("startLine")})
    if decision is False or mapping(decision).get("type") in (_DENIED, _SKIPPED):
        out.refuse(id)
    elif name == "run_in_terminal":
        output = string(mapping(terminal.get("terminalCommandOutput")), "text")
        out.result(id, output, integer(mapping(terminal.get("terminalCommandState")).get("exitCode")))
    else:  # only a failure is ever recorded
        out.result(id, "", 1 if mapping(shown.get("resultDetails")).get("isError") else None)


def _spans(edit: Json) -> tuple[str, str]:
    return string(edit, "oldString"), string(edit, "newString")


def read(path: str, cursor: Json) -> Batch:
    name, ending = os.path.splitext(path)
    holder: Json = {}
    if ending == ".json":  # which stays behind when a log takes its place
        holder["chat"], skipped = None if os.path.exists(f"{name}.jsonl") else load_document(path), 0
    elif os.path.getsize(path) > MAX_DOCUMENT:
        raise DejaError(f"this chat is a log of over {MAX_DOCUMENT >> 20} MB, too big to read")
    else:
        skipped = feed_all(partial(_apply, holder), jsonl.entries(path))
    chat = mapping(holder.get("chat"))
    workspace = mapping(side_file(os.path.join(os.path.dirname(os.path.dirname(path)), "workspace.json")))
    folder = string(workspace, "folder") or os.path.dirname(string(workspace, "workspace"))
    transcript = Transcript(os.path.basename(name), title=string(chat, "customTitle"))
    transcript.cwd = local_path(folder) if folder.startswith("file://") else ""
    skipped += feed_all(partial(_request, Recorder(transcript, TOOLS, {})), parts(chat.get("requests")))
    return changed_part(transcript, path, cursor, skipped, restores=True)
