"""An earlier install's hook entries are brought up to date, and the user's own are left as they are."""

import json
from pathlib import Path

import pytest
import tomlkit

from deja.setup.registrations import HOOKS, Event, Hooks, JsonEntries
from deja.setup.toml_registrations import TomlEntries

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


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "m"  # mine',
        "hooks = []\n\n[a]\nb = 1\n",
        '[[hooks]]\r\ncommand = "x"  # mine\r\n\r\n[a]\r\nb = 1\r\n',
    ],
)
def test_toml_entries_join_the_users_own_and_leave_no_trace(text):
    entries = [{"event": event, "command": COMMAND, "timeout": 5} for event in ("A", "B")]
    part = TomlEntries(HOOKS, Path(), "hooks", entries)
    before, added = tomlkit.parse(text).unwrap(), part.add(text)
    assert tomlkit.parse(added).unwrap() == before | {"hooks": [*before.get("hooks", ()), *entries]}
    assert part.remove(added, text) == text
    slow = added.replace("timeout = 5", "timeout = 60")
    assert part.add(slow) == slow and COMMAND not in part.remove(slow, text)
    assert tomlkit.parse(part.add(added.replace("/home/dev", "/old"))).unwrap() == tomlkit.parse(added).unwrap()


@pytest.mark.parametrize("text", ["", "{}", '{"hooks": {}}', '{"version": 1, "hooks": {"stop": [{"command": "x"}]}}'])
def test_json_entries_leave_no_trace_and_keep_a_chosen_timeout(text):
    part = JsonEntries(HOOKS, Path(), {("hooks", "stop"): OURS, ("hooks", "start"): OURS}, {"version": 1})
    added = part.add(text)
    assert json.loads(added)["version"] == 1 and part.remove(added, text) == text
    slow = added.replace('"timeout": 5', '"timeout": 60')
    assert part.add(slow.replace("/home/dev", "/old")).count(COMMAND) == 2 and part.add(slow) == slow
