import pytest

from deja.shell import reads
from tests.machine import call, edit, run
from tests.metered import Metered, report, words


def read(path, tokens, **given):
    return call("Read", {"file_path": path, **given}, words(tokens))


def reasons(machine, *steps, prompt="go"):
    """What is held against a conversation of one reply for each step."""
    chat = Metered(machine).ask(prompt)
    for n, step in enumerate([*steps, "Finished."]):
        chat.reply(10_000 + 5000 * n, step)
    return sorted((item["reason"], item["subject"]) for item in report(machine, "budget", chat.session)["avoidable"])


def test_a_result_is_paid_for_by_every_later_reply_until_a_compaction(machine):
    chat = Metered(machine).ask("go").reply(10_000, read("a.py", 3000), read("b.py", 2000))
    chat.reply(15_000, "Now the third.", read("c.py", 2500)).reply(17_600).ask("more").reply(17_700)
    chat.compact().ask("and more").reply(11_000, "I used a.py, b.py and c.py.")
    items = report(machine, "budget", chat.session)["avoidable"]
    assert [(item["subject"], item["times_sent"], item["estimated_tokens_sent"]) for item in items] == [
        ("a.py", 3, 9000),
        ("b.py", 3, 6000),
        ("c.py", 2, 5000),
    ]
    assert "whole file" in machine.deja("budget", chat.session).stdout


def test_only_a_large_file_read_whole_is_listed(machine):
    steps = [
        read("big.py", 3000),
        read("small.py", 900),
        read("part.py", 3000, limit=400),
        run("cat c.go", words(3000)),
    ]
    found = reasons(machine, *steps, "See big.py, small.py, part.py and c.go.")
    assert found == [("whole_file", "big.py"), ("whole_file", "c.go")]


def test_a_file_is_read_again_only_if_nothing_can_have_changed_it(machine):
    steps = [read(name, 600) for name in ("same.py", "edited.py", "formatted.py")]
    changes = [edit("edited.py", "a", "b"), run("black formatted.py")]
    ranges = [run(f"sed -n '{lines}p' long.go", words(600)) for lines in ("1,90", "91,180", "1,90")]
    found = reasons(machine, *steps, *changes, *steps, *ranges, "same.py edited.py formatted.py long.go")
    assert found == [("read_again", "long.go"), ("read_again", "same.py")]


def test_a_file_is_unused_if_nobody_asked_for_it_and_the_agent_never_came_back_to_it(machine):
    steps = [read(f"src/{name}.py", 600) for name in ("ignored", "asked", "edited", "cited", "tested")]
    later = [edit("src/edited.py", "a", "b"), "The cause is in cited.py.", run("pytest src/tested.py")]
    assert reasons(machine, *steps, *later, prompt="explain @asked.py") == [("never_used", "src/ignored.py")]


def test_long_failures_and_broad_searches_are_listed(machine):
    steps = [run("pytest", words(900), exit=1), run("mypy", "one error", exit=1), run("make", words(900))]
    steps += [
        call("Grep", {"pattern": "user"}, words(900)),
        call("Grep", {"pattern": "id", "glob": "*.py"}, words(900)),
    ]
    assert reasons(machine, *steps, run("rg -n order .", words(900))) == [
        ("failed_output", "pytest"),
        ("unfiltered_search", "Grep user"),
        ("unfiltered_search", "rg -n order ."),
    ]


def test_servers_that_were_never_called_are_named(machine):
    chat = Metered(machine).attach("linear", "linear-old", "deja", "slack").ask("go")
    chat.reply(10_000, call("mcp__linear__issue", {}), call("mcp__deja__recall", {})).reply(10_100)
    chat.subagent("post it", 500).reply(600, call("mcp__slack__post", {}))
    assert report(machine, "budget", chat.session)["unused_mcp_servers"] == ["linear-old"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat 'my notes.md' 2>/dev/null", ("my notes.md", True)),
        ("nl -ba a.go | sed -n '1,80p'", ("a.go", False)),
        ("sed -n '1,220p' src/a.go", ("src/a.go", False)),
        ("tail -n 40 build.log", ("build.log", False)),
        ("sed -i s/a/b/ a.go", None),
        ("cat a.go > b.go", None),
        ("cat a.json | jq .name", None),
        ("cat a.go && make", None),
        ("cat 'unclosed", None),
        ("", None),
    ],
)
def test_commands_that_only_read_a_file(command, expected):
    assert reads.file_read(command) == expected


@pytest.mark.parametrize(
    "command", ["rg -n 'a|b'", "grep -rn -C 3 x ./", "git grep x", "rg --files", "find .", "ls -R"]
)
def test_searches_of_everything(command):
    assert reads.is_unfiltered_search(command)


@pytest.mark.parametrize(
    "command",
    [
        "rg x src",
        "rg x | head",
        "rg -l x",
        "rg -tpy x",
        "grep -r --include=*.go x .",
        "find . -name a",
        "ls",
        "git log",
    ],
)
def test_narrowed_searches_and_other_commands(command):
    assert not reads.is_unfiltered_search(command)
