"""When a command fails, hand the agent what fixed the same error before."""

from __future__ import annotations

from deja.hook.call import Call
from deja.recall.fix.unasked import known_fix
from deja.store import watch
from deja.text.safe import valid


def answer(call: Call) -> str:
    event = call.event
    given, output = event.fields.get("tool_input"), event.text("error")
    command = given.get("command") if isinstance(given, dict) else None
    if not (isinstance(command, str) and output) or event.fields.get("is_interrupt"):
        return ""
    call.wants_worker = watch.is_stale(call.home)
    scope = call.open()
    if scope is None:
        return ""
    subagent = event.text("agent_id")
    if subagent:  # the payload names its parent, whose compaction has not emptied this context
        scope.seen.add_subagents(scope.store, event.session, subagent)
    return call.deliver("failure", command, *known_fix(scope, valid(command), output, event.cwd, subagent))
