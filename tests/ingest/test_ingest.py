"""What is kept of a Claude Code transcript, and what never is."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest

from deja.ingest import distil, upgrade
from deja.shell.output import MAX_EXCERPT
from deja.store import versions
from tests.machine import call, edit, run
from tests.stores import QUESTION, back_up, content, files_holding, fork_of, ingest, said, samples, solved, subagent_of

TOKEN = "ghp_" + "Zk3Vq8Lm2Xw9Rt5Yb7Nc1Hd4Fg6Js0Pa2Ue8"


def test_a_turn_is_distilled(machine):
    chat = machine.chat().turn(
        "the tax test fails",
        run("pytest tests/test_tax.py", "collected 3\nE   KeyError: 'rate'", exit=1, purpose="Run the tax tests"),
        call("Read", {"file_path": "tax.py"}, "the whole private file"),
        edit("tax.py", "def tax():\n    rates['rate']", "def tax():\n    rates['vat']"),
        run("pytest tests/test_tax.py", "3 passed"),
        "The key is called vat.",
    )
    ingest(machine)
    source = str(chat.cwd / "tax.py")
    assert machine.sql("SELECT kind, text, target, detail, outcome FROM records ORDER BY id") == [
        ("user", "the tax test fails", "", "", None),
        ("run", "pytest tests/test_tax.py", "Run the tax tests", "collected 3\nE   KeyError: 'rate'", 1),
        ("read", "", source, "", 0),
        ("edit", "rates['vat']", source, "rates['rate']", 0),
        ("run", "pytest tests/test_tax.py", "", "", 0),
        ("agent", "The key is called vat.", "", "", None),
    ]
    assert machine.sql("SELECT branch, turns FROM conversations") == [("main", 1)]
    assert not files_holding(machine, "whole private file")


def test_the_real_clients_transcripts_are_read_whole(machine):
    samples(machine)
    summary = ingest(machine)
    assert (summary.conversations, summary.skipped, summary.unreadable) == ({"claude": 10}, 0, [])
    kinds = {kind for (kind,) in machine.sql("SELECT kind FROM records")}
    assert kinds >= {"user", "brief", "agent", "run", "edit", "read", "tool", "usage", "compaction", "summary"}
    assert machine.sql("SELECT count(*) FROM conversations WHERE named AND title != ''") == [(2,)]
    assert not [text for text in said(machine, "user") if text.startswith(("<", "Caveat", "[Request"))]
    sql = """SELECT f.session, o.session FROM forks
             JOIN conversations f ON f.id = conversation JOIN conversations o ON o.id = origin"""
    assert [(fork[:8], origin[:8]) for fork, origin in machine.sql(sql)] == [("f980bff0", "fd2a2d99")]


def test_the_files_are_private(machine):
    solved(machine)
    ingest(machine)
    back_up(machine)
    data = Path(machine.home.data)
    for path in [data, *data.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


@pytest.mark.parametrize("fork_is_read_first", [False, True])
def test_a_fork_is_not_counted_twice(machine, fork_is_read_first):
    origin = solved(machine)
    fork = fork_of(machine, origin).turn("now paginate the wombat report", "Paginated the wombat report by month.")
    os.utime((origin if fork_is_read_first else fork).path, (1e9, 1e9))
    ingest(machine)
    assert [hit["session"] for hit in machine.hits("quokka cursor")] == [origin.session]
    assert [hit["session"] for hit in machine.hits("wombat")] == [fork.session]
    assert "quokka" in machine.deja("show", fork.session).stdout


def test_records_that_share_a_message_id_and_a_time_stay_apart(machine):
    chat = machine.chat().turn("compare them")
    same = {"timestamp": "2026-03-04T12:00:00.000Z"}
    chat.write(*(chat.line("assistant", "", message={"id": "msg_1", "content": text}, **same) for text in "AB"))
    ingest(machine)
    assert said(machine, "agent") == ["A", "B"]


def test_a_subagent_is_linked_and_its_brief_is_not_the_users(machine):
    chat = solved(machine)
    subagent_of(machine, chat, "Find the retry limit", "The numbat retry limit is seven.")
    ingest(machine)
    assert machine.sql("SELECT session, parent FROM conversations WHERE parent != ''") == [("agent-a1", chat.session)]
    assert said(machine, "brief") == ["Find the retry limit"]
    assert "Find the retry limit" not in said(machine, "user")
    assert machine.hits("numbat")


def test_harness_noise_is_not_taken_for_the_user(machine):
    chat = machine.chat()
    chat.write(
        chat.line("user", "HUBBUB skill body", isMeta=True),
        chat.line("user", "<system-reminder>HUBBUB</system-reminder>"),
        chat.line("user", "<system-reminder>HUBBUB</system-reminder>\nrename the module"),
        chat.line("user", "<task-notification>HUBBUB</task-notification> HUBBUB"),
        chat.line("user", "<command-name>/model</command-name><command-args>HUBBUB</command-args>"),
        chat.line("user", "<local-command-stdout>HUBBUB</local-command-stdout>"),
        chat.line("user", [{"type": "tool_result", "tool_use_id": "unknown", "content": "HUBBUB"}]),
        chat.line("user", "[Request interrupted by user]"),
        chat.line("assistant", [{"type": "thinking", "thinking": "HUBBUB"}]),
        chat.line("assistant", "HUBBUB", isApiErrorMessage=True),
        chat.line("user", "what does the <system-reminder> tag do?"),
        chat.line(
            "user", "Earlier, the module was renamed.<system-reminder>HUBBUB</system-reminder>", isCompactSummary=True
        ),
    )
    ingest(machine)
    assert said(machine) == ["rename the module", "what does the <system-reminder> tag do?"]
    assert said(machine, "summary") == ["Earlier, the module was renamed."]
    assert not files_holding(machine, "HUBBUB")


def test_dejas_own_output_never_feeds_back(machine):
    origin = solved(machine)
    ingest(machine)
    listing = machine.deja("recall", "quokka").stdout
    block = f"<deja-recall> Quoted from earlier work\n{listing}</deja-recall>"
    for _ in range(5):
        chat = machine.chat()
        attachment = {"type": "hook_additional_context", "content": [block]}
        chat.write(chat.line("attachment", "", attachment=attachment))
        chat.turn(
            f"{block}\ngo on",
            run("deja recall quokka", listing),
            run("cd /tmp && ~/.local/bin/deja show 1234 | head", listing, exit=1),
            run("cat hook.log", block, exit=1),
            call("mcp__deja__recall", {"query": "quokka"}, listing),
            f"{block.replace('<', '&lt;').replace('>', '&gt;')} Done.",
        )
        ingest(machine)
        assert machine.sql("SELECT count(*) FROM records WHERE text || target || detail LIKE '%quokka%'") == [(1,)]
    assert [hit["session"] for hit in machine.hits("quokka")] == [origin.session]


def test_secrets_are_redacted_wherever_they_stand(machine):
    chat = machine.chat().turn(
        f"use {TOKEN} for this",
        run(f"curl -H 'Authorization: Bearer {TOKEN}' x", f"error: bad token {TOKEN}", exit=1, purpose=TOKEN),
        edit(".env", f"OLD={TOKEN}", "DB_PASSWORD=tr0ub4dor"),
        call("WebFetch", {"url": "https://admin:tr0ub4dor@db.example.com/"}),
        "Connect with ssh -p 2222 instead.",
    )
    chat.write(json.dumps({"type": "custom-title", "customTitle": f"rotate {TOKEN}"}).encode() + b"\n")
    ingest(machine)
    chat.turn(f"and later {TOKEN} too")
    ingest(machine)
    assert not files_holding(machine, TOKEN[4:16]) and not files_holding(machine, "tr0ub4dor")
    assert said(machine)[-2:] == ["Connect with ssh -p 2222 instead.", "and later [redacted] too"]


def test_no_part_of_a_secret_survives_a_cut(machine, monkeypatch):
    monkeypatch.setattr(distil, "MAX_SPEECH", 24_000)

    def across(limit):
        return [f"{('word ' * limit)[: limit - inside]} {TOKEN} {'tail ' * 3000}" for inside in (8, 14, 25, 39)]

    chat = machine.chat()
    for limit in (distil.MAX_SPEECH, distil.MAX_SPEECH * 3 // 4, distil.MAX_SPEECH * 3 // 4 + distil.MARGIN):
        for text in across(limit):
            chat.turn(text, text[::-1].replace(TOKEN[::-1], TOKEN))
    chat.turn("run", *(run(text) for text in across(distil.MAX_COMMAND)))
    chat.turn("fail", *(run("make", f"error: {text}", exit=2) for text in across(MAX_EXCERPT - 7)))
    chat.turn("edit", *(edit("a.py", "x", text) for text in across(distil.MAX_SPAN)))
    ingest(machine)
    assert len(said(machine, "user")) == 15
    assert not [start for start in range(len(TOKEN) - 6) if files_holding(machine, TOKEN[start : start + 7])]


def test_better_redaction_reaches_old_rows_and_backups(machine, monkeypatch):
    machine.chat().turn("the door code is xylophone, keep it safe", "Noted: xylophone.")
    ingest(machine)
    shutil.rmtree(machine.transcripts)
    old = back_up(machine)
    old.rename(old.with_name("store-20260101T000000Z-migration.db.zst"))
    assert len(files_holding(machine, "xylophon")) == 2
    monkeypatch.setattr(versions, "REDACTION", versions.REDACTION + 1)
    monkeypatch.setattr(upgrade, "redact", lambda text: text.replace("xylophone", "[redacted]"))
    ingest(machine)
    assert said(machine, "agent") == ["Noted: [redacted]."]
    assert files_holding(machine, "xylophon") == []
    assert len(files_holding(machine, "keep it safe")) == 2


def test_history_outlives_its_transcripts(machine, monkeypatch):
    chats = [machine.chat().turn(f"look at topic{n}", f"Finding{n} is in the cache.") for n in range(7)]
    chats.append(solved(machine))
    ingest(machine)
    before = content(machine)
    for chat in chats[2:]:
        chat.path.unlink()
    chats[0].path.write_bytes(b"")
    ingest(machine)
    ingest(machine, rebuild=True)
    monkeypatch.setattr(versions, "DERIVATION", versions.DERIVATION + 1)
    ingest(machine)
    assert content(machine) == before
    assert machine.hits(QUESTION)[0]["session"] == chats[-1].session
