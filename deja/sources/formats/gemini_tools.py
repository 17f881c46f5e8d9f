"""What Gemini CLI and its fork Qwen Code have in common: tools, and the text of their results."""

from __future__ import annotations

import re

from deja.records import kinds
from deja.records.record import Json
from deja.sources.formats.fields import mapping, string, text_of
from deja.sources.recorder import PLAN, QUESTION, Recorder

SHELL = "run_shell_command"
TOOLS = {SHELL: kinds.RUN, "read_file": kinds.READ, **dict.fromkeys(("replace", "edit", "write_file"), kinds.EDIT)}
TOOLS |= {"ask_user": QUESTION, "ask_user_question": QUESTION, "exit_plan_mode": PLAN}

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
_REFUSED = (
    r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)|Qwen Code requires permission|Tool \S+ is denied"
    r"|Tool execution (?:for \S+ )?(?:denied by policy|blocked)|Tool blocked by plan mode"
)
_PLAN_REFUSED = ("Plan rejected", "Plan execution was not approved", "User cancelled the plan")
_ANSWERED = "User has provided the following answers:"


def finish(out: Recorder, key: str, name: str, status: str, response: Json) -> None:
    """End a call with its `functionResponse`. A command that failed still has the status `success`."""
    raw = string(response, "output", "error") or text_of(response.get("content"))
    output = re.split(_HOOK_CONTEXT, raw, maxsplit=1)[0] if "context>" in raw else raw
    outcome = {"success": 0, "error": 1}.get(status)
    if name == "exit_plan_mode" and output.startswith(_PLAN_REFUSED):
        out.refuse(key, len(raw), output.partition("Feedback: ")[2].partition("\n\nThe plan is stored at")[0])
    elif (outcome != 0 and re.match(_REFUSED, output)) or (status == "cancelled" and name != SHELL):
        out.refuse(key, len(raw))  # only a command can be stopped half way
    else:
        if name == SHELL and outcome is not None:
            output, outcome = _shell_result(output, outcome)
        out.result(
            key, output if outcome is not None else "", outcome, len(raw), _answers(output) if out.asked(key) else ""
        )


def _answers(output: str) -> str:
    if output.startswith(_ANSWERED):
        return re.sub(r"(?m)^\*\*(.{1,200}?)\*\*:", r"\1:", output.removeprefix(_ANSWERED))
    return text_of(list(mapping(mapping(output).get("answers")).values()))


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
