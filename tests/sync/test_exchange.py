"""What two machines owe each other, however they are connected."""

import json
import shutil
from pathlib import Path

import pytest

from deja.archive import intake, parcel, waiting
from deja.errors import DejaError
from deja.records import edits
from deja.store import rulings
from deja.store.home import backups_of
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.sync import session
from tests.machine import edit, run
from tests.stores import FIX, files_holding, project_at, project_of, said, solved, with_remote
from tests.sync import fleet as on
from tests.sync.fleet import forgets, meet


def test_each_gets_what_it_lacks_and_then_only_what_has_changed(desk, laptop):
    chats = [solved(desk) for _ in range(40)]
    laptop.chat("blog").turn("hello")
    first = meet(laptop, desk)
    assert (first.sent, first.received.conversations) == (1, 40) and on.memory(desk) == on.memory(laptop)
    assert backups_of(laptop.home)
    idle = meet(laptop, desk)
    assert (idle.sent, idle.received.records) == (0, 0) and idle.moved < 500
    chats[7].turn("and the wombat?")
    grown = meet(laptop, desk)
    assert grown.received.records == 1 and grown.wire.count(b'"type":"conversation"') == 1


def test_a_later_result_title_or_return_to_a_branch_follows(desk, laptop):
    chat = solved(desk).turn("run it", run("pytest", "E  KeyError: 'x'", exit=1))
    *lines, result = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"".join(lines))
    meet(laptop, desk)
    chat.write(result)
    for title in ("Pears", "Apples", "Pears", "Apples"):
        chat.write(json.dumps({"type": "custom-title", "customTitle": title}).encode() + b"\n")
        meet(laptop, desk)
        assert on.history(laptop) == on.history(desk) and on.history(desk)[0][1] == title
    for data in ('{"void":"undone"}', None):
        desk.sql("UPDATE records SET data = ? WHERE kind = 'agent'", data)
        desk.sql("UPDATE conversations SET turns = turns")
        meet(laptop, desk)
        assert [each.sql("SELECT data FROM records WHERE kind = 'agent'") for each in (desk, laptop)] == [[(data,)]] * 2


def test_a_conversation_continued_on_both_gets_the_same_turn_numbers(desk, laptop):
    chat = solved(desk)
    laptop.chat(date="2026-03-05", session=chat.session).write(chat.path.read_bytes()).turn("second")
    chat.turn("first")
    meet(laptop, desk)
    assert said(laptop, "user")[1:] == said(desk, "user")[1:] == ["first", "second"]


def test_rejections_travel_and_so_does_taking_one_back(desk, laptop):
    on.index(desk)
    rulings.switch(desk.home, rulings.REJECTED, [7, 8])
    meet(laptop, desk)
    rulings.switch(laptop.home, rulings.REJECTED, [7], on=False)
    meet(laptop, desk)
    assert rulings.every(desk.home) == [("rejected", 7, 2), ("rejected", 8, 1)]


def test_a_note_edited_on_both_keeps_both_and_one_replaced_or_removed_stays_so(desk, laptop):
    for text in ("Port 5433", "Squash commits", "Deploy on Fridays"):
        on.remember(desk, text)
    meet(laptop, desk)
    on.remember(desk, "Port 6000", replaces="Port 5433")
    on.remove(laptop, "Squash commits")
    for machine, day in ((desk, "Mondays"), (laptop, "Tuesdays")):
        path = Path(machine.home.notes, "team.md")
        path.write_text(path.read_text().replace("Fridays", day) + f"\n<!-- {machine.root.name} -->\n")
    for _ in range(2):
        meet(laptop, desk)
        assert on.standing(desk) == ["Deploy on Mondays", "Deploy on Tuesdays", "Port 6000"]
        assert on.notes(desk) == on.notes(laptop) and ("team.md", "", "Port 5433", True) in on.notes(laptop)
    assert "<!-- laptop -->" in path.read_text() and "Squash" in Path(desk.home.data, "notes.log").read_text()


def test_a_note_saved_again_after_a_forget_is_kept_until_it_is_forgotten_again(desk, laptop, server):
    on.remember(desk, "The pangolin has the keys")
    meet(laptop, desk)
    meet(server, desk)
    forgets(desk, matching="pangolin")
    meet(laptop, desk)
    assert not files_holding(laptop, "pangolin")
    on.remember(laptop, "The pangolin has the keys")
    for pair in ((laptop, desk), (server, desk), (laptop, server)):
        meet(*pair)
    assert [on.standing(each) for each in (desk, laptop, server)] == [["The pangolin has the keys"]] * 3
    forgets(server, matching="pangolin")
    meet(server, desk)
    assert not files_holding(desk, "pangolin")


def test_a_secret_in_a_note_that_was_removed_before_is_forgotten_in_the_other_log_too(desk, laptop):
    for text in ("The pangolin has the keys", "Squash commits"):
        on.remember(desk, text)
    meet(laptop, desk)
    on.remove(desk, "The pangolin has the keys")
    meet(laptop, desk)
    assert files_holding(laptop, "pangolin")
    forgets(desk, matching="pangolin")
    meet(laptop, desk)
    assert not files_holding(laptop, "pangolin")


def test_two_projects_files_of_one_name_stay_apart_and_do_not_multiply(desk, laptop):
    for machine, owner in ((desk, "acme"), (laptop, "rival")):
        project = with_remote(machine, "app", f"https://example.com/{owner}/app")
        on.remember(machine, f"The client is {owner}", "", cwd=project)
    for _ in range(3):
        meet(laptop, desk)
    on.remove(laptop, "The client is acme")
    on.remember(laptop, "It pays late", "", cwd=project)
    meet(laptop, desk)
    assert [path.name for path in Path(desk.home.notes).iterdir()] == ["app-2.md"]
    assert on.standing(desk) == ["It pays late", "The client is rival"]


def test_a_note_that_is_a_projects_by_its_name_alone_does_not_apply_everywhere_elsewhere(desk, laptop):
    solved(desk, with_remote(desk, "shop", "https://example.com/acme/shop"))
    laptop.chat(here := with_remote(laptop, "webshop", "git@example.com:acme/shop.git")).turn("hello")
    Path(desk.home.notes).mkdir(parents=True)
    Path(desk.home.notes, "shop.md").write_text("- Prices are net\n")
    meet(laptop, desk)
    owner = "SELECT project FROM records JOIN places ON places.id = place WHERE kind = 'note'"
    assert laptop.sql(owner) == [(project_at(laptop, here),)] and laptop.sql("SELECT count(*) FROM projects") == [(1,)]


def test_a_folder_of_notes_that_has_gone_missing_is_filled_again_and_empties_no_other(desk, laptop):
    on.remember(desk, "Squash commits")
    meet(laptop, desk)
    shutil.rmtree(desk.home.notes)
    meet(laptop, desk)
    assert on.standing(desk) == on.standing(laptop) == ["Squash commits"]


def test_pruning_one_machine_leaves_the_others_whole_and_nothing_comes_back(desk, laptop, server):
    chat = solved(laptop, date="2020-01-01")
    on.remember(laptop, "The pangolin has the keys")
    meet(laptop, desk)
    whole = on.memory(desk)
    forgets(laptop, chat.session, here=True)
    forgets(laptop, matching="pangolin", here=True)
    for pair in ((laptop, desk), (desk, server), (server, laptop), (laptop, desk)):
        meet(*pair)
    assert on.memory(desk) == on.memory(server) == whole
    assert not files_holding(laptop, "quokka") and not files_holding(laptop, "pangolin")
    forgets(desk, chat.session)
    meet(laptop, desk)
    meet(laptop, server)
    assert not files_holding(server, "quokka")


@pytest.mark.parametrize("agreeing", [True, False])
def test_many_deletions_wait_for_a_yes_and_a_small_one_does_not_wait_with_them(desk, laptop, server, agreeing):
    for _ in range(waiting.CONVERSATIONS + 1):
        solved(desk, date="2020-01-01")
    desk.chat().turn("the wombat")
    meet(laptop, desk)
    forgets(laptop, before=1_700_000_000)
    assert meet(laptop, desk).waits_there
    forgets(laptop, matching="wombat")
    meet(laptop, desk)
    meet(server, desk)
    assert said(desk, "agent") == [FIX] * 6 and not files_holding(desk, "wombat") and not said(server)
    with on.at(desk):
        assert len(intake.held_toll(desk.home).conversations) == 6
    on.answer(desk, agreeing)
    assert not meet(laptop, desk).waits_there and bool(files_holding(desk, "quokka")) != agreeing


def test_many_removed_notes_wait_too_but_moving_them_does_not(desk, laptop):
    path = Path(desk.home.notes, "team.md")
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"- Rule {number}\n" for number in range(waiting.NOTES + 1)))
    meet(laptop, desk)
    path = path.rename(path.with_name("rules.md"))
    meet(laptop, desk)
    assert on.notes(laptop) == on.notes(desk) and not waiting.load(laptop.home)
    path.unlink()
    meet(laptop, desk)
    assert (len(on.standing(laptop)), on.standing(desk)) == (6, [])
    assert on.answer(laptop, True).notes_removed == 6 and not on.standing(laptop)


def test_forgetting_a_namesake_of_a_conversation_deletes_nothing_unasked(desk, laptop):
    """goose numbers its conversations by the day."""
    forgets(laptop, laptop.chat(session="20261225_1").turn("hello").session)
    desk.chat(session="20261225_1").turn("other work")
    assert meet(laptop, desk).waits_there and said(desk) == ["other work"]


def test_nothing_of_an_excluded_project_leaves(desk, laptop):
    solved(desk, "zebra")
    mixed = desk.chat("shop").turn("restyle the storefront", "Done.")
    mixed.cwd = desk.project("zebra")
    mixed.turn("and the zebra bonus?").write(b'{"type":"ai-title","aiTitle":"storefront and zebra bonus"}\n')
    mixed.cwd = desk.project("shop")
    mixed.write(mixed.line("user", "We paid the zebra bonus.", isCompactSummary=True))
    on.remember(desk, "The zebra salaries are late", "", cwd=desk.project("zebra"))
    desk.configure('projects.exclude = ["zebra"]')
    wire = meet(laptop, desk).wire
    assert b"storefront" in wire and b"zebra" not in wire and b"quokka" not in wire
    desk.configure("")
    meet(laptop, desk)
    assert on.memory(laptop) == on.memory(desk)


def test_what_the_receiver_excludes_is_left_out_and_comes_once_it_no_longer_does(desk, laptop):
    solved(desk, "client")
    on.remember(desk, "The quokka pays late", "", cwd=desk.project("client"))
    laptop.configure('projects.exclude = ["~/code/client"]')
    assert meet(laptop, desk).received.excluded == 2 and not files_holding(laptop, "quokka")
    assert b"quokka" not in meet(laptop, desk).wire
    laptop.configure("")
    assert meet(laptop, desk).received.records == 2 and on.notes(laptop) == on.notes(desk)


@pytest.mark.parametrize("first", [True, False])
def test_isolation_holds_on_every_machine_until_it_is_lifted(desk, laptop, server, first):
    def crossings(machine):
        with on.at(machine), Store(machine.home) as store:
            inside, outside = (Scope.for_agent(store, str(machine.root / "code" / name)) for name in ("work", "blog"))
            return inside.allows(outside.project), outside.allows(inside.project)

    solved(desk, with_remote(desk, "client", "https://example.com/acme/client"))
    with_remote(server, "work", "git@example.com:acme/client.git")
    server.chat("blog").turn("hello")
    for config in ('projects.isolate = ["client"]',) if first else ("", 'projects.isolate = ["client"]'):
        desk.configure(config)
        meet(laptop, desk)
        meet(server, laptop)
    assert crossings(server) == (False, False)
    desk.configure("")
    meet(server, desk)
    assert crossings(server) == (True, True)


def test_a_merge_travels_and_so_does_the_split_that_undoes_it(desk, laptop, server):
    chats = {
        (machine, name): solved(machine, with_remote(machine, name, f"https://example.com/acme/{name}"))
        for machine in (desk, laptop)
        for name in ("shop", "blog")
    }
    meet(laptop, desk)
    on.merge(desk, chats[desk, "blog"], chats[desk, "shop"])
    meet(laptop, desk)
    meet(server, laptop)
    assert [len(on.grouping(each)) for each in (desk, laptop, server)] == [1, 1, 1]
    on.split(laptop, laptop.project("blog"))
    meet(laptop, desk)
    meet(server, desk)
    expected = sorted(sorted(chats[each, name].session for each in (desk, laptop)) for name in ("shop", "blog"))
    assert [on.grouping(each) for each in (desk, laptop, server)] == [expected] * 3
    assert project_at(desk, desk.project("blog")) == project_of(desk, chats[laptop, "blog"])


def test_a_repository_that_is_pushed_later_becomes_one_project_with_its_clone(desk, laptop):
    solved(desk)
    meet(laptop, desk)
    for machine in (desk, laptop):
        solved(machine, with_remote(machine, "shop", "https://example.com/acme/shop"))
    meet(laptop, desk)
    assert len(on.grouping(laptop)) == len(on.grouping(desk)) == 1


def test_what_older_rules_let_through_is_masked_on_both_machines(desk, laptop):
    secret = "DB_PASSWORD=tr0ub4dor"
    desk.chat().turn("PLACE", edit("a.py", "old", "new"))
    on.index(desk)
    desk.sql("UPDATE records SET text = ? WHERE kind = 'user'", secret)
    desk.sql("UPDATE records SET data = ? WHERE kind = 'edit'", json.dumps({edits.REPLACED: edits.packed(secret)}))
    meet(laptop, desk)
    assert not files_holding(laptop, "tr0ub4dor")
    assert edits.replaced_in(laptop.sql("SELECT data FROM records WHERE kind = 'edit'")[0][0]) == said(laptop)[0]
    meet(laptop, desk)
    assert said(desk) == said(laptop) == ["DB_PASSWORD=[redacted]"]


def test_a_parcel_is_checked_as_an_import_is(desk, laptop, monkeypatch):
    solved(laptop)
    proper = parcel.Parcel.encoded

    def spoilt(self):
        self.conversations[0][1][1]["turn"] = -1
        return proper(self)

    monkeypatch.setattr(parcel.Parcel, "encoded", spoilt)
    with pytest.raises(DejaError, match=r"on host: .*valid 'turn'; nothing was imported"):
        meet(laptop, desk)
    assert not said(desk)


def test_releases_that_cannot_understand_each_other_change_nothing(desk, laptop, monkeypatch):
    solved(desk)
    newer = session.GREETING + b'{"protocol":99,"deja":"9.0"}\n'
    monkeypatch.setattr(session.Line, "greet", lambda line: line._write(newer))
    with pytest.raises(DejaError, match=r"deja 9\.0 on host .* upgrade deja here\. Nothing was changed"):
        meet(laptop, desk)
    assert not Path(desk.home.store).exists() and not Path(laptop.home.store).exists()
