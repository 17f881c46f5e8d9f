# Written by `deja install`, which overwrites any change.
import json
import os
import subprocess

ARGV = ["@ARGV@"]
PRIVATE = ("cli", "tui", "acp")  # other people can read and write in a chat channel


def _tell(name, session_id, **more):
    event = {"hook_event_name": name, "session_id": session_id, "cwd": os.getcwd(), **more}
    try:
        done = subprocess.run(ARGV, input=json.dumps(event).encode(), capture_output=True, timeout=2, check=False)
        return json.loads(done.stdout)["additionalContext"]
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError):
        return ""


def _on_prompt(session_id="", user_message="", platform="", **_):
    text = _tell("UserPromptSubmit", session_id, prompt=user_message) if platform in PRIVATE else ""
    return {"context": text} if text else None


def _on_reply(session_id="", **_):
    _tell("Stop", session_id)


def register(context):
    context.register_hook("pre_llm_call", _on_prompt)
    context.register_hook("on_session_end", _on_reply)
