"""Stands in for the hook: notes each event as deja understood it, and answers with a block that names the event."""

import json
import os

from deja.hook.payload import Event, read_fields

LOG = "events.log"  # in the home
MARK = "RECALL-7731"


def main(data, config, agent, name=""):
    event = Event(agent, read_fields(), name)
    given = event.fields.get("tool_input") or {}
    seen = {"name": event.name, "session": event.session, "cwd": event.cwd, "prompt": event.prompt}
    seen |= {"subject": given.get("command") or given.get("file_path"), "error": event.text("error")}
    with open(os.path.expanduser(f"~/{LOG}"), "a") as log:
        log.write(json.dumps(seen) + "\n")
    if event.prompt if event.name == "UserPromptSubmit" else event.name.startswith(("SessionStart", "PostToolUse")):
        print(event.reply(f"<deja-recall>{MARK} {event.name}.</deja-recall>"), end="")
