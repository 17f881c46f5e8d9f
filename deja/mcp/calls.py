"""Around each tool call: a fresh store that is closed again, errors as text, and a record for the statistics."""

from __future__ import annotations

import gc
import os
import sqlite3
import time
from typing import Any

from deja.config import default_home
from deja.errors import DejaError
from deja.ingest.distil import clean
from deja.ingest.fresh import fresh_store
from deja.mcp import reach, schemas
from deja.mcp.tools import HANDLERS, Context
from deja.redact import redact
from deja.store import conversations, disabled
from deja.store.home import Home
from deja.store.log import MAX_PROMPT, log, spool
from deja.store.reader import explain
from deja.store.scope import Scope
from deja.store.seen import Seen
from deja.text.safe import clipped, quoted

LIVE_SECONDS = 120
_ASKED = ("query", "id", "text", "error", "what", "path", "subject")  # the first that is given stands in the log


def call(tool: str, arguments: dict[str, Any], client: str) -> tuple[str, bool]:
    """A tool's reply, and whether it failed. Finding nothing is no failure."""
    home = default_home()
    try:
        return _run(home, tool, schemas.checked(tool, arguments), client), False
    except (DejaError, OSError) as error:
        problem = str(error)
    except sqlite3.Error as error:
        problem = str(explain(error))
    except Exception as error:
        log(home, f"mcp {tool}", error)
        problem = f"deja is broken ({type(error).__name__}), so nothing was looked up; run `deja doctor`"
    finally:
        gc.unfreeze()  # catching up freezes the heap, which only suits a process that is about to exit
    return f"error: {clipped(quoted(problem), 600)}", True


def _run(home: Home, tool: str, arguments: dict[str, Any], client: str) -> str:
    started, cwd = time.perf_counter(), os.getcwd()
    is_disabled = os.environ.get("DEJA_DISABLE", "") not in ("", "0")
    if is_disabled and tool in schemas.WRITING:
        raise DejaError("DEJA_DISABLE is set, so nothing from this conversation is kept")
    store, warning = fresh_store(home, events=tool == "reject")
    with store:
        agent, session = conversations.calling_deja(store, time.time() - LIVE_SECONDS)  # the protocol does not say
        scope = Scope.for_agent(store, cwd, Seen.in_session(store, agent, session))
        if scope.excluded:
            raise DejaError("deja is switched off here: this project is in projects.exclude")
        foreign = set() if tool in schemas.WRITING else reach.of_other_owners(scope)
        context = Context(scope.without(foreign), cwd, session, [quoted(warning)] if warning else [], bool(foreign))
        reply = HANDLERS[tool](context, arguments)
    # Some agents hide the variable from a server. A disabled conversation is not stored, so it is never the caller.
    if is_disabled or (not session and disabled.any_busy(home)):
        return reply
    asked = clean(next((arguments[name] for name in _ASKED if name in arguments), ""), MAX_PROMPT)
    agent = agent or quoted(client).lower().partition("-")[0]
    spool(home, f"mcp:{tool}", agent, session, cwd, asked, redact(reply), time.perf_counter() - started)
    return reply
