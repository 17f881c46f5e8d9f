"""What Gemini CLI and its fork Qwen Code have in common: tools, and the text of their results."""

from __future__ import annotations

import re

from deja import kinds
from deja.sources.recorder import Recorder
from deja.sources.records import Json
from deja.sources.values import mapping, string, text_of

SHELL = "run_shell_command"
TOOLS = {SHELL: kinds.RUN, "read_file": kinds.READ, **dict.fromkeys(("replace", "edit", "write_file"), kinds.EDIT)}

_HOOK_CONTEXT = r"\n*<(hook_context|qwen:[\w-]+-context)>"
_TRAILER = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ", "Error: (none)", "Stderr: (empty)")
_UNFINISHED = (
    "Command was cancelled",
    "Command was automatically cancelled",
    "Command timed out",
    "Command moved to background",
    "Command is running in background",
    "Background ",
)


def finish(out: Recorder, key: str, name: str, status: str, response: Json) -> None:
    """End a call with its `functionResponse`. A command that failed still has the status `success`."""
    raw = string(response, "output", "error") or text_of(response.get("content"))
    output = re.split(_HOOK_CONTEXT, raw, maxsplit=1)[0] if "context>" in raw else raw
    outcome = {"success": 0, "error": 1}.get(status)
    if name == SHELL and outcome is not None:
        output, outcome = _shell_result(output, outcome)
    out.result(key, output if outcome is not None else "", outcome, len(raw))


def response_of(part: Json) -> Json:
    return mapping(mapping(part.get("functionResponse")).get("response"))


def _shell_result(text: str, outcome: int) -> tuple[str, int | None]:
    """A command's own output and its exit code, out of the labelled lines that surround it."""
    text = text.strip().removeprefix("<untrusted_context>").removesuffix("</untrusted_context>").strip()
    if text.startswith(_UNFINISHED):
        return "", None
    if (last := text.rfind("\nProcess Group PGID: ")) >= 0:  # what follows was appended by hooks
        text = text[: last + 1] + text[last + 1 :].partition("\n")[0]
    trailer: dict[str, str] = {}
    while True:
        rest, _, line = text.rpartition("\n")
        label, _, value = line.partition(": ")
        if not line.startswith(_TRAILER) or label in trailer:
            break
        text, trailer[label] = rest, value
    if text.startswith("Command: ") and (label_at := re.search(r"\nDirectory: .*\n", text)):
        text = text[label_at.end() :]
    text = text.removeprefix("Output: ").removeprefix("Stdout: ")
    code = trailer.get("Exit Code", str(outcome))
    was_killed = trailer.get("Signal", "0") not in ("0", "(none)")
    return text, int(code) if code.isdecimal() and not was_killed else None
