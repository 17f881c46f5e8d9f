"""`deja doctor` says what is wrong and what to do, and is quiet about what is ordinary."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from deja.setup.doctor.checks import examine
from deja.setup.doctor.source_checks import may_hold_speech
from deja.store.log import log
from tests.histories import lay_out
from tests.machine import FIXTURES
from tests.stores import QUESTION, content, destroy_page, fork_of, ingest, overwrite, samples, solved, subagent_of


@pytest.fixture
def healthy(machine):
    machine.hook_command()
    solved(machine)
    ingest(machine)
    return machine


def remarks(machine, status="fail"):
    """What the doctor has to say beside the wiring, by check."""
    findings = examine(machine.home).findings
    chosen = [each for each in findings if each.status == status and each.check != "wiring"]
    return {each.check: " ".join([each.detail, *each.items, each.remedy]) for each in chosen}


def test_a_healthy_machine_passes_and_is_left_as_it_is(healthy):
    samples(healthy)
    ingest(healthy)
    before = Path(healthy.home.store).read_bytes()
    report = healthy.json("doctor")
    assert report["ok"] and {check["status"] for check in report["checks"]} == {"ok"}
    checks = {check["check"]: check["detail"] for check in report["checks"]}
    assert checks["query"].startswith("found earlier work") and "after 30 days" in checks["retention"]
    (agent,) = report["agents"]
    assert (agent["agent"], agent["conversations"] + agent["subagents"], agent["wired"]) == ("claude", 11, True)
    assert agent["stores"] == [str(healthy.transcripts)] and agent["newest"].startswith("2026-12-25")
    assert healthy.deja("doctor").stdout.endswith("deja is working.\n")
    assert Path(healthy.home.store).read_bytes() == before


def test_a_bare_machine_is_told_how_to_begin(machine):
    output = machine.deja("doctor", status=2).stdout
    assert "deja install" in output and "deja index" in output
    assert not os.path.exists(machine.home.data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda machine: overwrite(machine, 0, bytes(100)),
        lambda machine: destroy_page(machine, table="records_key"),
        lambda machine: machine.sql("INSERT INTO postings (postings) VALUES ('delete-all')"),
        lambda machine: machine.sql("DELETE FROM frequencies"),
        lambda machine: machine.sql("DELETE FROM records"),
    ],
    ids=["header", "index page", "postings", "frequencies", "records"],
)
def test_damage_fails_until_it_is_repaired(healthy, damage):
    before = content(healthy)
    damage(healthy)
    assert "deja doctor --repair" in remarks(healthy)["store"]
    assert healthy.json("doctor", "--repair")["ok"]
    assert content(healthy) == before and healthy.hits(QUESTION)


def test_the_query_is_a_real_one(machine):
    for _ in range(10):
        solved(machine)
    ingest(machine)
    machine.sql("UPDATE passages SET units = x'00'")
    assert "--repair" in remarks(machine)["query"]


def test_terms_that_cannot_be_inflated_are_named_as_damage_and_repaired(machine):
    chat = machine.chat().turn("why does parse_port use rsplit?", "IPv6 addresses hold colons.")
    chat.turn("thanks", "Any time.")
    machine.chat().turn("draft the post", "Drafted.")
    ingest(machine)
    machine.sql("UPDATE passages SET terms = x'ff' WHERE id = (SELECT max(id) FROM passages)")
    machine.sql("UPDATE passages SET terms = x'ff' WHERE id = (SELECT min(id) FROM passages)")
    assert "deja doctor --repair" in machine.deja("recall", "parse_port draft", status=2).stderr
    machine.deja("doctor", "--repair", status=None)
    assert len(machine.hits("parse_port draft")) == 2


def test_a_newer_store_is_neither_written_nor_repaired(healthy):
    healthy.sql("PRAGMA user_version = 99")
    before = Path(healthy.home.store).read_bytes()
    assert "Upgrade deja" in remarks(healthy)["store"]
    for command in (["index"], ["doctor", "--repair"], ["forget", "--before", "1d", "-y"], ["export", "-"]):
        assert "upgrade deja" in healthy.deja(*command, status=2).stderr
    assert Path(healthy.home.store).read_bytes() == before


def test_a_broken_config_and_a_failing_worker_are_failures(healthy):
    healthy.configure("[projects")
    for _ in range(2):
        healthy.fire("Stop")
        healthy.settle()
    failures = remarks(healthy)
    assert "does not parse" in failures["config"] and "failed 2 times" in failures["freshness"]


def test_a_config_entry_that_matches_nothing_is_a_warning(machine):
    (machine.root / "diary").mkdir()
    machine.configure(
        'projects.exclude = ["client", "clinet", "~/diary", "~/dairy", "~/code/cli*", "*/code/client"]\n'
        'projects.isolate = ["sh*", "blog"]'
    )
    solved(machine)
    solved(machine, "client")
    ingest(machine)
    listed = "projects.exclude: clinet projects.exclude: ~/dairy projects.isolate: blog"
    assert f"no folder {listed} Check" in remarks(machine, "warn")["config"]


def test_unread_work_skipped_lines_and_old_errors_are_only_warnings(machine):
    chat = solved(machine).write(b"{broken\n")
    ingest(machine)
    chat.turn("more")
    log(machine.home, "hook", "gave up \x1b[31m")
    warnings = remarks(machine, "warn")
    assert f"{chat.path.name}: 1" in warnings["files"] and "gave up" in warnings["log"] and "freshness" in warnings
    assert remarks(machine) == {}
    assert "\x1b" not in machine.deja("doctor", status=None).stdout


def test_an_unreadable_file_is_named(machine):
    shutil.copytree(FIXTURES / "codex-migrated", machine.root, dirs_exist_ok=True)
    (rollout,) = machine.root.rglob("*.zst")
    rollout.write_bytes(b"not zstd at all")
    ingest(machine)
    assert rollout.name in remarks(machine)["files"]
    rollout.unlink()
    assert remarks(machine) == {}


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini", "qwen", "copilot", "pi"])
def test_a_format_that_has_drifted_is_loud(machine, agent):
    shutil.copytree(FIXTURES / agent, machine.root, dirs_exist_ok=True)
    ingest(machine)
    assert remarks(machine) == {}
    paths = [Path(path) for (path,) in machine.sql("SELECT path FROM files")]
    for path in paths:
        path.write_bytes(re.sub(rb'"type": ?"(?!session)', b'"type":"v2_', path.read_bytes()))
    ingest(machine)
    complaint = remarks(machine)["files"]
    assert "yielded nothing" in complaint and all(path.name in complaint for path in paths)


def test_files_of_bookkeeping_alone_are_ordinary(machine):
    solved(machine)
    machine.chat().write()
    machine.chat().write(b'{"type":"summary","summary":"Fix the user message"}\n{"type":"file-history-snapshot"}\n')
    chat = machine.chat()
    chat.write(
        chat.line("user", "Caveat: The messages below were generated by the user", isMeta=True),
        chat.line("user", "<command-name>/exit</command-name>"),
        chat.line("user", "<local-command-stdout>See you</local-command-stdout>"),
        chat.line("assistant", "No response requested.", isApiErrorMessage=True),
    )
    for sample in (FIXTURES / "claude-code").rglob("*.jsonl"):
        lines = sample.read_bytes().splitlines(keepends=True)
        kinds = [json.loads(line)["type"] for line in lines]
        machine.chat().write(*(x for x, kind in zip(lines, kinds, strict=True) if kind not in ("user", "assistant")))
    ingest(machine)
    assert remarks(machine) == {}


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [("codex/**/*49-29*.jsonl", 6), ("pi/**/*.jsonl", 3), ("gemini/**/session*.jsonl", 3), ("aider/**/*.md", 12)],
)
def test_other_agents_preambles_are_ordinary(tmp_path, pattern, lines):
    (sample,) = FIXTURES.glob(pattern)
    preamble = tmp_path / sample.name
    preamble.write_bytes(b"".join(sample.read_bytes().splitlines(keepends=True)[:lines]))
    assert may_hold_speech(str(sample)) and not may_hold_speech(str(preamble))


def test_retention_is_shown_and_zero_is_never_suggested(machine):
    settings = machine.root / ".claude" / "settings.json"
    settings.parent.mkdir()
    settings.write_text('\ufeff{"cleanupPeriodDays": 90}\r\n')
    assert "after 90 days" in remarks(machine, "ok")["retention"]
    settings.write_text('{"cleanupPeriodDays": 0}')
    complaint = remarks(machine)["retention"]
    assert "365" in complaint and not re.search(r"\b0\b", complaint)


def test_it_counts_as_stats_does_and_says_one_thing_of_each_agent(machine):
    lay_out("codex-0.130", machine.root)
    chat = solved(machine)
    subagent_of(machine, chat, "look into it", "It is the cursor.")
    fork_of(machine, chat)
    solved(machine, "client")
    machine.deja("install")
    machine.configure('projects.exclude = ["client"]')
    machine.deja("remember", "Close cursors.", cwd="shop")
    ingest(machine)
    report, rows = machine.json("doctor", status=2), machine.json("stats")["by"]["agent"]
    counts = [
        {row["agent"]: (row["conversations"], row["subagents"]) for row in each} for each in (report["agents"], rows)
    ]
    assert counts[0] == counts[1] and counts[0]["claude"] == (1, 1)
    of_codex = [check["detail"] for check in report["checks"] if "Codex" in check["detail"]]
    assert "not yet trusted" in of_codex[0] and not any("not wired" in line or "wired, " in line for line in of_codex)
    assert [agent["wired"] for agent in report["agents"] if agent["agent"] == "codex"] == [False]


def test_claude_code_may_be_wired_by_the_plugin_alone(healthy):
    (healthy.root / ".claude.json").unlink()
    (healthy.root / ".claude/settings.json").write_text('{"enabledPlugins": {"deja@deja": true}}')
    assert "hooks: wired by the plugin" in healthy.deja("doctor").stdout
