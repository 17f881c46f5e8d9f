"""Codex's tool calls: as the model made them, as the client reported them, or inside a script."""

from __future__ import annotations

import re

from deja.records import kinds
from deja.records.record import Json
from deja.sources.formats import patches
from deja.sources.formats.fields import digest, integer, mapping, parts, string, text_of
from deja.sources.recorder import QUESTION, USER_SHELL, Recorder, mcp_name, remember

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
TOOLS = {**dict.fromkeys(_SHELL_TOOLS, kinds.RUN), "apply_patch": kinds.EDIT, "view_image": kinds.READ}
TOOLS |= dict.fromkeys(("request_user_input", "request_user_input_async"), QUESTION)

_MAX_KEPT = 64  # processes left running, polls of them, and scripts' commands
_SHELLS = ("bash", "zsh", "sh", "dash", "fish", "pwsh", "powershell", "cmd")
_NEVER_RAN = ("aborted", "failed to parse function arguments")
_REFUSED = (
    "exec command rejected",
    "patch rejected",
    "rejected by user",
    "user rejected MCP tool call",
    "This action was rejected",
)
_FAILED_TO_START = ("exec_command failed", "execution error", "failed in sandbox")
_RANDOM_ID = re.compile(r"[A-Za-z0-9]{16}|[0-9a-f-]{36}")
_MAX_COUNTED = 4096  # ids such as call_0, which some models use again and again
_STRING = r'"(?:[^"\\]|\\.)*"'
_SCRIPTED_COMMAND = rf'tools\.exec_command\(\s*\{{\s*"?cmd"?\s*:\s*({_STRING})\s*[,}}]'


class Calls:
    """A call's id is the client's own within the lineage, so that a second telling updates the first."""

    def __init__(self, out: Recorder, state: Json) -> None:
        self.out = out
        self.running: Json = state.setdefault("running", {})  # process: [the call that started it, its result's size]
        self.polls: Json = state.setdefault("polls", {})  # a write_stdin call: its process
        self.scripts: Json = state.setdefault("scripts", {})  # a script's call: its commands' ids
        self.scripted: Json = state.setdefault("scripted", {})  # a command's id: the digest of its text
        # The digest of a model's id: how many calls had it, and how many of those have ended.
        self.random: Json = state.setdefault("random", {})
        self.counted: Json = state.setdefault("counted", {})
        self.secret: Json = state.setdefault("secret", {})  # a question's call: which of its answers are secret

    def begin_turn(self) -> None:
        for uses in (*self.random.values(), *self.counted.values()):
            uses[1] = uses[0]

    def _id(self, item: Json, lineage: str) -> str:
        """An id that a model repeats is numbered from its second use on. Outputs come in the order of their calls."""
        kind, given = string(item, "type"), string(item, "call_id", "id")
        table, limit = (self.random, _MAX_KEPT) if _RANDOM_ID.search(given) else (self.counted, _MAX_COUNTED)
        made, ended = table.get(digest(given), (0, 0))
        n = min(ended + 1, made)
        if kind in ("function_call", "custom_tool_call", "local_shell_call"):
            table.pop(digest(given), None)
            remember(table, digest(given), [n := made + 1, ended], limit)
        elif kind.endswith("_output") and made:
            table[digest(given)] = [made, n]
        return f"{lineage}/{given}" + (f"#{n}" if n > 1 else "")

    def response(self, item: Json, lineage: str, turn: str) -> None:
        """A call as the model made it, or its output as the model saw it."""
        kind, id = item.get("type"), self._id(item, lineage)
        if kind in ("function_call_output", "custom_tool_call_output"):
            self._output(id, item["output"])
        elif kind == "custom_tool_call" and item["name"] == "exec":
            self._script(id, string(item, "input"))
        elif kind in ("function_call", "custom_tool_call"):
            name, namespace = string(item, "name"), string(item, "namespace")
            if namespace.startswith("mcp__"):
                name = f"{namespace.rstrip('_')}__{name.lstrip('_')}"
            self._call(id, name, item.get("arguments") or item.get("input"))
        elif kind == "local_shell_call":
            self._call(id, "local_shell", item["action"])
        elif kind == "web_search_call":
            target = string(mapping(item.get("action")), "query", "url")
            self.out.add(kinds.TOOL, f"{turn}/web/{digest(target)}", tool="web_search", target=target, outcome=0)

    def completed(self, report: Json, lineage: str) -> None:
        """An event or item that says how a call ended. For one made by a script or the user, it is the only trace."""
        kind, id = report.get("type"), self._id(report, lineage)
        if kind in ("exec_command_end", "CommandExecution"):
            self._command_ended(id, report)
        elif kind in ("patch_apply_end", "FileChange"):
            if is_only_trace := id not in self.out.waiting:
                self.out.edits(id, "apply_patch", [_change(*change) for change in report["changes"].items()])
            if report.get("status") == "declined":
                self.out.refuse(id)
            elif is_only_trace:
                worked = report.get("success", report.get("status") == "completed")
                self.out.result(id, string(report, "stderr", "stdout"), int(not worked))
        elif kind in ("mcp_tool_call_end", "McpToolCall"):
            call, result = mapping(report.get("invocation")) or report, mapping(report.get("result"))
            answer = mapping(result.get("Ok")) or result
            self.out.call(id, mcp_name(string(call, "server"), string(call, "tool")), call.get("arguments"))
            failed = "Err" in result or answer.get("isError") or report.get("status") == "failed"
            self.out.result(id, text_of(answer.get("content")), int(bool(failed)))

    def _call(self, id: str, name: str, arguments: object) -> None:
        given = mapping(arguments)
        if name in _SHELL_TOOLS:
            command = _plain(given.get("cmd") or given.get("command"))
            if command.startswith(("apply_patch", "applypatch")) and patches.PATCH_START in command:
                name, arguments = "apply_patch", command
            else:
                arguments = given | {"command": command}
        elif name == "write_stdin":
            remember(self.polls, id, str(integer(given.get("session_id"))), _MAX_KEPT)
        elif secret := [string(asked, "id") for asked in parts(given.get("questions")) if asked.get("isSecret")]:
            remember(self.secret, id, secret, _MAX_KEPT)
        self.out.call(id, name, arguments)

    def _script(self, id: str, code: str) -> None:
        """Commands are taken from the code, as a rollout begun by an older client has no other record of them."""
        commands = [string(mapping(f'{{"cmd":{found}}}'), "cmd") for found in re.findall(_SCRIPTED_COMMAND, code)]
        ids = []
        for n, command in enumerate(filter(None, commands[:_MAX_KEPT])):
            ids.append(f"{id}/{n}")
            self.out.call(ids[-1], "exec_command", {"cmd": command})
            remember(self.scripted, ids[-1], digest(command), _MAX_KEPT)
        if not ids and not re.search(r"tools\.(?:exec_command|apply_patch|mcp__)", code):
            self.out.call(id, "exec", None)
        remember(self.scripts, id, ids, _MAX_KEPT)

    def _command_ended(self, id: str, report: Json) -> None:
        if report.get("source") == "unified_exec_interaction":  # a poll; the command gets a report of its own
            return
        id = self.running.get(str(report.get("process_id")), [id])[0] if "#" in id else id  # an earlier use of the id
        command, ids = _plain(report["command"]), self.out.waiting.get(id)
        if not ids:
            mark = digest(command)
            id = next((each for each in reversed(self.scripted) if self.scripted[each] == mark), id)
            self.scripted.pop(id, None)
            tool = USER_SHELL if report.get("source") == "user_shell" else "exec_command"
            self.out.call(id, tool, {"command": command, "cwd": report.get("cwd")})
        if report.get("status") == "declined":
            self.out.refuse(id)
            return
        code = integer(report.get("exit_code"))
        output = string(report, "aggregated_output") or string(report, "stdout") + string(report, "stderr")
        process = self.running.pop(str(report.get("process_id")), None)
        self.out.result(id, output, None if code == -1 else code, process[1] if process else None)  # -1: killed
        if ids and not process:
            self.out.expect(f"{id}/ended", ids)

    def _output(self, id: str, content: object) -> None:
        if id in self.scripts:
            self._script_output(id, content)
            return
        raw = text_of(content) or string(mapping(content), "content")
        output, outcome, process = _parse_output(raw)
        if _is_refusal(raw):
            self.out.refuse(id, len(raw))
        elif self.out.asked(id):
            self.out.result(id, "", outcome, len(raw), _answers(raw, self.secret.pop(id, [])))
        elif id in self.polls:
            self.out.result(id, "", 0, len(raw))
            polled = self.polls.pop(id)
            if "Process exited" in raw[: len(raw) - len(output)] and polled in self.running:
                started, size = self.running.pop(polled)
                self.out.result(started, output, outcome, size)
        elif process and (ids := self.out.waiting.get(id)):
            self.out.result(id, output, None, len(raw))
            self.out.expect(id, ids)
            remember(self.running, process, [id, len(raw)], _MAX_KEPT)
        else:
            # After a report, the output still tells how much of it the model was shown.
            ended = self.out.waiting.pop(f"{id}/ended", None)
            if ended and outcome is not None and len(output) < len(raw):
                self.out.expect(id, ended)
            self.out.result(id, output, outcome, len(raw))

    def _script_output(self, id: str, content: object) -> None:
        """A script prints what it likes, so its results count only if there is one for each command."""
        ids = self.scripts.pop(id)
        printed = [mapping(part.get("text")) for part in parts(content)]
        results = [result for result in printed if "exit_code" in result]
        for each, result in zip(ids, results, strict=True) if len(ids) == len(results) else ():
            self.scripted.pop(each, None)
            self.out.result(each, string(result, "output"), integer(result["exit_code"]))
        self.out.result(id, "", 0, len(text_of(content)))


def _plain(command: object) -> str:
    """A command as it would be typed, without the shell that the client wraps it in."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    shell = re.split(r"[\\/]", words[0])[-1].lower().removesuffix(".exe") if words else ""
    flags = [word.lower() for word in words[1:-1] if word.lower() not in ("-noprofile", "-nologo")]
    if shell in _SHELLS and flags in (["-lc"], ["-c"], ["-command"], ["/c"]):
        return words[-1]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    import shlex

    return shlex.join(words)


def _change(path: str, change: Json) -> patches.Change:
    content = string(change, "content")
    if change.get("type") in ("add", "delete"):
        return (path, "", content) if change["type"] == "add" else (path, content, "")
    return (string(change, "move_path") or path, *patches.diff_spans(string(change, "unified_diff")))


def _answers(raw: str, secret: list[str]) -> str:
    """The options that the user chose, and their notes."""
    given = (
        mapping(answer).get("answers")
        for id, answer in mapping(mapping(raw).get("answers")).items()
        if id not in secret
    )
    return "\n".join(string(part, "text").removeprefix("user_note: ") for answers in given for part in parts(answers))


def _is_refusal(raw: str) -> bool:
    """A failure that quotes a command's output ran, whatever that output says."""
    never_started = raw.startswith(_FAILED_TO_START) and "aggregated_output" not in raw
    return raw.startswith(_REFUSED) or (never_started and ("Rejected(" in raw or "rejected by user" in raw))


def _parse_output(raw: str) -> tuple[str, int | None, str]:
    """What a tool printed, its exit code, and the process's id if it is still running."""
    if raw.startswith('{"output"') and "metadata" in (wrapper := mapping(raw)):
        return string(wrapper, "output"), integer(mapping(wrapper["metadata"]).get("exit_code")), ""
    if raw.startswith(("Chunk ID: ", "Command: ", "Wall time: ", "Exit code: ", "Process ")):
        # The header may quote the command, which can hold any of these words.
        header_start = raw.find("\nChunk ID: ") + 1 if raw.startswith("Command: ") else 0
        header, _, output = raw[header_start:].partition("\nOutput:\n")
        if ended := re.search(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", header, re.MULTILINE):
            return output, None if ended[1] == "-1" else int(ended[1]), ""
        if running := re.search(r"^Process running with session ID (\d+)$", header, re.MULTILINE):
            return output, None, running[1]
    if raw.startswith(_NEVER_RAN):
        return "", None, ""
    if raw.startswith(_FAILED_TO_START):
        return _sandbox_failure(raw)
    return raw, int(raw.startswith(("apply_patch verification failed", "unsupported call"))), ""


def _sandbox_failure(raw: str) -> tuple[str, int | None, str]:
    """The client dumps its error value, which quotes the command's output once or twice over."""
    if nested := re.search(rf"CreateProcess \{{ message: ({_STRING})", raw):
        raw = _unquoted(nested[1])
    code = re.search(r"exit_code: (\d{1,3})", raw)
    output = re.search(rf"aggregated_output: StreamOutput \{{ text: ({_STRING})", raw)
    return _unquoted(output[1]) if output else raw, int(code[1]) if code else 1, ""


def _unquoted(literal: str) -> str:
    """The value of a Rust string literal, near enough: it is JSON but for its escapes of control characters."""
    return string(mapping('{"text":' + re.sub(r"\\+u\{\w+\}", "", literal) + "}"), "text") or literal
