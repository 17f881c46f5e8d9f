"""An upgrade sorts the work in a store of the first release into today's projects, without its transcripts."""

import shutil

import pytest

from tests.ingest.test_projects_apart import STARTER, commit, on_branch, recalled
from tests.machine import edit
from tests.stores import QUESTION, content, ingest, solved, with_remote


def as_first_released(machine, *statements):
    """That release knew no clones, sites or merges."""
    shutil.rmtree(machine.transcripts)
    for kind in ("clone", "once", "site", "merged"):
        machine.sql("DELETE FROM aliases WHERE alias GLOB ?", f"{kind}:*")
    for statement in (*statements, "DELETE FROM meta WHERE key IN ('derivation', 'repaired')"):
        machine.sql(statement)


@pytest.mark.parametrize("from_one_starter", [False, True])
def test_clones_of_a_starter_are_parted_and_a_merge_by_hand_is_kept(machine, from_one_starter):
    solved(machine, with_remote(machine, "acme", "https://example.com/acme/portal"))
    machine.chat(with_remote(machine, "globex", "https://example.com/globex/shop")).turn("hello")
    machine.deja("projects", "merge", "globex", "acme")
    held = len(content(machine))
    starter = f"INSERT INTO aliases SELECT 'remote:{STARTER[8:-4]}', id FROM projects"
    as_first_released(machine, *[starter] * from_one_starter)
    assert recalled(machine, "acme") and recalled(machine, "globex") != from_one_starter
    assert len(content(machine)) == held


def test_a_removed_worktree_and_work_from_above_join_their_repository(machine):
    code = machine.project("shop").parent
    on_branch(solved(machine, code / "shop-uploads"), "uploads")
    machine.chat(code).turn("restyle it", edit("shop/a.css", "a", "b"), "The wombat feed is restyled.")
    ingest(machine)
    commit(machine, machine.project("shop"))
    machine.git("branch", "uploads", cwd=machine.project("shop"))
    as_first_released(machine)
    assert machine.hits(QUESTION, "--project", "shop") and machine.hits("wombat", "--project", "shop")


def test_a_submodule_s_work_goes_to_its_superproject(machine):
    inner = machine.project("shop") / "vendor"
    commit(machine, machine.project("lib"))
    machine.git("clone", machine.project("lib"), inner, cwd=machine.root)
    solved(machine, inner)
    ingest(machine)
    machine.git("submodule", "add", machine.project("lib"), "vendor", cwd=inner.parent)
    as_first_released(machine)
    assert recalled(machine, "shop")


def test_a_windows_folder_gets_its_name_and_can_be_excluded(machine):
    solved(machine, machine.root / "diary")
    ingest(machine)
    spelt = r"C:\Users\sam\diary"
    changes = (("places", "path", spelt), ("projects", "name", spelt), ("aliases", "alias", f"folder:{spelt}"))
    as_first_released(machine, *(f"UPDATE {table} SET {column} = '{value}'" for table, column, value in changes))
    assert machine.hits(QUESTION, "--project", "diary")
    machine.configure('projects.exclude = ["diary"]')
    assert machine.hits(QUESTION) == []
