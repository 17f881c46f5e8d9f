"""What the config excludes reaches no command, tool, hook or page, however it is spelled."""

import json
import unicodedata
from pathlib import Path

import click
import pytest

from deja.cli import cli
from deja.hook.events import HANDLERS
from deja.mcp.tools import HANDLERS as TOOLS
from tests.machine import Machine, edit, run
from tests.mcp_client import Server
from tests.metered import Metered
from tests.stores import QUESTION, exported, ingest, said, short, solved, take

ERROR = "ModuleNotFoundError: No module named 'psycopg2'"
# They print no history. `export` is how an excluded project's history is saved.
NOT_READERS = {"bench", "export", "import", "index", "install", "mcp", "remember", "uninstall"}


def test_an_excluded_project_s_words_reach_nothing(machine):
    private = Metered(machine, machine.project("client"))
    steps = run("make", ERROR, 1), edit("pay.py", "a", "zebra"), run("pip install psycopg2-zebra"), run("make")
    private.ask("why are the zebra salaries late?").reply(9000, *steps, "The zebra salaries wait for the ledger.")
    private.write(private.line("ai-title", "", aiTitle="zebra salaries"))
    mixed = Metered(machine, machine.project("shop"))
    mixed.ask("restyle the storefront").reply(9000, "The storefront has a border.")
    mixed.cwd = private.cwd
    mixed.ask("and the zebra bonus?").reply(9000, "The zebra bonus is paid in May.")
    mixed.write(mixed.line("ai-title", "", aiTitle="storefront and zebra bonus"))
    mixed.cwd = machine.project("shop")
    mixed.write(mixed.line("user", "We restyled the storefront and paid the zebra bonus.", isCompactSummary=True))
    machine.deja("remember", "The zebra salaries are secret.", cwd="client")
    ingest(machine)
    assert "zebra" in machine.block(ERROR)
    ids = [short(machine, private), short(machine, mixed)]
    commands = {
        "recall": [["salaries"], ["storefront"], ["--budget", "900", "salaries"]],
        "show": [[each] for each in ids],
        "budget": [[each] for each in ids],
        "blame": [["../client/pay.py"]],
        "digest": [[], ["client"], ["salaries"]],
        "fix": [[ERROR]],
        "forget": [["--dry-run", "--matching", "salaries"]],
        "notes": [["list"], ["show", "client"], ["log"]],
        "why": [[], [ERROR]],
    }
    tools = {
        "recall": [{"query": "salaries storefront", "all": True}],
        "show": [{"id": each} for each in (*ids, "client")],
        "digest": [{"subject": "client"}, {}],
        "fix": [{"error": ERROR}],
        "how": [{"what": "install"}],
        "blame": [{"path": "../client/pay.py"}],
        "remember": [{"text": "Borders are thin."}],
    }
    fields = {"prompt": ERROR, "tool_input": {"command": "make"}, "error": ERROR, "source": "compact"}

    def telling():
        ingest(machine)
        told = {}
        for name in set(cli.list_commands(click.Context(cli))) - NOT_READERS:
            for arguments in commands.get(name, [["--json"]]):
                done = machine.deja(name, *arguments, cwd="shop", status=None)
                told[name, str(arguments)] = done.stdout + done.stderr
        with Server(machine) as server:
            for name in TOOLS:
                for arguments in tools[name]:
                    told["mcp", name, str(arguments)] = server.call(name, fails=None, **arguments)
        for event in set(HANDLERS) & set(json.loads((machine.root / ".claude/settings.json").read_text())["hooks"]):
            told["hook", event] = json.dumps(machine.fire(event, **fields))
            machine.settle()
        return [key for key, text in told.items() if "zebra" in text.lower()]

    assert len(telling()) > 20
    machine.configure('projects.exclude = ["client"]')
    assert telling() == []
    assert "withheld" in machine.deja("log", "--limit", "99").stdout


@pytest.mark.parametrize(
    ("cwd", "entry"),
    [
        ("~/code/Client", "client"),
        ("~/code/client/src", "~/Code/CLIENT"),
        (unicodedata.normalize("NFD", "~/code/Café"), "CAFÉ"),
        ("~/code/café/src", unicodedata.normalize("NFD", "~/code/café")),
        ("~/diary/2026", "diary"),
        ("/Users/nobody/code/client-acme", "~/code/client-*"),
        ("C:\\Users\\sam\\diary", "diary"),
        ("C:\\Users\\sam\\code\\client\\src", "~/code/client"),
        ("D:\\Work\\Client\\src", "d:\\work\\client"),
        ("D:\\Work\\Client", "/mnt/d/work/*"),
    ],
)
@pytest.mark.parametrize("stored", [False, True])
def test_exclusion_holds_in_any_spelling(machine, cwd, entry, stored):
    folder = Path(cwd.replace("~", str(machine.root)))
    if cwd.startswith("~"):
        folder.mkdir(parents=True)
    solved(machine, folder)
    machine.chat("shop").turn("hello")
    if stored:
        assert machine.hits(QUESTION)
    machine.configure(f"projects.exclude = ['{entry}']")
    assert machine.hits(QUESTION) == [] and machine.hits("hello")
    assert stored or said(machine) == ["hello"]


@pytest.mark.parametrize("entry", ["~/code/client-*", "~/code/client-acme/payroll", "client-acme"])
@pytest.mark.parametrize("before", [False, True])
def test_exclusion_holds_for_history_from_another_home(machine, tmp_path, monkeypatch, entry, before):
    laptop = Machine(tmp_path / "laptop")
    (laptop.project("client-acme") / "payroll").mkdir()
    solved(laptop, laptop.project("client-acme") / "payroll")
    laptop.chat("shop").turn("hello")
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(laptop.root))
        saved = exported(laptop)
    machine.configure(f"projects.exclude = ['{entry}']" * before)
    take(machine, saved)
    machine.configure(f"projects.exclude = ['{entry}']")
    assert machine.hits(QUESTION) == [] and machine.hits("hello")


def test_a_title_is_not_kept_for_a_conversation_with_excluded_work(machine):
    machine.configure('projects.exclude = ["client"]')
    chat = machine.chat("shop").turn("restyle the storefront", "Done.")
    chat.cwd = machine.project("client")
    chat.turn("and the zebra bonus?", "In May.")
    ingest(machine)
    chat.cwd = machine.project("shop")
    chat.write(chat.line("ai-title", "", aiTitle="storefront and zebra bonus"))
    chat.write(chat.line("user", "We paid the zebra bonus.", isCompactSummary=True))
    ingest(machine)
    assert b"zebra" not in machine.stored_bytes()
    machine.configure("")
    assert machine.hits("zebra bonus")[0]["title"] == "storefront and zebra bonus"
