"""The shipped table of near words."""

from pathlib import Path

import pytest

from deja.text.english import near
from deja.text.terms import terms


def near_to(word):
    return [stem for stem, _ in near.neighbours(terms(word)[0])]


@pytest.mark.parametrize(
    ("word", "other"),
    [("delete", "removing"), ("folders", "directory"), ("login", "authentication"), ("pictures", "image")],
)
def test_words_of_one_meaning_are_near_as_the_index_spells_them(word, other):
    assert terms(other)[0] in near_to(word)[:5]


@pytest.mark.parametrize(
    "pair",
    ["enable disable", "upload download", "slow fast", "slow faster", "lock unlock", "fail successful", "min max"],
)
def test_opposites_are_not_near(pair):
    one, other = pair.split()
    assert terms(other)[0] not in near_to(one) != []
    assert terms(one)[0] not in near_to(other)


@pytest.mark.parametrize("stem", ["", "a", "zzzzzz", "monday", "x" * 100, "超时", "42"])
def test_other_text_has_no_neighbours(stem):
    assert near.neighbours(stem) == []


def test_the_first_and_last_stems_are_found_and_neighbours_come_best_first():
    table = Path(near.TABLE).read_bytes()
    count = int.from_bytes(table[: near.HEADER], "big")
    for place in (0, *range(1, count, 97), count - 1):
        rows = table[near.HEADER + near.ROW * place :][: 2 * near.ROW]
        links = int.from_bytes(rows[-4:], "big") - int.from_bytes(rows[near.STEM : near.ROW], "big")
        cosines = [cosine for _, cosine in near.neighbours(rows[: near.STEM].decode().strip())]
        assert len(cosines) * near.LINK == links
        assert cosines == sorted(cosines, reverse=True)
