"""install.sh, and `deja install` from a wheel or a git URL. One step needs a package index; the rest run offline."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from deja import __version__
from tests.machine import Machine
from tests.rigs.homes import AWKWARD, put, snapshot
from tests.setup.packages import UV, copy_project, offline, wait_until

QUESTION = "why does flushLedger hang on shutdown"
ON_REQUEST = pytest.mark.skipif(not os.environ.get("TEST_INSTALLERS"), reason="slow: set TEST_INSTALLERS=1")


@pytest.fixture
def machine(tmp_path):
    """A home with a clone in it, and a PATH with the usual tools but no Python and no uv."""
    machine = Machine(tmp_path / AWKWARD)
    copy_project(machine.root / "clone")
    (machine.root / ".claude").mkdir()
    machine.tools = tmp_path / "tools"
    machine.tools.mkdir()
    for name in "sh cat dirname date mkdir mktemp grep rm rmdir mv tail wc git uname basename sed".split():
        (machine.tools / name).symlink_to(shutil.which(name))
    machine.env["PATH"] = f"{machine.root}/.local/bin:{machine.tools}"
    yield machine
    machine.settle()


def equip(machine, wheels, builder="uv"):
    (machine.tools / "python3").symlink_to(os.path.realpath(sys.executable))
    if builder == "uv":
        (machine.tools / "uv").symlink_to(UV or pytest.skip("uv is not installed"))
    machine.env |= offline(wheels)


def run(machine, *command, status=0):
    done = subprocess.run(command, cwd=machine.root, env=machine.env, input="", capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stdout, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(machine, *flags, status=0):
    return run(machine, "sh", "clone/install.sh", *flags, status=status)


def environments(machine):
    return set((machine.root / ".local/lib/deja/envs").iterdir())


def hook_version(machine):
    probe = '{"hook_event_name": "DejaProbe"}'
    return json.loads(subprocess.check_output(machine.hook_command(), input=probe, env=machine.env, text=True))["deja"]


def pretend(machine, change):
    """Put a python3 on PATH that runs a statement first."""
    code = f"import sys; sys.argv = sys.argv[2:]; {change}; exec(sys.stdin.read())"
    (machine.tools / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{code}" "$@"\n')
    (machine.tools / "python3").chmod(0o755)


def history(machine):
    machine.chat().turn(
        QUESTION, "flushLedger waited on a closed queue at shutdown. Fixed by calling drainQueue first."
    )


@pytest.mark.parametrize("builder", ["uv", "venv"])
def test_one_command_sets_up_a_machine_and_another_undoes_it(machine, wheels, builder):
    equip(machine, wheels, builder)
    history(machine)
    assert "The hook answers" in install(machine)
    shutil.rmtree(machine.root / "clone")
    assert "drainQueue" in machine.block(QUESTION)
    assert "closed queue" in run(machine, "deja", "recall", "flushLedger")
    [environment] = environments(machine)
    assert list(environment.glob("lib/*/site-packages/deja/cli/commands/__pycache__/uninstall.*.pyc"))
    machine.settle()
    run(machine, "deja", "uninstall")
    assert not (machine.root / ".local/lib").exists() and not list((machine.root / ".local/bin").iterdir())
    assert os.listdir(machine.root / ".claude") == ["projects"] and os.path.exists(machine.home.store)


def test_an_upgrade_disturbs_neither_settings_nor_what_is_running(machine, wheels):
    equip(machine, wheels)
    install(machine, "--no-index")
    [first] = environments(machine)
    version = machine.root / "clone/deja/__init__.py"
    version.write_text(version.read_text().replace(__version__, "99.0"))
    settings = snapshot(machine, skip=(".local", ".cache", "Library"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["deja", "mcp"], env=machine.env, **pipes) as server:
        upgrade = subprocess.Popen(["sh", "clone/install.sh", "--no-index"], cwd=machine.root, env=machine.env)
        answers = set()
        while upgrade.poll() is None:
            answers.add(hook_version(machine))
        assert (upgrade.returncode, answers) == (0, {__version__, "99.0"})
        assert first in environments(machine)
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        assert "recall" in server.communicate(json.dumps(request) + "\n")[0]
    assert snapshot(machine, skip=(".local", ".cache", "Library")) == settings
    assert "99.0" in run(machine, "deja", "--version")
    install(machine, "--no-index")
    assert len(environments(machine)) == 1


def test_a_failed_upgrade_leaves_the_old_version_working(machine, wheels):
    equip(machine, wheels)
    install(machine, "--no-index")
    before = environments(machine)
    assert "No such option" in install(machine, "--frobnicate", status=2)
    put(machine, "clone/deja/hook/main.py", "def broken(")
    assert "nothing was changed" in install(machine, status=2)
    assert environments(machine) == before
    assert hook_version(machine) == __version__


def test_another_program_named_deja_is_kept(machine, wheels):
    equip(machine, wheels)
    theirs = put(machine, ".local/bin/deja", "#!/bin/sh\necho theirs\n")
    assert "this one is named deja-recall" in install(machine, "--no-index")
    run(machine, "deja-recall", "uninstall", "--purge", "--yes")
    assert list(theirs.parent.iterdir()) == [theirs] and "theirs" in theirs.read_text()


def test_a_dry_run_leaves_nothing_behind(machine, wheels):
    equip(machine, wheels)
    machine.env["TMPDIR"] = str(put(machine, "tmp/keep", "").parent)
    before = snapshot(machine, skip=())
    assert '+    "UserPromptSubmit": [' in install(machine, "--dry-run")
    assert {name for name in snapshot(machine, skip=()) if not name.endswith(".lock")} == set(before)


@pytest.mark.parametrize(
    ("sabotage", "remedy"),
    [
        (None, "needs Python 3.10 or newer"),
        ("sys.version_info = (3, 9, 18)", "needs Python 3.10 or newer"),
        ("sys.abiflags = 't'", "free-threaded"),
        ("sys.modules['ensurepip'] = None", "python3-venv"),
        ("sys.modules['_sqlite3'] = None", "no SQLite with FTS5"),
    ],
)
def test_what_python_lacks_is_named_with_a_remedy(machine, sabotage, remedy):
    if sabotage:
        pretend(machine, sabotage)
    before = snapshot(machine, skip=())
    assert remedy in install(machine, status=2)
    assert snapshot(machine, skip=()) == before


def test_a_free_threaded_python_is_passed_over(machine, wheels):
    equip(machine, wheels)
    (machine.tools / "python3").rename(machine.tools / "python")
    pretend(machine, "sys.abiflags = 't'")
    assert f"on Python {machine.tools}/python..." in install(machine, "--no-index")


def as_git_url(machine, source):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "deja"]):
        machine.git(*arguments, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize(
    ("tool", "source"),
    [
        pytest.param(tool, source, marks=() if (tool, source) == ("uv", "git") else ON_REQUEST)
        for tool in ("uv", "pipx", "pip")
        for source in ("wheel", "git")
    ],
)
def test_a_package_manager_installs_and_upgrades_it(machine, wheels, tmp_path, tool, source):
    equip(machine, wheels)
    history(machine)
    if tool == "pip":
        run(
            machine, "python3", "-m", "venv", tmp_path / "venv"
        )  # pip's scripts cannot start in a home with $ in its name
        machine.env["PATH"] += f":{tmp_path}/venv/bin"
    command = {
        "uv": ["uv", "tool", "install", "--reinstall"],
        "pipx": [sys.executable, "-m", "pipx", "install", "--force"],
        "pip": ["pip", "install", "--upgrade"],
    }[tool]
    project, [wheel] = copy_project(tmp_path / "project"), wheels.glob("deja_recall-*.whl")
    run(machine, *command, as_git_url(machine, project) if source == "git" else wheel)
    run(machine, "deja", "install", "--agent", "claude", "--agent", "pi")
    assert "drainQueue" in machine.block(QUESTION)
    machine.settle()

    for path, old, new in (
        ("__init__.py", __version__, "99.0"),
        ("setup/parts/hooks.py", '"PreCompact"', '"PostCompact"'),
    ):
        (project / "deja" / path).write_text((project / "deja" / path).read_text().replace(old, new))
    if source == "wheel":
        run(machine, "uv", "build", "--wheel", project)
    run(machine, *command, as_git_url(machine, project) if source == "git" else next(project.glob("dist/*.whl")))
    mark = machine.root / ".local/lib/deja/build"
    before = mark.read_bytes()

    def is_finished():
        machine.fire("Stop")
        machine.settle()
        return mark.read_bytes() != before and b"unfinished" not in mark.read_bytes()

    wait_until(is_finished)
    assert "PostCompact" in (machine.root / ".claude/settings.json").read_text()
    assert hook_version(machine) == "99.0" and "drainQueue" in machine.block(QUESTION)
    assert list(tmp_path.rglob("site-packages/deja/cli/commands/__pycache__/uninstall.*.pyc"))
