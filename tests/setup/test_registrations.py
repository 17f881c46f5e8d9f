"""An earlier install's hook entries are brought up to date, and the user's own are left as they are."""

import json
from pathlib import Path

from deja.setup.registrations import HOOKS, Event, Hooks

COMMAND = "/home/dev/.local/lib/deja/hook.sh"
OURS = {"type": "command", "command": COMMAND, "timeout": 5}
THEIRS = {"type": "command", "command": "notify-send done"}


def upgraded(event, *groups):
    part = Hooks(HOOKS, Path(), COMMAND, (event,))
    text = part.add(json.dumps({"hooks": {event.name: groups}}, indent=2))
    assert part.add(text) == text and COMMAND not in part.remove(text, "")
    return json.loads(text)["hooks"][event.name]


def test_a_matcher_is_widened_in_place():
    slow = [OURS | {"timeout": 60}]
    groups = upgraded(Event("E", 5, "Bash|PowerShell"), {"matcher": "Bash", "hooks": slow}, {"hooks": [THEIRS]})
    assert groups == [{"matcher": "Bash|PowerShell", "hooks": slow}, {"hooks": [THEIRS]}]


def test_a_matcher_that_the_users_own_handler_shares_is_not_widened():
    groups = upgraded(Event("E", 5, "Bash|PowerShell"), {"matcher": "Bash", "hooks": [OURS, THEIRS]})
    assert groups == [{"matcher": "Bash", "hooks": [THEIRS]}, {"matcher": "Bash|PowerShell", "hooks": [OURS]}]


def test_each_rule_has_one_handler_and_a_retired_rule_none():
    kept, retired = OURS | {"if": "Bash(a)", "timeout": 60}, OURS | {"if": "Bash(z)"}
    groups = upgraded(
        Event("E", 5, "Bash", ("Bash(a)", "Bash(b)")), {"matcher": "Bash", "hooks": [retired, kept, OURS]}
    )
    assert groups == [{"matcher": "Bash", "hooks": [kept, OURS | {"if": "Bash(b)"}]}]
