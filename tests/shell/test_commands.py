"""Reading shell commands: their steps, whether they hide a failure, and whether two do the same job."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deja.shell import commands


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd api && CI=1 timeout 60s ./bin/check --all 2>&1 | tail -5", [["check", "--all", "2>&1"]]),
        ('grep -r "a && b; make" . | head', []),
        ("git -C ../api log --oneline", []),
        ("git commit -m 'show status'", [["git", "commit", "-m"]]),
        ("kubectl -n shop get pods; docker compose logs web", []),
        ("echo start\nmake lint", [["make", "lint"]]),
        ("cat > run.sh <<'EOF'\nmake it's-not-run\nEOF", []),
        ("sed -i s/a/b/ x.py", [["sed", "-i", "s/a/b/", "x.py"]]),
        ("terraform --help", []),
    ],
)
def test_working_steps_leave_out_what_only_looks(command, expected):
    assert commands.working_steps(command) == expected


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("pytest -q 2>&1", False),
        ("cd api && pytest && echo ok", False),
        ("pytest -k 'a | b'", False),
        ("pytest | tail", True),
        ("pytest || true", True),
        ("pytest; echo done", True),
        ("set -o pipefail; pytest | tail", False),
    ],
)
def test_a_pipe_or_a_later_step_hides_the_exit_status(command, hidden):
    assert commands.hides_status(command) == hidden


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("PORT=1 pytest -k 'a && b' 2>&1 | tail -20", [("", "PORT=1 pytest -k 'a && b'")]),
        ("cd web && cd e2e && pnpm test", [("web/e2e", "pnpm test")]),
        ("(cd web && pnpm build)", [("web", "pnpm build")]),
        ("export TZ=UTC && make test", [("", "export TZ=UTC; make test")]),
        ("source .venv/bin/activate && pytest", [("", "source .venv/bin/activate; pytest")]),
        ("pg_dump shop | gzip > shop.gz", [("", "pg_dump shop | gzip > shop.gz")]),
        ("cat seed.sql | psql shop", [("", "cat seed.sql | psql shop")]),
        ("make migrate || echo failed", []),
        ("git add -A && git commit -m done", []),
        ("for f in *.py; do black $f; done", []),
        ("python - <<EOF\nprint(1)\nEOF", []),
        ("pytest tests/a tests/…", []),
    ],
)
def test_invocations_keep_flags_variables_and_directory(command, expected):
    assert commands.invocations(command) == expected


@pytest.mark.parametrize(
    ("failed", "later", "same"),
    [
        ("pytest tests/test_a.py -x", "uv run pytest tests/test_a.py", True),
        ("pytest tests/test_a.py", "python3 -m pytest", True),
        ("go test ./internal/store", "go test ./...", True),
        ("proxy bun run test", "bun run test", True),
        ("pip install -U x && pytest -q", "pytest", True),
        ("cargo test", "cargo nextest run", True),
        ("pytest tests/test_a.py", "pytest tests/test_b.py", False),
        ("npm run lint", "npm run test", False),
        ("go test ./...", "go build ./...", False),
        ("pip install torch", "pip install numpy", False),
        ("pip install torch", "pip uninstall torch", False),
        ("make deploy", "make", False),
        ("pytest && git add .", "git add .", False),
    ],
)
def test_the_same_job_is_the_same_program_and_task(failed, later, same):
    assert commands.same_job(commands.working_steps(failed), commands.working_steps(later)) == same


@pytest.mark.parametrize("command", ["pytest 2>&1 | deja fix", "uvx deja how x", "python -m deja", "x=$(deja show a)"])
def test_calls_to_deja_are_recognised(command):
    assert commands.calls_deja(command)
    assert not commands.calls_deja("cat deja/cli.py | grep deja")


@given(st.lists(st.sampled_from([*"\"'\\\n;|&()#= ", "&&", "<<", "cd ", "make", "uv run ", "npx", "git ", "$("])))
def test_any_text_can_be_read_as_a_command(pieces):
    command = "".join(pieces)
    working = commands.working_steps(command)
    assert all(working)
    assert commands.same_job(working, working) or not working
    assert len(commands.untrimmed(command)) <= 2 * len(command) + 2
    assert commands.hides_status(command) in (True, False)
    assert all(text for _, text in commands.invocations(command))
