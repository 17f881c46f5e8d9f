"""What keeps going wrong is learnt from the history, told to new conversations, and let go of when it stops."""

import pytest

from deja.evidence.block import framed
from deja.recall.moments.opening import opening
from deja.store.reader import Store
from deja.store.scope import Scope
from tests.machine import edit, run
from tests.stores import ingest, with_remote

STAT = "unknown flag: --stat"
IGNORED = "The following paths are ignored by one of your .gitignore files:\ndocs/plans"


def day(n):
    return f"2026-03-{n:02}"


def opens(machine, project="shop", agent="claude"):
    ingest(machine)
    with Store(machine.home) as store:
        return framed(opening(Scope.for_agent(store, str(machine.folder(project))), agent).entries)


def slip(machine, n, project="shop"):
    steps = run(f"gh pr diff {n} --stat", STAT, exit=1), run(f"gh pr diff {n} --name-only")
    return machine.chat(project, day(n)).turn(f"review pull request {n}", *steps, "It touches three files.")


def says(machine, *prompts):
    for n, prompt in enumerate(prompts, 1):
        machine.chat(date=day(n)).turn(f"rework module m{n}x", "Reworked.").turn(prompt, "Understood.")


def test_a_slip_becomes_a_lesson_in_its_second_conversation(machine):
    slip(machine, 1).turn("and the other one", run("gh pr diff 9 --stat", STAT, exit=1))
    assert opens(machine) == ""
    slip(machine, 2)
    lines = opens(machine).split("\n")
    assert lines[1].endswith("] failed: gh pr diff 2 --stat (2 conversations)")
    assert lines[2:4] == [f"error: {STAT}", "then ran ok: gh pr diff 2 --name-only"]


@pytest.mark.parametrize(
    ("command", "output", "then", "remedy"),
    [
        ("cat -A app.py | head -5", "cat: illegal option -- A\nusage: cat [-v]", "cat -v app.py | head -5", "cat -v"),
        ("wrap bun test 2>&1 | tail -9", "error: unrecognized subcommand 'bun'", "bun test | tail", "bun test"),
        ("pytest 2>&1 | tail", "E   ModuleNotFoundError: No module named 'shop'", "uv run pytest", "uv run pytest"),
        ("wrap bun test || bun test", "error: unrecognized subcommand 'bun'\n3 pass", "ls", "bun test"),
        (
            "grep -r x --include=*.go | wc",
            "(eval):1: no matches found: --include=*.go",
            'grep -r x --include="*.go"',
            '"*',
        ),
    ],
)
def test_a_failure_that_exits_0_is_learnt_with_what_worked(machine, command, output, then, remedy):
    for n in (1, 2):
        machine.chat(date=day(n)).turn(f"task {n}", run(command, output), run(then), "Done.")
    assert remedy in opens(machine).partition("then ran ok: ")[2]


@pytest.mark.parametrize(
    ("command", "output", "then"),
    [
        ("make test", "make: *** No rule to make target 'test'. Stop.", "make check"),
        ("npm install", 'npm error Unsupported URL Type "workspace:"', "pnpm install"),
        ("rspec spec/a_spec.rb", "LoadError: cannot load such file -- helper", "bundle exec rspec spec/a_spec.rb"),
        ("cargo test", "error: could not find `Cargo.toml` in any parent directory", "cd core && cargo test"),
        ("pytest -q", "KeyError: 'DATABASE_URL'", "DATABASE_URL=sqlite:// pytest -q"),
        ("sed -i 's/a/b/' f.txt", 'sed: 1: "f.txt": invalid command code f', "sed -i '' 's/a/b/' f.txt"),
        ("python -m pytest a.py", "/usr/bin/python: No module named pytest", "uv run pytest a.py -x"),
        ("python sync.py", "ModuleNotFoundError: No module named 'yaml'", ".venv/bin/python sync.py"),
        ("npm run build", "sh: vite: command not found", "npm install"),
        ("yarn build", "This project is configured to use pnpm", "pnpm build"),
        ("terraform plan", 'Error: initialization required, please run "terraform init"', "terraform init"),
    ],
)
def test_what_worked_instead_is_learnt_and_using_it_does_not_retire_the_lesson(machine, command, output, then):
    again = [run(command)] * (then in ("terraform init", "npm install"))
    for n in (1, 2):
        machine.chat(date=day(n)).turn(f"task {n}", run(command, output, exit=1), run(then), *again, "Done.")
    for n in (3, 4, 5):
        machine.chat(date=day(n)).turn(f"task {n}", run(then), "Done.")
    assert f"\nthen ran ok: {then}\n" in opens(machine)


@pytest.mark.parametrize(
    ("output", "then"),
    [
        ("FAILED tests/test_a.py::test_sum - assert 1 == 2", "uv run pytest tests/test_a.py"),
        ("OSError: the disk is not ready", "ruff check tests/test_a.py"),
    ],
)
def test_a_failing_test_or_another_job_is_no_lesson(machine, output, then):
    for n in (1, 2):
        machine.chat(date=day(n)).turn(f"task {n}", run("pytest tests/test_a.py", output, exit=1), run(then), "Done.")
    assert opens(machine) == ""


@pytest.mark.parametrize(
    ("first", "second", "reversal"),
    [
        ("use pnpm, not npm", "no, we use pnpm here, not npm", "use npm, not pnpm"),
        ("Use tabs instead of spaces", "again: use tabs instead of spaces", "use spaces instead of tabs"),
        ("never push to main", "I told you not to push to main", "you can push to main"),
    ],
)
def test_an_instruction_is_known_in_other_words_and_retires_when_turned_round(machine, first, second, reversal):
    says(machine, first, second)
    assert "(2 conversations)" in opens(machine)
    machine.chat(date=day(5)).turn("rework the cart", "Reworked.").turn(reversal, "Understood.")
    assert opens(machine) == ""


def test_a_file_that_quotes_such_an_error_is_no_failure(machine):
    for n in (1, 2):
        machine.chat(date=day(n)).turn(f"task {n}", run("cat notes.txt | head", "tar: illegal option -- z"), "Read.")
    assert opens(machine) == ""


def test_errors_that_were_fixed_in_the_code_teach_nothing_about_the_command(machine):
    for n in (1, 2, 3):
        steps = run("go build", 'a.go:6:2: "fmt" imported and not used', 1), "`fmt` is unused.", edit("a.go", "fmt", "")
        machine.chat(date=day(n)).turn(f"task {n}", *steps, run("go build"))
    assert "failed" not in opens(machine)


def test_a_lesson_quotes_the_reason_that_conversations_agree_on(machine):
    reasons = ("Perhaps the disk is slow.", "`docs/plans` is gitignored on purpose.", "`docs/plans` is gitignored.")
    for n, reason in enumerate(reasons, 1):
        steps = run(f"git add a.md docs/plans/p{n}.md", IGNORED, exit=1), reason, run("git add a.md")
        machine.chat(date=day(n)).turn(f"task {n}", *steps)
    block = opens(machine)
    assert "is gitignored" in block
    assert "disk" not in block
    machine.chat(date=day(4)).turn("force it", run("git add -f docs/plans/p4.md"))
    assert "is gitignored" in opens(machine)


def test_a_lesson_retires_when_the_command_starts_to_work(machine):
    slip(machine, 1), slip(machine, 2)
    machine.chat(date=day(3)).turn("review", run("gh pr diff 3"))
    assert "--stat" in opens(machine)
    machine.chat(date=day(4)).turn("review", run("gh pr diff 4 --stat", "3 files changed"))
    assert opens(machine) == ""


def test_age_counts_from_the_projects_newest_activity(machine):
    slip(machine, 1), slip(machine, 2)
    assert "--stat" in opens(machine)
    machine.chat(date="2026-10-01").turn("restyle the storefront", "Restyled.")
    assert opens(machine) == ""


def test_an_instruction_given_twice_is_a_lesson_until_the_user_says_otherwise(machine):
    says(machine, "no, don't add co-author lines to commits", "ok. Please don't add co-author lines to the commits.")
    assert "user: don't add co-author lines to the commits (2 conversations)" in opens(machine)
    machine.chat(date=day(9)).turn("add co-author lines to commits", "Will do.")
    assert opens(machine) == ""


@pytest.mark.parametrize(
    "prompt", ["commit this and create a PR", "go ahead", "why is the lint job failing?", "the limits are reset"]
)
def test_errands_questions_and_remarks_are_no_instructions(machine, prompt):
    says(machine, *[prompt] * 5)
    assert opens(machine) == ""


def test_a_lesson_about_the_machine_holds_in_other_projects_within_the_rules(machine):
    for name, remote in (("shop", "acme/shop"), ("blog", "acme/blog"), ("bank", "other/bank")):
        with_remote(machine, name, f"git@example.com:{remote}.git")
    for n, project in ((1, "shop"), (2, "shop")):
        steps = run("cat -A secret/payroll.csv", "cat: illegal option -- A", 1), run("cat -v secret/payroll.csv")
        machine.chat(project, day(n)).turn("look at the tabs", *steps)
        steps = run(f"git add docs/plans/p{n}.md a", IGNORED, exit=1), run("git add a")
        machine.chat(project, day(n)).turn("commit", *steps)
    assert "docs/plans" in opens(machine)
    block = opens(machine, "blog")
    assert "cat -A" in block
    assert "payroll" not in block
    assert "docs/plans" not in block
    assert opens(machine, "bank") == ""
    machine.configure('[projects]\nisolate = ["shop"]\n')
    assert opens(machine, "blog") == ""


def test_one_slip_in_each_of_two_projects_is_a_lesson(machine):
    slip(machine, 1), slip(machine, 2, "blog")
    assert "--stat (2 conversations)" in opens(machine)


def test_what_the_agents_own_instruction_file_says_is_not_repeated(machine):
    slip(machine, 1), slip(machine, 2)
    says(machine, "always use pnpm, never npm", "always use pnpm, never npm!")
    (machine.project() / "CLAUDE.md").write_text("Review with `gh pr diff --stat`.\n@AGENTS.md\n")
    assert "--stat" in opens(machine)
    (machine.project() / "AGENTS.md").write_text("- `gh pr diff` does not take `--stat`.\n- Use pnpm and never npm.\n")
    assert opens(machine) == ""
    assert "pnpm" in opens(machine, agent="gemini")


def test_lessons_are_listed_dropped_and_written_down(machine):
    sessions = [slip(machine, n).session for n in (1, 2)]
    (lesson,) = machine.json("lessons", cwd="shop")["lessons"]
    assert (lesson["conversations"], lesson["wasted_calls"], lesson["error"]) == (2, 2, STAT)
    assert {machine.json("show", source)["session"] for source in lesson["sources"]} == set(sessions)
    assert "2 wasted calls" in machine.deja("lessons", cwd="shop").stdout

    machine.deja("lessons", "drop", lesson["id"], cwd="shop")
    machine.deja("index", "--rebuild")
    assert opens(machine) == ""
    machine.deja("lessons", "drop", "--undo", lesson["id"], cwd="shop")

    file = machine.project() / "CLAUDE.md"
    file.write_bytes(b"# Shop\r\n\r\nBe brief.")
    assert "--yes" in machine.deja("lessons", "add", lesson["id"], cwd="shop", status=2).stderr
    assert "--stat" in opens(machine)
    for _ in range(2):
        machine.deja("lessons", "add", "--yes", lesson["id"], cwd="shop")
    assert file.read_bytes().startswith(b"# Shop\r\n\r\nBe brief.\r\n\r\n- `gh pr diff 2 --stat` fails")
    assert file.read_bytes().count(b"gh pr diff 2 --stat") == 1
    assert opens(machine) == ""
    assert "`deja lessons` lists" in machine.deja("lessons", "drop", "zzz", cwd="shop", status=2).stderr


def test_forgetting_a_conversation_unlearns_its_lesson(machine):
    slip(machine, 1)
    machine.deja("forget", "--yes", slip(machine, 2).session)
    assert opens(machine) == ""


def test_the_remedy_is_what_changed_things_and_not_the_checks_after_it(machine):
    for n in (1, 2):
        steps = run("bun run lint", "error: 4 problems", 1), run("bun run tidy"), run("bun run test && bun run lint")
        machine.chat(date=day(n)).turn(f"task {n}", *steps)
    assert [line for line in opens(machine).split("\n") if line.startswith("then")] == ["then ran ok: bun run tidy"]


@pytest.mark.parametrize(
    "operand", ['"resolveCreds"', "resolveCreds", "'the payroll run'", "-e payroll", "--regexp=payroll"]
)
def test_another_project_is_not_told_what_a_command_worked_on(machine, operand):
    error = "(eval):1: no matches found: --include=*.go"
    for n in (1, 2):
        steps = run(f"grep -rn {operand} --include=*.go", error, 1), run(f'grep -rn {operand} --include="*.go"')
        machine.chat("shop", day(n)).turn("find it", *steps)
    assert operand in opens(machine)
    block = opens(machine, "blog")
    assert f"error: {error}\n" in block and '… --include="*.go"' in block
    assert "Creds" not in block and "payroll" not in block and " run" not in block
