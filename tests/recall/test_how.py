"""`deja how`: the invocations that really worked."""

from deja.recall.digest.recurring import recurring_errors
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import run

ITEST = "DB_PORT=5544 pytest tests/integration -p no:xdist"


def how(machine, *words, cwd="shop"):
    return machine.json("how", *words, cwd=cwd, status=None)["commands"]


def commands(machine, *words, cwd="shop"):
    return [found["command"] for found in how(machine, *words, cwd=cwd)]


def test_a_command_comes_with_its_variables_directory_count_and_date(machine):
    machine.chat(date="2026-03-04").turn("check", run(f"cd api && {ITEST} 2>&1 | tail -20"), run("make docs"))
    machine.chat(machine.project() / "api", "2026-05-06").turn("again", run(ITEST, purpose="Run against Postgres"))
    [found] = how(machine, "integration", "tests")
    assert (found["command"], found["directory"], found["successes"]) == (ITEST, "api", 2)
    assert found["time"].startswith("2026-05-06")
    shown = machine.deja("how", "postgres", cwd="shop").stdout
    assert f"ran ok: {ITEST} (in api)" in shown and "worked 2 times" in shown


def test_a_command_that_begins_with_the_query_comes_first(machine):
    machine.chat().turn("check", run("ssh -G build-host"), *[run("gofmt -w ssh.go")] * 4)
    assert commands(machine, "ssh -G")[0] == "ssh -G build-host"


def test_failed_commands_are_never_offered(machine):
    machine.chat().turn(
        "deploy it",
        run("make deploy", "no rule", 2),
        run("./deploy.sh | tail", "fatal: no credentials"),
        run("./deploy.py || true"),
        run("just deploy staging"),
    )
    assert commands(machine, "deploy") == ["just deploy staging"]


def test_a_command_that_has_failed_since_says_so(machine):
    machine.chat(date="2026-03-04").turn("ship", run("make deploy"))
    machine.chat(date="2026-04-05").turn("ship", run("make deploy", "no rule", 2))
    assert "worked once, but failed on 2026-04-05" in machine.deja("how", "deploy", cwd="shop").stdout


def test_errors_logged_by_a_command_that_exits_0_do_not_count_against_it(machine):
    machine.chat().turn("test", run("bun test", "error: fake database is down\n12 pass"))
    assert commands(machine, "test") == ["bun test"]


def test_a_command_is_found_by_the_words_around_it(machine):
    machine.chat().turn("regenerate the protobuf stubs", run("make gen"))
    machine.chat().turn("go", "This rotates the signing keys:", run("./bin/rk --all"))
    machine.chat().turn("backfill february", run("airflow trigger", "banner", 1)).turn("slower", run("./refill -j2"))
    assert commands(machine, "protobuf stubs") == ["make gen"]
    assert commands(machine, "rotate signing keys") == ["./bin/rk --all"]
    assert commands(machine, "backfill") == ["./refill -j2"]
    machine.deja("how", "compile", "shaders", cwd="shop", status=1)


def test_a_step_comes_with_the_chain_that_it_needs(machine):
    chain = f"docker compose up -d && {ITEST}"
    machine.chat().turn("go", run(chain))
    assert how(machine, "integration")[0]["part_of"] == chain


def test_the_usual_command_comes_first_and_the_rejected_one_last(machine):
    for _ in range(3):
        machine.chat().turn("check", run("cargo test --workspace"))
    machine.chat(date="2026-06-01").turn("check", run("cargo test one_case"))
    chat = machine.chat().turn("update snapshots", run("cargo insta accept"), "The snapshots are accepted.")
    chat.turn("revert, that is wrong", run("COLUMNS=100 cargo insta test --accept"), "The snapshots are narrow now.")
    assert commands(machine, "test")[0] == commands(machine)[0] == "cargo test --workspace"
    assert commands(machine, "snapshots")[0] == "COLUMNS=100 cargo insta test --accept"


def test_other_projects_commands_stay_there(machine):
    machine.chat("ledger").turn("ship", run("make deploy"))
    machine.chat().turn("hello", "Hello.")
    assert commands(machine, "deploy") == []
    assert "no history" in machine.deja("how", "deploy", cwd="new", status=1).stderr
    assert commands(machine, "--deploy", '"OR', cwd="ledger") == ["make deploy"]


def test_errors_that_recur_across_conversations_come_with_their_fix(machine):
    error = "Error: connect ECONNREFUSED 127.0.0.1:5432"
    machine.chat().turn("test", run("npm test", error, 1), run("docker compose up -d db"), run("npm test"))
    machine.chat().turn("test", run("npm test", error, 1), run("npm start", "Error: tariff file is corrupt", 1))
    machine.deja("index")
    with Store(machine.home) as store:
        [found] = recurring_errors(Scope.for_agent(store, str(machine.project())))
    assert (found.line, found.conversations, found.fix.commands) == (error, 2, ["docker compose up -d db"])


def test_a_formatter_is_not_found_by_the_names_of_its_files(machine):
    steps = [run("gofmt -w internal/integration_test.go")] * 9
    machine.chat().turn("go on", *steps, run("go test -run Integration ./internal"))
    assert commands(machine, "integration", "tests") == ["go test -run Integration ./internal"]


def test_the_plainest_variant_of_a_job_leads_and_the_others_do_not_fill_the_list(machine):
    narrow = [run(f"go test -run TestIntegration{name} -v") for name in ("PruneTags", "AllRefsBatched", "LimitFails")]
    machine.chat().turn("check", run("go test -run TestIntegration"), *narrow, run("make integration-test"))
    found = commands(machine, "integration", "tests")
    assert set(found[:2]) == {"go test -run TestIntegration", "make integration-test"} and len(found) == 3


def test_a_command_that_the_agent_only_suggested_is_shown_as_such(machine):
    told = "Restart the model server with a larger window:\n```bash\nllama-server -m m.gguf -c 131072\n```"
    machine.chat().turn("it overflows", told).turn("and?", "The log:\n```\n1a477f8 Let the model server retry\n```")
    found = machine.json("how", "model", "server", cwd="shop")
    assert found["commands"] == [] and ["-c 131072" in one["text"] for one in found["suggested"]] == [True]
    shown = machine.deja("how", "model", "server", cwd="shop").stdout
    assert "suggested, not run" in shown and "ran ok" not in shown
