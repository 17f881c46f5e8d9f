"""One line on the live conversation, for Claude Code's status line."""

from __future__ import annotations

import orjson

from deja.errors import DejaError
from deja.reports.budget import Budget
from deja.sources.formats.fields import count, mapping, string
from deja.store.conversations import by_session
from deja.store.scope import Scope


def line(scope: Scope, payload: bytes, reserve: int) -> str:
    """The payload knows the window and the latest reply; the store knows what the replies before it cost."""
    try:
        fields = mapping(orjson.loads(payload))
    except orjson.JSONDecodeError:
        raise DejaError("--status-line reads the JSON that Claude Code gives its statusLine command") from None
    stated = mapping(fields.get("context_window"))
    window = count(stated.get("context_window_size"))
    tokens = sum(
        count(value) for name, value in mapping(stated.get("current_usage")).items() if name.endswith("_tokens")
    )
    parts = []
    conversation = by_session(scope, "claude", string(fields, "session_id"))
    if conversation and (budget := Budget(scope, conversation)).timeline.replies:
        report = budget.report(window, reserve)
        window, tokens = report["context"]["window"], tokens or report["context"]["tokens"] or 0
        if (dollars := report["usage_with_subagents"]["dollars"]) is not None:
            parts.append(f"${dollars:.2f}")
    context = f"{tokens:,} of {window:,} tokens ({tokens / window:.0%})" if window else f"{tokens:,} tokens"
    return ", ".join([context, *parts])
