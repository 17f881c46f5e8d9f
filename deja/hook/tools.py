"""The moments between prompts. Most calls have nothing to say, and find that out before they open the store."""

from __future__ import annotations

from deja.hook import context
from deja.hook.call import Call
from deja.hook.context import Context
from deja.index.units import checksum
from deja.store import watch
from deja.store.folders import is_absolute, portable
from deja.text.safe import valid

FILE_TOOLS = ("Read", "Edit", "Write", "MultiEdit")
SUBAGENT_TOOLS = ("Agent", "Task")
FILE_BLOCKS = 4  # in one context


def answer(call: Call) -> str:
    name = call.event.name
    if name == "SubagentStart":
        return _subagent_starts(call)
    return _before(call) if name == "PreToolUse" else _after(call) if name == "PostToolUse" else _failed(call)


def _before(call: Call) -> str:
    tool = call.event.text("tool_name")
    return _file(call) if tool in FILE_TOOLS else _task(call) if tool in SUBAGENT_TOOLS else ""


def _after(call: Call) -> str:
    event = call.event
    if event.text("tool_name") in FILE_TOOLS:
        return _file(call)
    from deja.shell.faults import SEARCHED
    from deja.shell.misuse import hidden_failure

    response = event.fields.get("tool_response")
    streams = [response.get(name) for name in ("stdout", "stderr")] if isinstance(response, dict) else [response]
    output = valid("\n".join(stream[-SEARCHED:] for stream in streams if isinstance(stream, str)))
    return _error(call, "result", output) if hidden_failure(_given(call, "command"), output) else ""


def _failed(call: Call) -> str:
    return "" if call.event.fields.get("is_interrupt") else _error(call, "failure", call.event.text("error"))


def _subagent_starts(call: Call) -> str:
    """Its payload does not hold its task, so it takes the first that `_task` has noted for its type."""
    parent, kind = Context(call.home, call.event), _kind(call.event.text("agent_type"))
    parent.lock()
    lines = parent.since_prompt()
    tasks = [numbers[1:] for letter, numbers in lines if letter == context.TASK and numbers[:1] == [kind]]
    started = lines.count((context.STARTED, [kind]))
    if started < len(tasks):
        parent.note([kind], context.STARTED)
    scope = call.open() if call.event.text("agent_id") else None
    if scope is None:
        return ""
    from deja.recall.moments.subagent import briefing

    return call.deliver("subagent", "", briefing(scope, tasks[started] if started < len(tasks) else []))


def _task(call: Call) -> str:
    scope = call.open()
    if scope is not None:
        from deja.recall.moments.subagent import done_before

        turns = done_before(scope, f"{_given(call, 'description')}\n{_given(call, 'prompt')}")
        Context(call.home, call.event).note([_kind(_given(call, "subagent_type")), *turns], context.TASK)
    return ""


def _file(call: Call) -> str:
    path = _given(call, "file_path")
    opened = checksum(f"opened {path}")
    call.context.lock()
    if not path or call.context.has(opened):
        return ""
    call.context.note([opened])
    scope = call.open()
    if scope is None:
        return ""
    from deja.index.edits import editors

    path = path if is_absolute(portable(path)) else f"{call.event.cwd}/{path}"
    turns = editors(scope, path)
    call.context.note(turns[:5], context.BESIDE)
    counters = [checksum(f"file block {n}") for n in range(FILE_BLOCKS)]
    left = [key for key in counters if key not in scope.seen.shown]
    if not (turns and left):
        return ""
    from deja.recall.moments.file import file_history

    offer = file_history(scope, path, turns)
    if not offer.entries:
        return ""
    offer.keys.append(left[0])
    return call.deliver("file", "", offer)


def _error(call: Call, via: str, output: str) -> str:
    command = _given(call, "command")
    if not (command and output):
        return ""
    call.wants_worker = watch.is_stale(call.home)
    call.context.lock()
    scope = call.open()
    if scope is None:
        return ""
    from deja.recall.moments.result import known_error

    offer = known_error(scope, command, output)
    return call.deliver(via, command, offer) if offer.entries or via == "failure" else ""


def _given(call: Call, name: str) -> str:
    given = call.event.fields.get("tool_input")
    value = given.get(name) if isinstance(given, dict) else None
    return valid(value) if isinstance(value, str) else ""


def _kind(agent_type: str) -> int:
    return checksum(agent_type or "general-purpose")
