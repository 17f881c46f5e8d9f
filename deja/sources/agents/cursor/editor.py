"""The conversations in Cursor's `state.vscdb`. Only `cursorDiskKV` is read from it: `ItemTable` holds credentials.

`composerData:ID` lists a conversation's bubbles in order, and `bubbleId:ID:BUBBLE` holds each. A changed value is
written as a new row, so the rows after the last one seen name the conversations to look at.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator

from deja.errors import DejaError
from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.formats import database
from deja.sources.formats.fields import MISSHAPEN, count, integer, mapping, parts, string, text_of
from deja.sources.formats.locations import is_windows_path, local_path, side_file
from deja.sources.recorder import PLAN, QUESTION, Recorder, mcp_name, undoing
from deja.sources.rewinds import RecentPrompts

TOOLS = {
    **dict.fromkeys(("Shell", "run_terminal_cmd", "run_terminal_command_v2"), kinds.RUN),
    **dict.fromkeys(("Read", "ReadFile", "read_file", "read_file_v2"), kinds.READ),
    **dict.fromkeys(("StrReplace", "Write", "ApplyPatch", "MultiEdit"), kinds.EDIT),
    **dict.fromkeys(("search_replace", "write", "apply_patch", "edit_file", "edit_file_v2"), kinds.EDIT),
    **dict.fromkeys(("AskQuestion", "ask_question"), QUESTION),
    **dict.fromkeys(("CreatePlan", "create_plan"), PLAN),
}
OVERLAP = 200  # rows looked at again: a bubble can be written before its conversation lists it
_USER, _ASSISTANT = 1, 2


def call(out: Recorder, id: str, name: str, arguments: object) -> None:
    if name == "CallMcpTool":
        given = mapping(arguments)
        name, arguments = mcp_name(string(given, "server"), string(given, "toolName")), given.get("arguments")
    out.call(id, name.replace("mcp__user-", "mcp__").replace("mcp-user-", "mcp-"), arguments)  # a server's scope


def holds(path: str, session: str) -> bool:
    """Whether the editor's database has a conversation's bubbles."""
    query = "SELECT 1 FROM cursorDiskKV WHERE key > ? AND key < ? LIMIT 1"
    bounds = (f"bubbleId:{session}:", f"bubbleId:{session};")
    try:
        return os.path.isfile(path) and bool(database.snapshot(path, lambda db: db.execute(query, bounds).fetchall()))
    except sqlite3.Error:  # reported against the database itself
        return False


class Conversations:
    def __init__(self, path: str) -> None:
        self.folders: dict[str, str] = {}
        self.workspaces = _workspaces(os.path.join(os.path.dirname(os.path.dirname(path)), "workspaceStorage"))

    def rows(self, db: sqlite3.Connection, cursor: Json) -> Batch:
        """A sweep goes through the changed conversations in order of id, and can stop at any bubble."""
        last = count(db.execute("SELECT max(rowid) FROM cursorDiskKV").fetchone()[0])
        seen = min(cursor.get("seen", 0), last)
        sweep: Json = {"last": last, "session": "", "bubble": 0, **cursor, "seen": seen}
        found, size, skipped = [], 0, 0
        prompts = RecentPrompts(cursor.get("trails", {}))
        sweep["trails"] = prompts.kept
        for session, changed in sorted(_changed(db, seen - OVERLAP).items()):
            if session < sweep["session"]:
                continue
            composer = mapping(_value(db, f"composerData:{session}"))
            headers = parts(composer.get("fullConversationHeadersOnly") or composer.get("conversation"))
            if not headers:
                continue
            is_listed = bool(composer.get("fullConversationHeadersOnly"))
            touched = (n for n, header in enumerate(headers) if string(header, "bubbleId") in changed or not is_listed)
            first = max(next(touched, len(headers)), sweep["bubble"] if session == sweep["session"] else 0)
            out = Recorder(self._transcript(db, session, composer, headers[0]), TOOLS, {})
            out.time = 0 if first else seconds(composer.get("createdAt"))
            # Editing a message, or going on from a checkpoint, takes the later bubbles off the list.
            if gone := prompts.cut(session, {string(header, "bubbleId") for header in headers}.__contains__):
                found.append(undoing(out.transcript, gone))
            found.append(out.transcript)
            for n in range(first, len(headers)):
                if size >= database.BATCH_BYTES:
                    return Batch(found, sweep | {"session": session, "bubble": n}, more=True, skipped=skipped)
                raw = _value(db, f"bubbleId:{session}:{headers[n].get('bubbleId')}")
                size += len(raw) or len(string(headers[n], "text"))
                try:
                    _bubble(out, mapping(raw) or headers[n])  # the first versions kept bubbles in the list itself
                except MISSHAPEN:
                    skipped += 1
                if headers[n].get("type") == _USER and (id := string(headers[n], "bubbleId")):
                    prompts.note(session, id, id)
            if out.transcript.records:
                out.window({}, session, composer.get("contextTokenLimit"))
        return Batch(found, {"seen": sweep["last"], "trails": prompts.kept}, more=last > sweep["last"], skipped=skipped)

    def _transcript(self, db: sqlite3.Connection, session: str, composer: Json, opening: Json) -> Transcript:
        cwd = string(mapping(mapping(composer.get("workspaceIdentifier")).get("uri")), "fsPath", "path")
        if not cwd:
            bubble = mapping(_value(db, f"bubbleId:{session}:{opening.get('bubbleId')}"))
            cwd = local_path(text_of(parts(bubble.get("workspaceUris"))[:1]))
        while not cwd and session not in self.folders and (listed := next(self.workspaces, None)) is not None:
            self.folders |= listed
        return Transcript(
            session,
            parent=string(mapping(composer.get("subagentInfo")), "parentComposerId"),
            cwd=cwd or self.folders.get(session, ""),
            title=string(composer, "name"),
            branch=string(composer, "createdOnBranch"),
        )


def _changed(db: sqlite3.Connection, after: int) -> dict[str, set[str]]:
    """The conversations with rows after a given one, each with those rows' bubbles."""
    changed: dict[str, set[str]] = {}
    for (key,) in db.execute("SELECT key FROM cursorDiskKV WHERE rowid > ?", (after,)):
        kind, _, rest = f"{key}".partition(":")
        if kind in ("composerData", "bubbleId"):
            session, _, bubble = rest.partition(":")
            changed.setdefault(session, set()).add(bubble)
    return changed


def _value(db: sqlite3.Connection, key: str) -> bytes:
    row = db.execute("SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
    return (row and row[0]) or b""


def _workspaces(storage: str) -> Iterator[dict[str, str]]:
    """The folder of each conversation that a workspace lists, for versions that record it nowhere else."""
    query = "SELECT value FROM ItemTable WHERE key = 'composer.composerData'"
    for name in os.listdir(storage) if os.path.isdir(storage) else ():
        folder = local_path(string(mapping(side_file(os.path.join(storage, name, "workspace.json"))), "folder"))
        try:
            rows = database.snapshot(
                os.path.join(storage, name, "state.vscdb"), lambda db: db.execute(query).fetchall()
            )
        except (OSError, sqlite3.Error, DejaError):
            continue
        for (value,) in rows if folder.startswith("/") or is_windows_path(folder) else ():
            yield {string(composer, "composerId"): folder for composer in parts(mapping(value).get("allComposers"))}


def _bubble(out: Recorder, bubble: Json) -> None:
    id = f"{bubble['bubbleId']}"
    out.time = seconds(bubble.get("createdAt")) or out.time
    if bubble["type"] == _USER:
        out.prompt(id, string(bubble, "text"))
    elif bubble["type"] == _ASSISTANT:
        out.reply(id, "" if bubble.get("isThought") else string(bubble, "text"))
        _tool(out, f"{id}/call", mapping(bubble.get("toolFormerData")))
        tokens = mapping(bubble.get("tokenCount"))
        used = (tokens.get("inputTokens"), 0, 0, tokens.get("outputTokens"))
        out.usage(id, string(mapping(bubble.get("modelInfo")), "modelName"), used)


def _tool(out: Recorder, id: str, tool: Json) -> None:
    if name := string(tool, "name"):
        given = mapping(tool.get("params")) | mapping(tool.get("rawArgs"))
        call(out, id, name, given or tool.get("rawArgs"))
        result = mapping(tool.get("result"))
        output = string(result, "output", "contents") if result else string(tool, "result", "error")
        size = len(output or string(tool, "result"))
        decisions = (tool.get("status"), tool.get("userDecision"), mapping(tool.get("additionalData")).get("status"))
        if "rejected" in decisions or result.get("rejected") not in (None, False):
            out.refuse(id, size)
        else:
            out.result(id, output, _outcome(tool, result), size, _answers(given, result) if out.asked(id) else "")


def _answers(asked: Json, result: Json) -> str:
    """The labels of the options that the user chose, and what they typed."""
    labels = {
        (string(question, "id"), string(option, "id")): string(option, "label")
        for question in parts(asked.get("questions"))
        for option in parts(question.get("options"))
    }
    said = []
    for answer in parts(result.get("answers")):
        said += [labels.get((string(answer, "questionId"), id)) for id in answer.get("selectedOptionIds") or ()]
        said.append(string(answer, "freeformText"))
    return text_of(said)


def _outcome(tool: Json, result: Json) -> int | None:
    """A command that failed still has the status `completed`, and a zero exit code may be left out."""
    statuses = (tool.get("status"), mapping(tool.get("additionalData")).get("status"))
    if statuses[0] not in ("completed", "error") or "cancelled" in statuses:
        return None
    if result.get("isRunningInBackground"):
        return None
    return integer(result.get("exitCodeV2", result.get("exitCode"))) or int("error" in statuses)
