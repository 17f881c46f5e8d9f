"""What the hook does for each event. A handler returns what the model gets."""

from __future__ import annotations

from deja.evidence import block
from deja.hook import context
from deja.hook.call import Call
from deja.hook.context import OPENED, OWED
from deja.hook.payload import PROMPT
from deja.store import watch
from deja.store.scope import Scope
from deja.text.harness import is_notification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.evidence.offer import Offer

HEARS_ONLY_AFTER_TOOLS = ("grok", "vibe")  # agents whose other hooks do not reach the model
OPENING_ROOM = 600


def on_prompt(call: Call) -> str:
    prompt = call.event.prompt
    if not prompt.strip() or is_notification(prompt):
        return ""
    call.wants_worker = watch.is_stale(call.home)
    scope = call.open()
    if scope is None:
        return ""
    from deja.recall.prompt.engine import recall

    decision = recall(scope, prompt)
    offer = decision.offer
    call.context.note(decision.hints, context.RELATED)
    if call.event.agent != "claude" or OWED in scope.seen.shown:
        offer = _with_opening(call, scope, offer)
    given = call.deliver("prompt", prompt, offer)
    if scope.store.settings["hook.nudge"]:
        from deja.hook.nudge import nudge

        call.message = "\n".join(filter(None, (call.message, nudge(call.home, call.event, scope))))
    return given


def _opening(call: Call, scope: Scope, room: int) -> Offer:
    from deja.recall.moments.opening import opening

    offer = opening(scope, call.event.agent, room)
    offer.keys.append(OPENED)
    return offer


def _with_opening(call: Call, scope: Scope, offer: Offer | None) -> Offer | None:
    """Where a conversation's start had no hook or no store, the first prompt that leaves room gets the opening."""
    if OPENED in scope.seen.shown or (offer and offer.room.left < OPENING_ROOM):
        return offer
    found = _opening(call, scope, offer.room.left if offer else block.ROOM)
    if offer:
        found.room.left += offer.used
        found.extend(offer)
        found.keys += offer.keys
    return found


def on_growth(call: Call) -> str:
    call.wants_worker = True
    call.wants_sweep = call.event.text("transcript_path") not in watch.saved(call.home)
    return ""


def on_tool(call: Call) -> str:
    from deja.hook import tools

    given = tools.answer(call)
    owed = call.event.agent in HEARS_ONLY_AFTER_TOOLS and not given and not call.context.has(OPENED)
    return call.deliver("opening", "", _with_opening(call, scope, None)) if owed and (scope := call.open()) else given


def on_compaction(call: Call) -> str:
    from deja.hook.compaction import before

    return before(call)


def on_session_start(call: Call) -> str:
    if call.event.text("source") == "compact":
        from deja.hook.compaction import after

        return after(call)
    call.wants_worker = watch.is_stale(call.home)
    if call.event.text("source") not in ("startup", "clear", "new"):
        return ""
    scope = call.open()
    if scope is None:
        call.context.note([OWED] * call.wants_worker)
        return ""
    offer = _opening(call, scope, block.ROOM)
    return call.deliver("digest" if scope.store.settings["hook.digest"] else "opening", "", offer)


def on_disabled(call: Call) -> str:
    """A worker withdraws what it took in before the mark, and bars each turn's records before a fork can copy them."""
    from deja.hook.disable import mark

    try:
        call.wants_worker = call.wants_sweep = mark(call.home, call.event) or HANDLERS[call.event.name] is on_growth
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
    "PreToolUse": on_tool,
    "PostToolUse": on_tool,
    "PostToolUseFailure": on_tool,
    "SubagentStart": on_tool,
    "PreCompact": on_compaction,
    "SessionStart": on_session_start,
}
