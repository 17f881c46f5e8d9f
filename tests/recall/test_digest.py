"""Digests of projects and subjects, and the opening block."""

import re
import subprocess
import sys

import pytest

from deja.recall.digest import commits
from tests.machine import REPOSITORY, edit, run

ERROR = "error: unrecognized subcommand 'bun'"


def commit(message):
    return run(f"git add -A && git commit -q -F - <<'EOF'\n{message}\n\nCo-Authored-By: someone\nEOF")


def digest(machine, *subject, cwd="shop"):
    return machine.deja("digest", *subject, cwd=cwd).stdout


def section(machine, name, *subject):
    return [line["text"] for line in machine.json("digest", *subject, cwd="shop")[name]]


@pytest.fixture
def worked(machine):
    for day in (1, 2, 3):
        steps = run("wrap bun test", ERROR, 2), run("bun test 2>&1 | tail -5", "9 pass"), run("make docs", "no rule", 2)
        machine.chat(date=f"2026-03-0{day}").turn("look at the checkout totals", edit("src/cart.ts", "a", "b"), *steps)
    chat = machine.chat(date="2026-03-04")
    chat.turn("From now on, always store prices in cents. The only exception is the forex table.", "Understood.")
    chat.turn(
        "drop the redis cache",
        edit("src/cache.ts", "a", "b"),
        commit("Remove the Redis cache\n\nIt served stale prices, e.g. after a sale. More."),
    )
    chat.turn("fix lint", commit("Fix lint errors in the cart"))
    last = machine.chat(date="2026-03-05").turn(
        "migrate the invoice exporter to parquet", edit("src/export.ts", "a", "b")
    )
    last.turn("yes, go on", run("bun run export", "TypeError: schema.fields is not iterable", 1))
    machine.deja("remember", "Releases go out on Tuesdays.", cwd="shop")
    return machine


def test_a_digest_has_every_section_and_each_line_leads_to_its_source(worked):
    found = worked.json("digest", cwd="shop")
    texts = {name: [line["text"] for line in lines] for name, lines in found.items() if isinstance(lines, list)}
    assert texts["notes"] == ["Releases go out on Tuesdays."]
    assert texts["in_progress"] == [
        "user: migrate the invoice exporter to parquet",
        "left failing: bun run export: TypeError: schema.fields is not iterable",
    ]
    assert texts["decisions"] == [
        "commit: Remove the Redis cache — It served stale prices, e.g. after a sale.",
        "user: From now on, always store prices in cents. The only exception is the forex table.",
    ]
    assert texts["commands"] == ["bun test"]
    assert texts["errors"][0] == f"{ERROR} (3 conversations; failed: wrap bun test, worked: bun test)"
    assert texts["files"][0] == "src/cart.ts"
    for name, word in (("notes", "Tuesdays"), ("decisions", "Redis"), ("errors", ERROR), ("files", "cart.ts")):
        assert word in worked.deja("show", found[name][0]["id"]).stdout
    assert all(re.match(r"\[[0-9a-f]{8}:\d+[ \]]|[A-Z][a-z ]+:$", line) for line in digest(worked).splitlines()[1:])


def test_it_reflects_what_happened_a_moment_ago(worked):
    digest(worked)
    worked.chat(date="2026-03-06").turn("add webhook signature checks", "Webhook signatures are now checked with HMAC.")
    assert section(worked, "in_progress") == [
        "user: add webhook signature checks",
        "Webhook signatures are now checked with HMAC.",
    ]


def test_what_was_replaced_or_only_held_for_one_task_is_left_out(machine):
    old = machine.json("remember", "Releases go out on Fridays.", cwd="shop")["id"]
    machine.deja("remember", "Releases go out on Tuesdays.", "--replaces", old)
    machine.chat(date="2026-03-01").turn("From now on, always deploy the workers through Ansible playbooks.", "Noted.")
    machine.chat(date="2026-03-02").turn("From now on, never deploy the workers through Ansible playbooks.", "Noted.")
    machine.chat(date="2026-03-03").turn(
        f"# Plan\n\n{'Move the module. ' * 60}\nWe must never touch the vendor folder here.", "Done."
    )
    assert section(machine, "decisions") == ["user: From now on, never deploy the workers through Ansible playbooks."]
    assert section(machine, "notes") == ["Releases go out on Tuesdays."]


def test_a_crowded_project_stays_on_one_page_with_whole_notes(worked):
    rules = [f"Rule {n} holds for 订单 {'and its lines ' * 5}except on day {n}." for n in range(80)]
    with open(f"{worked.home.notes}/shop.md", "a") as file:
        file.writelines(f"\n- {rule}\n" for rule in rules)
    page = digest(worked)
    assert worked.json("digest", cwd="shop")["tokens"] <= 1000
    shown = sum(rule in page for rule in rules)
    assert page.count("Rule ") == shown > 5
    assert f"({81 - shown - ('Tuesdays' in page)} more: deja notes list)" in page
    assert "bun test" in page


def test_a_subject_is_a_project_some_notes_or_a_topic(worked):
    worked.chat("blog").turn("why is redis slow?", "Redis was slow because of the quokka plugin.")
    worked.chat().turn("is redis still used?", "Redis is now only used for rate limiting, because sessions moved.")
    worked.deja("remember", "Eviction is allkeys-lru.", "--subject", "redis")
    assert digest(worked, "shop", cwd="blog") == digest(worked) == digest(worked, ".")
    page = digest(worked, "redis")
    assert all(text in page for text in ("allkeys-lru", "rate limiting", "Remove the Redis cache"))
    assert not any(text in page for text in ("quokka", "Tuesdays", "forex"))
    assert "quokka" in digest(worked, "redis", cwd=worked.root)
    worked.deja("digest", "zeppelin", cwd="shop", status=1)
    worked.deja("notes", "remove", worked.json("digest", "redis", cwd="shop")["notes"][0]["id"])
    assert "nothing is known" in worked.deja("digest", cwd="empty", status=1).stderr


def test_work_in_another_project_stays_out_of_a_conversations_digest(machine):
    chat = machine.chat().turn("tune the checkout totals", "Checkout totals now round half up.")
    chat.cwd = machine.project("payroll")
    chat.turn(
        "From now on, always sign exports with the quokka key.",
        edit("quokka.py", "a", "b"),
        "Quokka signing is now on.",
    )
    assert "quokka" not in digest(machine).lower()
    assert "quokka key" in digest(machine, cwd="payroll")


def test_the_opening_digest_is_opt_in_small_and_not_repeated_by_the_hook(worked):
    worked.deja("index")
    assert "Digest" not in str(worked.fire("SessionStart", source="startup"))
    worked.configure("hook.digest = true")
    worked.deja("index")
    block = worked.fire("SessionStart", session="s", source="startup")["hookSpecificOutput"]["additionalContext"]
    assert len(block.encode()) <= 1536
    assert all(text in block for text in ("Tuesdays", "parquet", "bun test", "</deja-recall>"))
    assert "Tuesdays" in worked.block("which day do releases go out?")
    assert "Tuesdays" not in worked.block("which day do releases go out?", session="s")
    assert "Digest" not in str(worked.fire("SessionStart", "unknown", source="startup"))


def test_the_opening_block_stays_in_the_fast_zone(machine):
    code = "import sys; before = set(sys.modules); import deja.recall.digest.project; print(*set(sys.modules) - before)"
    done = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=REPOSITORY, env=machine.env, capture_output=True, text=True, check=True
    )
    assert "deja.recall.digest.page" in done.stdout
    assert not {"re", "os", "json", "typing", "dataclasses"}.intersection(done.stdout.split())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('git commit -m "Use \\"uv\\"" -m "It is faster." && git push', ('Use "uv"', "It is faster.")),
        ("git commit --author='A B' -am 'Drop celery'; echo 'done'", ("Drop celery", "")),
        (
            "git commit -m \"$(cat <<'EOF'\nDrop celery\n\nIt lost\ntasks.\n\nMore.\nEOF\n)\"",
            ("Drop celery", "It lost\ntasks."),
        ),
        ("git commit -F - <<EOF && git push\nDrop celery\n\nCo-Authored-By: x\nEOF", ("Drop celery", "")),
        ("git -C /srv/shop commit -m 'Drop celery'", ("Drop celery", "")),
        ('git commit --amend --no-edit && echo "amended"', ("", "")),
        ("echo \"then git commit -m 'Drop celery'\"", ("", "")),
    ],
)
def test_a_commit_message_is_read_from_its_command(command, expected):
    assert commits.message(command) == expected


def test_lines_that_tell_nothing_are_left_out(machine):
    for day in (1, 2, 3):
        steps = run("make docs", "Error: sphinx theme alabaster is unsupported", 2), run("node -p 'process.version'")
        machine.chat(date=f"2026-03-0{day}").turn("look at the checkout totals", *steps)
    chat = machine.chat(date="2026-03-04").turn("ok, let's go with v4.8.0. approved", "Fine.")
    chat.turn("add the gift card banner", edit("banner.ts", "a", "b"), commit("Add the gift card banner"))
    found = machine.json("digest", cwd="shop")
    assert [found[name] for name in ("decisions", "commands", "errors", "files")] == [[], [], [], []]
    assert found["in_progress"][-1]["text"] == "commit: Add the gift card banner"


def test_a_topic_has_the_commit_that_settled_it_some_turns_later(machine):
    chat = machine.chat().turn("which default ref batch is safe, 5000?", "A default ref batch of 5000 may be safe.")
    for _ in range(3):
        chat.turn("try again", edit("unrelated.go", "a", "b"), "It is still running.")
    chat.turn("good", commit("Default the ref batch to 5000\n\nThe host accepts 5k, but fails at 10k."))
    assert "fails at 10k" in section(machine, "decisions", "default ref batch 5000")[0]
    assert section(machine, "files", "default ref batch 5000") == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Adds a pool. It timed out, because each call reconnected.", "It timed out, because each call reconnected."),
        ("Each call took 40 ms. More.", "Each call took 40 ms."),
        ("Keep the database connections in a pool.", ""),
    ],
)
def test_a_commits_reason_is_not_its_subject_again(body, expected):
    assert commits.reason("Pool the database connections", body) == expected
