"""What the config excludes reaches no command, tool, hook or page, however it is spelled."""

import json
import unicodedata
from pathlib import Path

import click
import pytest

from deja.cli.group import cli
from deja.hook.events import HANDLERS
from deja.mcp.tools import HANDLERS as TOOLS
from tests.machine import Machine, edit, run
from tests.mcp_client import Server
from tests.metered import Metered
from tests.stores import QUESTION, exported, ingest, said, short, solved, take

ERROR = "ModuleNotFoundError: No module named 'psycopg2'"


def runnable(command, path=()):
    """Each command and subcommand, as it is typed."""
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield " ".join(path)
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from runnable(command.get_command(context, name), (*path, name))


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
    saved = machine.root / "saved.jsonl"
    machine.deja("export", saved)
    commands = {
        "recall": [["salaries"], ["storefront"], ["--budget", "900", "salaries"]],
        "show": [[each] for each in ids],
        "why": [[], [ERROR], ["--opening"], ["--file", "../client/pay.py"], ["--subagent", "salaries ledger"]],
        "lessons": [["--json"]],
        "browse": [["--json"], ["--json", "storefront"]],
        "list": [["--json"]],
        "help": [[]],
        "resume": [["--json", each] for each in ids],
        "handoff": [[each] for each in ids],
        "share": [[each] for each in ids],
        "restore": [["../client/pay.py", "--list"]],
        "reject": [["--list"], [ids[0]], ["--undo", ids[0]]],
        "lessons drop": [["0"]],
        "lessons add": [["0"]],
        "fix": [[ERROR]],
        "how": [["--json"]],
        "blame": [["../client/pay.py"]],
        "digest": [[], ["client"], ["salaries"]],
        "remember": [["Borders are grey."]],
        "notes list": [[]],
        "notes show": [["client"]],
        "notes edit": [[]],
        "notes remove": [[f"{ids[0]}:1"]],
        "notes log": [[]],
        "install": [["--dry-run"]],
        "uninstall": [["--dry-run"]],
        "doctor": [["--json"]],
        "index": [[]],
        "projects": [["--json"]],
        "projects merge": [["client", "client"]],
        "projects split": [["client"]],
        "forget": [["--dry-run", "--matching", "salaries"]],
        "export": [["-"]],
        "import": [["--dry-run", saved]],
        "stats": [["--json"]],
        "sync": [["--status"]],
        "log": [["--json", "--limit", "99"]],
        "budget": [[each] for each in ids],
        "view": [["--no-open"]],  # the page is read below
        "mcp": [],  # its tools are called below
        **{f"bench {name}": [] for name in ("recall", "context", "speed", "compaction")},  # in a home of their own
    }
    tools = {
        "recall": [{"query": "salaries storefront", "all": True}, {"all": True}],
        "show": [{"id": each} for each in (*ids, "client")],
        "digest": [{"subject": "client"}, {}],
        "fix": [{"error": ERROR}],
        "how": [{"what": "install"}],
        "blame": [{"path": "../client/pay.py"}],
        "reject": [{"id": ids[0], "undo": True}],
        "remember": [{"text": "Borders are thin."}],
    }
    events = {
        "UserPromptSubmit": [{"prompt": ERROR}],
        "PostToolUseFailure": [{"tool_input": {"command": "make"}, "error": ERROR}],
        "SessionStart": [{"source": "startup"}, {"source": "compact", "session": private.session}],
        "PostToolUse": [{"tool_input": {"command": "make | tail"}, "tool_response": ERROR}],
        "PreToolUse": [
            {"tool_name": "Read", "tool_input": {"file_path": str(private.cwd / "pay.py")}},
            {"tool_name": "Agent", "tool_input": {"prompt": "salaries late ledger"}, "session": "parent"},
        ],
        "SubagentStart": [{"agent_id": "a", "session": "parent"}],
        "PreCompact": [{"session": private.session}],
        **{name: [{}] for name in ("Stop", "SessionEnd", "AfterAgent", "agentStop", "sessionEnd")},
    }
    assert (set(commands), set(tools), set(events)) == (set(runnable(cli)), set(TOOLS), set(HANDLERS))

    def outputs():
        for name, calls in commands.items():
            for arguments in calls:
                done = machine.deja(*name.split(), *arguments, cwd="shop", env={"EDITOR": "cat"}, status=None)
                yield name, done.stdout + done.stderr
        yield "the page", Path(machine.home.page).read_text()
        with Server(machine) as server:
            for name, calls in tools.items():
                yield from ((f"mcp {name}", server.call(name, fails=None, **arguments)) for arguments in calls)
        for name, calls in events.items():
            for fields in calls:  # one command is registered for all, and the payload names the event
                yield name, json.dumps(machine.fire("UserPromptSubmit", hook_event_name=name, **fields))
                machine.settle()

    def telling(config):
        machine.configure(f"hook.digest = true\n{config}")
        ingest(machine)
        return {name for name, text in outputs() if "zebra" in text.lower()}

    assert telling("") >= {
        *("recall", "show", "why", "fix", "blame", "digest", "notes list", "notes show", "notes log", "forget"),
        *("export", "log", "budget", "the page", "mcp recall", "mcp show", "mcp digest", "mcp fix", "mcp blame"),
        *("browse", "list", "resume", "handoff", "share"),
        *("UserPromptSubmit", "PostToolUseFailure", "SessionStart"),
    }
    assert telling('projects.exclude = ["client"]') == {"export"}  # which is how its history is saved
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
