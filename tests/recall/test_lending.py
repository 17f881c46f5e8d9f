"""A fix that crosses projects carries only the fix."""

import json

import pytest

from tests.machine import edit, run
from tests.mcp_client import Server
from tests.stores import ingest, with_remote

ERROR = "ModuleNotFoundError: No module named 'psycopg2'"
CLOSING = "The export ran. It lists 214 staff in Leeds to be dismissed."
PRIVATE = ("acme", "layoffs", "Leeds", "hr-prod", "10.4.0.7", "/srv", "payroll", "9c41d7e0", "dismiss", "bastion")


def everywhere(machine):
    """What the prompt hook, the failure hook, MCP and the command line say of the error in another project."""
    ingest(machine)
    failed = {"tool_name": "Bash", "tool_input": {"command": "python fit.py"}, "error": f"Exit code 1\n{ERROR}"}
    with Server(machine) as server:
        asked = server.call("fix", error=ERROR)
    return {
        "prompt": machine.block(ERROR),
        "failure": json.dumps(machine.fire("PostToolUseFailure", **failed)),
        "mcp": asked,
        "cli": machine.deja("fix", ERROR, cwd="shop", status=None).stdout,
        "json": machine.deja("fix", "--json", ERROR, cwd="shop", status=None).stdout,
    }


@pytest.mark.parametrize(
    "step",
    [
        "The psycopg2 driver is missing from the Acme image on hr-prod.example.internal (10.4.0.7), see /srv/hr/img.",
        run("pip install psycopg2-binary --index-url https://hr-prod.example.com/simple --target /srv/site"),
        run("pip install psycopg2-binary && ssh bastion touch payroll.csv"),
        run("KEY=9c41d7e0-2ab3 pip install psycopg2-binary --tag 'for the staff in Leeds whom we dismiss'"),
        edit("payroll/setup.py", "deps = []", "deps = ['Leeds']"),
    ],
)
def test_nothing_that_tells_whose_work_it_was_crosses(machine, step):
    chat = machine.chat("acme-layoffs")
    remedy = [] if "pip install" in str(step) else [run("pip install psycopg2-binary")]
    job = "python payroll.py"
    chat.turn("run the export", run(job, ERROR, 1), step, *remedy, run(job), CLOSING)
    chat.write(chat.line("ai-title", "", aiTitle="Acme layoffs"))
    for channel, said in everywhere(machine).items():
        assert "pip install psycopg2-binary" in said, channel
        assert [word for word in PRIVATE if word.lower() in said.lower()] == [], channel


def test_the_sentence_that_gives_the_remedy_crosses_without_the_rest_of_its_message(machine):
    steps = run("make", ERROR, 1), edit("setup.py", "[]", "['psycopg2-binary']"), run("make")
    machine.chat("ledger").turn("build", *steps, f"Adding `psycopg2-binary` fixed it. {CLOSING}")
    for channel, said in everywhere(machine).items():
        assert "Adding `psycopg2-binary` fixed it." in said and "Leeds" not in said, channel


@pytest.mark.parametrize(("owner", "crosses"), [("example.com/acme", True), ("example.com/globex", False)])
@pytest.mark.parametrize("known", [False, True])
def test_nothing_crosses_unasked_between_different_owners(machine, owner, crosses, known):
    lender = with_remote(machine, "ledger", "git@example.com:acme/ledger.git")
    with_remote(machine, "shop", f"https://{owner}/shop")
    if known:
        machine.chat("shop").turn("hello")
    machine.chat(lender).turn("build", run("make", ERROR, 1), run("pip install psycopg2-binary"), run("make"))
    told = {channel for channel, said in everywhere(machine).items() if "psycopg2-binary" in said}
    assert told == {"cli", "json"} | ({"prompt", "failure", "mcp"} if crosses else set())


def test_a_sentence_that_names_the_last_part_of_what_an_edit_wrote_is_about_the_fix(machine):
    error = 'ERROR: prepared statement "stmtcache_4f1a" already exists (SQLSTATE 42P05)'
    machine.chat("parcels").turn(
        f"the logs say\n{error}",
        edit("db.go", "cfg.MaxConns = 20", "cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec"),
        run("go test ./..."),
        "Set the default mode to `QueryExecModeExec`.",
    )
    machine.chat("shop").turn("tidy the imports", "Sorted them.")
    machine.deja("index")
    assert "QueryExecModeExec" in machine.block(error.replace("4f1a", "77c2"))
