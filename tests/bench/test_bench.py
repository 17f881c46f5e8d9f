"""The benchmarks keep to their own home, repeat with their seed, and count what they say they count."""

import json
import os
import re
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from deja.bench import bulk, context
from deja.bench.history import Case
from deja.bench.processes import DEJA, Hook, timed
from deja.bench.sandbox import sandbox
from deja.errors import DejaError
from deja.reports.measures import estimate_text, percentile
from deja.store.log import log
from tests.histories import lay_out

QUICK = ("--mb", 2, "--prompts", 6, "--conversations", 20)
COMMANDS = ("search", "list", "how", "fix", "blame", "digest", "digest_subject", "lessons")


def bench_json(machine, *args, **options):
    return json.loads(machine.deja("bench", *args, "--json", **options).stdout)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def relocated(machine):
    """Variables that lead to a user's history, data and config."""
    machine.chat().turn("why is the build slow", "The cache key had a timestamp in it.")
    lay_out("codex", machine.root)
    machine.configure("this does not parse")
    return {
        "CLAUDE_CONFIG_DIR": str(machine.root / ".claude"),
        "CODEX_HOME": str(machine.root / ".codex"),
        "XDG_DATA_HOME": str(machine.root / "xdg"),
        "DEJA_DATA_DIR": str(machine.root / "data"),
        "DEJA_CONFIG": machine.home.config,
        "DEJA_DISABLE": "1",
    }


def test_a_sandbox_sees_only_its_own_history(machine, relocated, monkeypatch):
    for name, value in (relocated | {"HOME": str(machine.root)}).items():
        monkeypatch.setenv(name, value)
    before = files_in(machine.root)
    with sandbox() as box:
        box.transcript("shop", datetime(2026, 3, 4)).turn("hello", "Hello.")
        assert box.index().conversations == {"claude": 1}
    assert files_in(machine.root) == before


def test_a_sandbox_is_undone_even_by_a_failure():
    before = dict(os.environ), Path.cwd()
    with pytest.raises(ZeroDivisionError), sandbox() as box:
        box.index()
        raise ZeroDivisionError
    assert (dict(os.environ), Path.cwd()) == before
    assert not box.root.exists()


def test_the_seed_decides_the_recall_report(machine):
    def report(seed):
        found = bench_json(machine, "recall", "--seed", seed)
        found["misses"] = [re.sub(r"\d{4}-\d\d-\d\d", "DATE", str(miss)) for miss in found["misses"]]
        return found | {"seed": None}

    assert report(2) == report(2) != report(3)


def test_verbose_recall_lists_as_many_misses_as_it_counts(machine):
    printed = machine.deja("bench", "recall", "-v").stdout
    tallies = re.findall(r"^  \S+ +(\d+)/(\d+)$", printed, re.MULTILINE)
    assert printed.count("\nWanted: ") == sum(int(asked) - int(right) for right, asked in tallies) > 0


def test_context_compares_four_arms(machine):
    report = bench_json(machine, "context")
    arms = report["arms"]
    assert (report["chains"], report["controls"], list(arms)) == (30, 5, ["deja", "replay", "grep", "nothing"])
    assert (arms["nothing"]["coverage"], arms["nothing"]["p90_tokens"], len(arms["nothing"]["uncovered"])) == (0, 0, 30)
    assert all(arms[name]["coverage"] > 0 for name in ("deja", "replay", "grep"))
    assert arms["deja"]["p90_tokens"] <= 1536 / 4 < arms["replay"]["median_tokens"]
    assert "Tokens are an estimate: bytes / 4" in machine.deja("bench", "context").stdout


def test_an_arm_is_charged_for_all_it_supplies_and_credited_by_the_fact():
    supplied = {"whole": "red blue" * 5, "half": "red ", "none": "", "control": "ééé"}
    chains = [Case("task", "shop", prompt, ["red", "blue"]) for prompt in ("whole", "half", "none")]
    arm = context.score(lambda case: supplied[case.prompt], chains, [Case("new-task", "shop", "control")])
    assert arm == context.Arm(1, 0, 10, 50.0, 10, 2, ["half", "none"])


def test_tokens_round_up_and_percentiles_are_observed_values():
    assert [estimate_text(text) for text in ("", "a", "abcd", "abcde")] == [0, 1, 1, 2]
    assert [percentile(range(100, 0, -1), rank) for rank in (0, 10, 50, 99, 100)] == [1, 10, 50, 99, 100]


def test_speed_runs_the_real_hook_and_leaves_the_users_files_alone(machine, relocated, tmp_path):
    (tmp_path / "tmp").mkdir()
    before = files_in(machine.root)
    report = bench_json(machine, "speed", *QUICK, "--passages", 900, env=relocated | {"TMPDIR": str(tmp_path / "tmp")})
    assert 2 <= report["history"]["mb"] < 4
    assert report["hook"]["fired_percent"] > 0
    assert report["freshness"]["many_conversations"] == 20
    assert 0 < report["index"]["store_mb"] < report["history"]["mb"]
    project = report["one_project"]
    assert 900 <= project["history"]["passages"] == project["history"]["largest_project_passages"] < 1200
    assert (project["tool_hook"]["fired_percent"], project["start_hook"]["fired_percent"]) == (0, 100)
    assert [project[name]["answered_percent"] for name in COMMANDS] == [100] * len(COMMANDS)
    assert all(10 < figures[name]["peak_memory_mb"] < 150 for figures in (report, project) for name in COMMANDS)
    assert files_in(machine.root) == before
    assert not list((tmp_path / "tmp").iterdir())


def test_speed_prints_a_row_for_each_figure(machine):
    printed = machine.deja("bench", "speed", *QUICK, "--passages", 0).stdout
    for label in (
        "First index",
        "Hook, p95",
        "Lexical query, warm",
        "Indexing one more turn",
        "deja recall",
        "deja how",
    ):
        assert re.search(rf"^{label} +\d", printed, re.MULTILINE), printed


def test_speed_refuses_a_history_that_the_disk_cannot_hold(machine):
    assert "lower --mb" in machine.deja("bench", "speed", "--mb", 10**12, status=2).stderr


def test_a_failure_cannot_pass_for_speed():
    with sandbox() as box:
        with pytest.raises(DejaError, match="status 2"):
            timed(*DEJA, "recall", "--limit", "0", "x", may_find_nothing=True)
        hook = Hook(box)
        hook.check()
        log(box.home, "hook", "no such table")
        with pytest.raises(DejaError, match="no such table"):
            hook.check()


def test_bulk_history_has_a_long_tailed_vocabulary_that_keeps_growing():
    words = bulk.Writer(1).words(100_000)
    counts = Counter(words)
    assert 0.03 < counts.most_common(1)[0][1] / len(words) < 0.1
    assert sum(count == 1 for count in counts.values()) > len(counts) / 2
    assert len(counts) > 1.4 * len(set(words[:50_000]))
    assert words == bulk.Writer(1).words(100_000) != bulk.Writer(2).words(100_000)


def test_help_lists_the_benchmarks(machine):
    listed = re.findall(r"^  (\w+)  ", machine.deja("bench", "--help").stdout, re.MULTILINE)
    assert listed[:3] == ["recall", "context", "speed"]
