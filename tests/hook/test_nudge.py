import subprocess
import sys
from pathlib import Path

import pytest

from tests.machine import REPOSITORY
from tests.metered import Metered
from tests.rigs import clients


@pytest.fixture
def chat(machine):
    machine.configure("[hook]\nnudge = true\n")
    return Metered(machine).ask("start")


def prompted(chat):
    """The hook's reply to the conversation's next prompt."""
    chat.machine.deja("index")
    return chat.machine.fire("UserPromptSubmit", session=chat.session, prompt="ok go on")


def test_it_is_off_by_default(machine):
    assert prompted(Metered(machine).ask("start").reply(150_000)) == {}


def test_the_user_alone_is_told_once(chat):
    assert prompted(chat.reply(99_000)) == {}
    reply = prompted(chat.reply(101_000))
    assert reply.keys() == {"systemMessage"}
    assert "101,000 tokens" in reply["systemMessage"]
    assert f"deja budget {chat.machine.json('budget', chat.session)['id']}" in reply["systemMessage"]
    assert prompted(chat.reply(180_000)) == {}
    assert prompted(Metered(chat.machine).ask("another").reply(120_000))


def test_it_is_said_again_only_after_a_compaction_has_shrunk_the_context(chat):
    assert prompted(chat.reply(150_000))
    assert not prompted(chat.reply(90_000).reply(150_000))
    assert not prompted(chat.ask("more").compact().reply(110_000))
    assert not prompted(chat.compact())
    assert prompted(chat.reply(30_000).reply(105_000))
    assert not prompted(chat.reply(125_000))


def test_a_context_that_was_just_compacted_is_not_reported(chat):
    assert prompted(chat.reply(150_000).compact()) == {}


def test_the_size_is_configurable_and_subagents_do_not_count(chat):
    chat.machine.configure("[hook]\nnudge = true\nnudge_tokens = 5000\n")
    chat.reply(4000).reply(9000, isSidechain=True).subagent("look", 9000)
    assert not prompted(chat)
    assert prompted(chat.reply(5000))


def test_it_stays_silent_if_it_cannot_remember_having_spoken(chat):
    chat.reply(150_000).machine.deja("index")
    assert prompted(chat)
    (marker,) = Path(chat.machine.home.shown).glob("*.nudged")
    marker.unlink()
    marker.with_suffix(".nudged.new").mkdir()
    assert prompted(chat) == {}
    assert "nudge: IsADirectoryError" in Path(chat.machine.home.log).read_text()


def test_it_loads_nothing_that_the_hook_has_not():
    code = f"""import sys; sys.path.insert(0, {str(REPOSITORY)!r}); import deja.hook.events
before = set(sys.modules); import deja.hook.nudge; print(*set(sys.modules) - before)"""
    loaded = subprocess.check_output([sys.executable, "-I", "-S", "-c", code], text=True).split()
    assert "deja.hook.nudge" in loaded
    assert all(name.startswith("deja.") for name in loaded)


def test_claude_code_shows_it_to_the_user_and_not_to_the_model(machine):
    clients.find("claude")
    machine.configure("[hook]\nnudge = true\nnudge_tokens = 50\n")
    machine.deja("install", "--agent=claude")
    session = clients.claude(machine, "hello").session_id
    machine.deja("index")
    run = clients.claude(machine, "and again", args=["--resume", session])
    assert "deja budget" in (next(machine.transcripts.rglob(f"{session}.jsonl"))).read_text()
    assert "and again" in run.model_text()
    assert "deja budget" not in run.model_text()
