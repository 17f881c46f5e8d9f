"""config.toml: any ordinary way of saving it works, and a mistake in it stops indexing rather than an exclusion."""

import os

import pytest

from deja import config
from deja.errors import DejaError
from tests.stores import files_holding, solved

TEXT = '[projects]\nexclude = ["café", "~/work/"]  # private\n\n[hook]\ndigest = true\n'


def test_there_need_be_no_file(machine):
    settings = config.load(machine.home)
    assert (settings["projects.exclude"], settings["hook.digest"]) == ([], False)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n\n{TEXT}\n \n".encode(),
        TEXT.rstrip().encode(),
        'projects.exclude = ["café", "~/work"]\nhook = { digest = true }'.encode(),
    ],
)
def test_the_form_in_which_it_is_saved_makes_no_difference(machine, data):
    machine.configure(data)
    settings = config.load(machine.home)
    assert (settings["projects.exclude"], settings["hook.digest"]) == (["café", "~/work"], True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[projects]\nexlude = ["a"]', "unknown setting projects.exlude"),
        ('[projects]\nexclude = "a"', "projects.exclude takes a list"),
        ('[projects]\nexclude = ["work/client"]', "start with / or ~"),
        ('[projects]\nexclude = ["a"\n[hook]', "line 3"),
        ('hook.digest = "yes"', "takes true or false"),
        ("hook.nudge_tokens = 0", "above 0"),
        ("[prices.m]\ninput = -1", "dollars per million"),
        (b'projects.exclude = ["caf\xe9"]', "does not parse"),
        ("hook.nudge\u00a0= true", "no-break space"),
        ("a = " + "[" * 5000, "does not parse"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_file(machine, text, message):
    machine.configure(text)
    with pytest.raises(DejaError, match=message) as raised:
        config.load(machine.home)
    assert machine.home.config in str(raised.value)


def test_a_file_that_cannot_be_read_is_not_taken_for_an_empty_one(machine):
    os.makedirs(machine.home.config)
    with pytest.raises(DejaError, match="cannot read"):
        config.load(machine.home)


def test_nothing_is_indexed_under_a_broken_config(machine):
    solved(machine, "client")
    machine.configure('[projects]\nexclude = ["client"')
    assert "does not parse" in machine.deja("index", status=2).stderr
    assert not files_holding(machine, "quokka")
