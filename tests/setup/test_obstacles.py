"""`deja doctor` calls an agent wired only once the agent itself lets deja's plugin run."""

import pytest

from deja.setup.agents import AGENTS
from deja.setup.doctor import obstacles
from tests.rigs.homes import put

HERMES, OPENCLAW = ".hermes/config.yaml", ".openclaw/openclaw.json"
GRANT = "entries: {'deja-recall': {hooks: {allowConversationAccess: true}}}"


def obstacle(machine, monkeypatch, agent):
    monkeypatch.setenv("HOME", str(machine.root))
    profile = AGENTS[agent].profile()
    return obstacles.find(profile, profile.parts(machine.home)[0])


@pytest.mark.parametrize(
    ("agent", "remedy", "path", "text"),
    [
        ("hermes", "hermes plugins enable", HERMES, "plugins:\n  enabled:\n  - deja-recall\n  disabled: []\n"),
        ("openclaw", "openclaw config set", OPENCLAW, f"{{plugins: {{{GRANT}}}}}"),
    ],
)
def test_a_plugin_is_not_wired_until_its_agent_allows_it(machine, agent, remedy, path, text):
    assert remedy in machine.deja("install", "--agent", agent).stdout
    assert remedy in machine.deja("doctor", status=2).stdout
    put(machine, path, text)
    assert machine.json("doctor")["ok"]


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("model: m\nplugins: {enabled: [other, deja-recall]}\n", True),
        (
            'plugins:\r\n\r\n# mine\r\n  enabled:\r\n    - a/b\r\n    - "deja-recall"  # memory: on\r\nmodel: m\r\n',
            True,
        ),
        ("plugins:\n  enabled: [deja-recall]\n  disabled: [deja-recall]\n", False),
        ("plugins:\n  enabled:\n  # - deja-recall\n  - deja-recall-2\n", False),
        ("plugins:\n  enabled: []\nskills:\n  enabled: [deja-recall]\n", False),
    ],
)
def test_hermes_has_to_list_the_plugin_as_enabled(machine, monkeypatch, text, runs):
    put(machine, HERMES, text)
    assert (obstacle(machine, monkeypatch, "hermes") is None) == runs


@pytest.mark.parametrize(
    ("plugins", "named"),
    [
        (f"// it's mine: all of it\n allow: [], url: 'http://a', {GRANT},", None),
        ("$include: './plugins.json5'", None),
        ("size: 0x10", None),
        (GRANT.replace("true", "false"), "not yet allowed"),
        (GRANT.replace("deja-recall", "other"), "not yet allowed"),
        (GRANT.replace("hooks", "enabled: false, hooks"), "deja-recall.enabled"),
        (f"enabled: false, {GRANT}", "plugins.enabled"),
        (f"allow: ['other'], {GRANT}", "plugins.allow"),
        (f'"deny": ["deja-recall"], {GRANT}', "plugins.deny"),
    ],
)
def test_openclaw_has_to_load_the_plugin_and_show_it_prompts(machine, monkeypatch, plugins, named):
    put(machine, OPENCLAW, f"{{plugins: {{{plugins}}}}}")
    found = obstacle(machine, monkeypatch, "openclaw")
    assert named in found.detail if named else found is None
