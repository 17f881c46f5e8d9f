"""What the hook does for each event. A handler returns what the model gets."""

from __future__ import annotations

from deja.hook.call import Call
from deja.hook.payload import PROMPT
from deja.recall.prompt.engine import recall
from deja.store import watch
from deja.text.harness import is_notification


def on_prompt(call: Call) -> str:
    prompt = call.event.prompt
    if not prompt.strip() or is_notification(prompt):
        return ""
    call.wants_worker = watch.is_stale(call.home)
    scope = call.open()
    if scope is None:
        return ""
    decision = recall(scope, prompt)
    given = call.deliver("prompt", prompt, decision.entries, decision.keys)
    if scope.store.settings["hook.nudge"]:
        from deja.hook.nudge import nudge

        call.message = nudge(call.home, call.event, scope)
    return given


def on_growth(call: Call) -> str:
    call.wants_worker = True
    return ""


def on_failure(call: Call) -> str:
    from deja.hook.failure import answer

    return answer(call)


def on_compaction(call: Call) -> str:
    from deja.hook.compaction import before

    return before(call)


def on_session_start(call: Call) -> str:
    if call.event.text("source") == "compact":
        from deja.hook.compaction import after

        return after(call)
    call.wants_worker = watch.is_stale(call.home)
    if (
        call.event.text("source") in ("startup", "clear")
        and (scope := call.open())
        and scope.store.settings["hook.digest"]
    ):
        from deja.evidence.block import ROOM
        from deja.recall.digest.project import project_digest

        digest = project_digest(scope, ROOM)
        return call.deliver("digest", "", digest.entries(), digest.keys())
    return ""


def on_disabled(call: Call) -> str:
    """A worker withdraws what it took in before the mark, and bars each turn's records before a fork can copy them."""
    from deja.hook.disable import mark

    try:
        call.wants_worker = mark(call.home, call.event) or HANDLERS[call.event.name] is on_growth
    except OSError as error:
        call.message = f"deja could not note DEJA_DISABLE ({error.strerror}), so this conversation may be indexed."
    return ""


HANDLERS = {
    PROMPT: on_prompt,
    "Stop": on_growth,
    "SessionEnd": on_growth,
    "AfterAgent": on_growth,
    "agentStop": on_growth,
    "sessionEnd": on_growth,
    "PostToolUseFailure": on_failure,
    "PreCompact": on_compaction,
    "SessionStart": on_session_start,
}
