"""The user's settings files come through install and uninstall with nothing but deja's entries changed."""

import json
import os
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from deja.setup.registrations import HOOKS, MCP, Event, Hooks, JsonServer
from deja.setup.toml_registrations import TomlServer
from tests.rigs.homes import put, snapshot

SETTINGS = ".claude/settings.json"
COMMAND = "/home/dev/.local/lib/deja/hook.sh"
THEIRS = {"hooks": [{"type": "command", "command": "notify-send done"}]}
FULL = {"permissions": {"deny": ["Read(.env)"]}, "hooks": {"Stop": [THEIRS], "SessionEnd": []}, "model": "opus é"}
LAYOUTS = {
    "two spaces": json.dumps(FULL, indent=2) + "\n",
    "tabs, no final newline": json.dumps(FULL, indent="\t", ensure_ascii=False),
    "one line": json.dumps(FULL, separators=(",", ":")),
    "BOM and CRLF": "\ufeff" + json.dumps(FULL, indent=4).replace("\n", "\r\n") + "\r\n",
    "by hand": '\n{ "cleanupPeriodDays" : 1.0e2 ,\n\n      "hooks":{  }  }\n\n',
    "repeated key": '{"hooks": {"Stop": []},\n "hooks": {}}',
    "empty object": "{ }",
    "empty file": "",
    "blank file": "\n",
}
JSONC = """// mine
{
  /* "hooks": {}, */
  "url": "http://example.invalid/*", // not a comment in there
  "mcp": {
    // none yet
  },
  "theme": "dark"%s // last
}
"""
TOML = {
    "comments": '# mine\nmodel = "o3"  # fast\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\n# the end\n',
    "CRLF, no final newline": '# mine\r\nmodel = "o3"',
    "inline table": 'mcp_servers = { other = { command = "x" } }  # mine\n',
    "dotted keys": 'mcp_servers.other.command = "x"  # mine\n',
    "empty table": "[mcp_servers]  # mine\n",
}


def install(machine, agent="claude", **options):
    return machine.deja("install", "--no-index", "--agent", agent, **options)


def is_within(small, large):
    """Whether `large` is `small` with things inserted."""
    rest = iter(large)
    return all(item in rest for item in small)


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=list(LAYOUTS))
def test_install_only_inserts_and_uninstall_gives_back_the_bytes(machine, text):
    path = put(machine, SETTINGS, text)
    path.chmod(0o640)
    before = snapshot(machine)
    install(machine)
    after = path.read_bytes().decode()
    assert "hook.sh" in json.loads(path.read_bytes())["hooks"]["Stop"][-1]["hooks"][0]["command"]
    assert is_within(text.replace(" ", ""), after) and path.stat().st_mode & 0o777 == 0o640
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)
    machine.deja("uninstall")
    assert snapshot(machine) == before


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_what_is_added_is_laid_out_like_the_rest(machine, indent):
    path = put(machine, SETTINGS, json.dumps(FULL, indent=indent))
    install(machine)
    assert path.read_text() == json.dumps(json.loads(path.read_text()), indent=indent)


def test_edits_made_after_install_survive_upgrade_and_uninstall(machine):
    path = put(machine, SETTINGS, "{}")
    install(machine)
    settings = json.loads(path.read_text()) | {"model": "opus"}
    settings["hooks"]["Stop"].append(THEIRS)
    settings["hooks"]["SessionEnd"][0]["hooks"] += THEIRS["hooks"]
    settings["hooks"]["PreCompact"][0]["hooks"][0]["timeout"] = 60
    path.write_text(json.dumps(settings))
    install(machine)
    assert path.read_text() == json.dumps(settings)
    machine.deja("uninstall")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [THEIRS], "SessionEnd": [THEIRS]}, "model": "opus"}


def test_an_entry_from_another_home_is_replaced_in_its_place(machine):
    stale = {"hooks": [{"type": "command", "command": COMMAND}]}
    path = put(machine, SETTINGS, json.dumps({"hooks": {"Stop": [stale, THEIRS]}}))
    install(machine)
    ours, theirs = json.loads(path.read_text())["hooks"]["Stop"]
    assert str(machine.root) in ours["hooks"][0]["command"] and theirs == THEIRS


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_linked_file_is_written_through_its_link(machine, link):
    target = put(machine, "dotfiles/claude.json", LAYOUTS["two spaces"])
    (machine.root / ".claude").mkdir()
    link(target, machine.root / SETTINGS)
    before = snapshot(machine)
    install(machine)
    assert "hook.sh" in target.read_text() and target.samefile(machine.root / SETTINGS)
    machine.deja("uninstall")
    assert snapshot(machine) == before


def test_the_original_is_backed_up_privately(machine):
    put(machine, SETTINGS, LAYOUTS["two spaces"])
    install(machine)
    [backup] = (machine.root / ".local/lib/deja/originals").iterdir()
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == (LAYOUTS["two spaces"], 0o600)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{\n  "model": "opus",\n}\n', "line 2: a trailing comma"),
        ('{\n\n  // mine\n  "model": "opus"\n}\n', "line 3: a comment"),
        ('{\n  "a": 1\n  "b": 2\n}\n', "line 3: Expecting"),
        ("[]", "line 1: expected a JSON object"),
        ('{\n  "hooks": null\n}', 'line 2: "hooks" should be an object'),
        ('{"hooks": {\n\n  "Stop": {}}}', 'line 3: "Stop" should be a list'),
        ("{}".encode("utf-16"), "line 1"),
    ],
)
def test_settings_that_do_not_parse_are_left_alone_with_the_line_named(machine, text, complaint):
    put(machine, SETTINGS, text)
    before = snapshot(machine)
    assert f"~/{SETTINGS} was left alone: {complaint}" in install(machine, status=2).stderr
    assert snapshot(machine) == before


def test_a_fault_in_one_file_leaves_that_file_whole_and_other_agents_wired(machine):
    gemini = put(machine, ".gemini/settings.json", '{"mcpServers": []}')
    codex = put(machine, ".codex/config.toml", 'model = "o3"\nbroken\n')
    claude = put(machine, SETTINGS, "{}")
    claude.chmod(0o444)
    (machine.root / ".qwen").mkdir()
    said = machine.deja("install", "--no-index", status=2).stderr
    assert "should be an object" in said and "at line 2" in said and "read-only" in said
    assert [path.read_text() for path in (gemini, codex, claude)] == [
        '{"mcpServers": []}',
        'model = "o3"\nbroken\n',
        "{}",
    ]
    assert "hook.sh" in (machine.root / ".qwen/settings.json").read_text()


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("gemini", ".gemini/settings.json", JSONC % ""),
        ("qwen", ".qwen/settings.json", "{ // mine\n}"),
        ("opencode", ".config/opencode/opencode.json", JSONC % ","),
        ("opencode", ".config/opencode/opencode.json", '{"theme": "dark",}'),
    ],
)
def test_comments_are_kept_where_the_agent_allows_them(machine, agent, name, text):
    path = put(machine, name, text)
    install(machine, agent)
    assert is_within(text, path.read_text()) and "lib/deja/deja" in path.read_text()
    machine.deja("uninstall")
    assert path.read_text() == text


@pytest.mark.parametrize("text", TOML.values(), ids=list(TOML))
def test_toml_keeps_its_comments(machine, text):
    path = put(machine, ".codex/config.toml", text)
    install(machine, "codex")
    assert tomlkit.parse(path.read_text())["mcp_servers"]["deja"]["args"] == ["mcp"] and "# mine" in path.read_text()
    machine.deja("uninstall")
    assert path.read_bytes().decode() == text


@pytest.mark.parametrize("own", ["", "startup_timeout_sec = 20\n", '\n[mcp_servers.deja.env]\nA = "1"\n'])
def test_toml_written_below_the_server_survives_its_removal(own):
    part = TomlServer(MCP, Path(), {"command": COMMAND, "args": ["mcp"]})
    above, below = 'model = "o3"\n', '\n# trusted\n[projects."/code"]\ntrust_level = "trusted"\n'
    edited = part.add(above) + own + below
    assert part.add(edited) == edited
    assert part.remove(edited, above) == above + below


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/*,{}[]: \né'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('b"\\,}'), inner, max_size=3),
    max_leaves=8,
)


@given(
    others=st.dictionaries(st.text('k"/,'), VALUES, max_size=3),
    hooks=st.sampled_from([{}, {"hooks": {}}, {"hooks": {"Stop": []}}, {"hooks": {"Stop": [THEIRS, 7, {"hooks": 1}]}}]),
    indent=st.sampled_from([None, 0, 2, "\t"]),
    line_end=st.sampled_from(["\n", "\r\n", " // é, }\n", " /* ] */\n", "  \n\n"]),
)
def test_removing_undoes_adding_whatever_the_document(others, hooks, indent, line_end):
    text = json.dumps(hooks | others, indent=indent).replace("\n", line_end)
    dialect = {"comments": True}
    parts = [
        Hooks(HOOKS, Path(), COMMAND, (Event("Stop", 5), Event("SessionEnd", 5)), dialect=dialect),
        JsonServer(MCP, Path(), "mcpServers", {"command": COMMAND}, dialect=dialect),
    ]
    edited = parts[1].add(parts[0].add(text))
    assert edited.count(COMMAND) == 3 and [part.add(edited) for part in parts] == [edited, edited]
    assert parts[1].remove(parts[0].remove(edited, text), text) == text
