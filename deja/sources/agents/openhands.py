"""The OpenHands CLI: a folder for each conversation, with its state and one JSON file for each event."""

from __future__ import annotations

import os
from functools import partial

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript
from deja.sources.base import Source
from deja.sources.formats.documents import changed_part, feed_all, load_document
from deja.sources.formats.fields import integer, local_seconds, mapping, string, text_of
from deja.sources.formats.jsonl import MAX_LINE
from deja.sources.formats.locations import side_file
from deja.sources.recorder import CONCLUSION, Recorder

SOURCE = Source(
    "openhands",
    "OpenHands",
    ["$OPENHANDS_CONVERSATIONS_DIR | $OPENHANDS_PERSISTENCE_DIR/conversations | ~/.openhands/conversations"],
    ["base_state.json"],
    depth=1,
    beside=["events"],
    resumes="openhands --resume {}",
    starts="openhands --task {}",
)
TOOLS = {"terminal": kinds.RUN, "file_editor": kinds.EDIT, "finish": CONCLUSION}


def _event(out: Recorder, path: str) -> None:
    """Hooks' text is in a message's `extended_content`, and in events of its own."""
    event = mapping(side_file(path, MAX_LINE))
    kind, id, key = event["kind"], f"{event['id']}", string(event, "tool_call_id")
    out.time = local_seconds(event.get("timestamp"))
    if kind == "MessageEvent" and event["source"] in ("user", "agent"):
        (out.prompt if event["source"] == "user" else out.reply)(id, text_of(event["llm_message"]["content"]))
    elif kind == "ActionEvent":
        given = mapping(event.get("action"))
        out.reply(f"{id}/thought", text_of(event.get("thought")))  # the text beside the call, not its reasoning
        out.call(id, string(event, "tool_name"), {} if given.get("is_input") else given, key)
    elif kind == "ObservationEvent":
        seen = event["observation"]
        code = integer(seen.get("exit_code")) if out.tool(key) == "terminal" else int(bool(seen.get("is_error")))
        out.result(key, text_of(seen.get("content")), None if code == -1 else code)  # it is still running
    elif kind == "UserRejectObservation":
        out.refuse(key)
    elif kind == "AgentErrorEvent":
        out.result(key, string(event, "error"), 1)
    elif kind == "Condensation":
        out.compaction(id, string(event, "summary"))


def read(path: str, cursor: Json) -> Batch:
    state, folder = mapping(load_document(path)), os.path.dirname(path)
    cwd = string(mapping(state.get("workspace")), "working_dir")
    transcript = Transcript(string(state, "id") or os.path.basename(folder), cwd=cwd)
    events = os.path.join(folder, "events")
    names = sorted(name for name in os.listdir(events) if name.endswith(".json")) if os.path.isdir(events) else []
    skipped = feed_all(partial(_event, Recorder(transcript, TOOLS, {})), (os.path.join(events, name) for name in names))
    return changed_part(transcript, path, cursor, skipped)
