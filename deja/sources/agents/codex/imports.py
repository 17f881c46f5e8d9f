"""Conversations that Codex imported from Claude Code, in which tool calls and their output are text in messages."""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.sources import all_sources
from deja.sources.formats.fields import mapping, parts, string
from deja.sources.formats.locations import side_file
from deja.sources.recorder import Recorder
from deja.text.harness import typed_text

OPENING = "[external_agent_tool_"
_CALL, _CALL_END = f"{OPENING}call: ", "[/external_agent_tool_call]"
_RESULT, _RESULT_END = f"{OPENING}result", "[/external_agent_tool_result]"
_MARKER = "<EXTERNAL SESSION IMPORTED>"
_KEY = "imported"  # the calls have no ids, and their results come in order
_FILE_TOOLS = {"Read": kinds.READ, **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), kinds.EDIT)}
_REFUSED = ("The user doesn't want", "Permission to use")
_MAX_LEDGER = 64 << 20


def has_original(home: str, session: str) -> bool:
    """Whether the transcript that a session was imported from is where deja reads Claude Code's history."""
    ledger = mapping(side_file(os.path.join(home, "external_agent_session_imports.json"), _MAX_LEDGER))
    sources = [
        string(row, "source_path") for row in parts(ledger.get("records")) if row.get("imported_thread_id") == session
    ]
    places = [re.split(r"[\\/]", source)[-2:] for source in sources]
    return any(
        os.path.isfile(os.path.join(root, *place))
        for root in all_sources()["claude"].roots(os.environ, ())
        for place in places
    )


def record(out: Recorder, speaker: str, id: str, text: str) -> None:
    """Output may itself hold the closing mark, so nothing before the last one is speech."""
    before, opening, rest = text.partition(_RESULT)
    results, closing, after = rest.rpartition(_RESULT_END)
    said, *calls = (before + (after if closing else "")).split(_CALL)
    said += "".join(call.partition(_CALL_END)[2] for call in calls)
    said = said.replace(_MARKER, "").strip()
    if said and speaker == kinds.AGENT:
        out.reply(id, said)
    elif typed_text(said):
        out.prompt(id, said)
    else:
        out.notice(id)
    for n, call in enumerate(calls):
        name, _, body = call.partition(_CALL_END)[0].partition("]\n")
        _call(out, f"{id}/{n}", name, f"\n{body}".rstrip())
    for result in (opening + (results if closing else rest)).split(_RESULT)[1:]:
        label, _, output = result.partition(_RESULT_END)[0].partition("\n")
        code = re.match(r"Exit code (\d{1,3})\n", output)
        if "error" not in label:
            out.result(_KEY, output, 0)
        elif output.startswith(_REFUSED):
            out.refuse(_KEY, len(output), output.partition("the user said:\n")[2])
        else:
            out.result(_KEY, output[code.end() :] if code else output, int(code[1]) if code else 1)


def _call(out: Recorder, id: str, name: str, body: str) -> None:
    head, _, command = body.partition("\ncommand: ")
    if command and name in ("Bash", "PowerShell"):
        out.add(kinds.RUN, id, command, tool=name, target=head.partition("\ndescription: ")[2])
    else:
        path = out.absolute(head.partition("\nfile: ")[2])
        out.add(_FILE_TOOLS.get(name, kinds.TOOL) if path else kinds.TOOL, id, tool=name[:100], target=path)
    out.expect(_KEY, [id], name[:100])
