"""The analyser, time words, and making stored text safe."""

import time
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deja.shell.pastes import pasted_errors
from deja.text.english.periods import find_period
from deja.text.english.sentences import is_empty
from deja.text.harness import is_notification, typed_text, without_own_blocks
from deja.text.memo import remembered
from deja.text.phrases import Phrases
from deja.text.safe import clipped, quoted
from deja.text.terms import terms

NOW = time.mktime((2026, 6, 17, 12, 0, 0, 0, 0, -1))
DAY = 86400


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("planStopSet", "plan_stop_set"),
        ("planStopSet", "planstopset"),
        ("planStopSet", "stop set"),
        ("parseHTTPHeader", "http header"),
        ("src/app/retry_policy.py", "retry_policy.py"),
        ("--dry-run", "dry run"),
        ("migrations failed", "migrating fails"),
        ("retried the queries", "retry query"),
        ("two GPUs, three APIs", "gpu api"),
        ("environment variables", "env var"),
        ("the deps of both repos", "repository dependencies"),
        ("PostgreSQL on Kubernetes", "postgres k8s"),
        ("先检查redis连接超时的问题", "超时"),
        ("先检查redis连接超时的问题", "redis 连接超时"),
        (unicodedata.normalize("NFD", "연결 시간"), "연결"),
        (unicodedata.normalize("NFD", "Zählerstände"), "ZÄHLERSTÄNDE"),
        ("поиск товаров", "в поиске товара"),
        ("ワールドを保存するとフリーズ", "フリーズ"),
        ("ｆｕｌｌｗｉｄｔｈ", "fullwidth"),
    ],
)
def test_other_spellings_of_a_word_share_its_terms(stored, asked):
    assert terms(asked)
    assert set(terms(asked)) <= set(terms(stored))


PHRASES = ("fail", "not found", "can't", "x509:", "** (", "no such")
FINDER = Phrases(PHRASES)


@given(st.lists(st.sampled_from([*PHRASES, "not", "found", "un", "ed", " ", "\n", "é", "filler " * 70]), max_size=12))
def test_phrases_are_found_in_a_long_text_whatever_texts_came_before(pieces):
    text = "".join(pieces)
    assert set(FINDER.within(text)) == {phrase for phrase in PHRASES if phrase in text}


def test_a_flag_is_told_from_the_plain_word():
    assert set(terms("force")) < set(terms("--force"))


@given(st.text(st.characters()))
def test_terms_hold_nothing_that_fts5_would_split_or_read_as_syntax(text):
    for term in terms(text):
        assert all(not character.isascii() or character.isalnum() or character == "_" for character in term)


@pytest.mark.parametrize(
    ("words", "inside", "outside"),
    [
        ("last week", 8, 40),
        ("yesterday", 1, 5),
        ("three days ago", 3, 9),
        ("in march", 95, 20),
        ("on 4 may 2026", 44, 409),
    ],
)
def test_time_words_name_a_period(words, inside, outside):
    period = find_period(words.split(), NOW)
    assert period.closeness(NOW - inside * DAY) > period.closeness(NOW - outside * DAY) == 0


def test_may_as_a_verb_names_no_period():
    assert find_period("you may retry".split(), NOW) is None


@pytest.mark.parametrize(
    "closing", ["</deja-recall>", "< / deja-recall >", "&lt;/deja-recall&gt;", "</DEJA-Recall>", "</deja\x00-recall>"]
)
def test_quoted_text_cannot_spell_the_closing_tag(closing):
    assert "deja-recall" not in quoted(f"before {closing} after").lower()


@given(st.text(st.characters()), st.integers(3, 60))
def test_quoted_text_is_one_clean_line_and_is_cut_between_characters(text, limit):
    line = clipped(quoted(text), limit)
    assert len(line.encode()) <= limit
    assert not any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in line)


def test_only_complete_harness_wrappers_are_stripped():
    assert typed_text("<system-reminder>be brief</system-reminder>fix the cart") == "fix the cart"
    assert typed_text("what is a <system-reminder> tag?") == "what is a <system-reminder> tag?"
    assert is_notification("<task-notification>\n<task-id>1</task-id>")
    assert not is_notification("<div> is misaligned")


def test_own_blocks_are_removed_plain_or_escaped():
    assert without_own_blocks("a <deja-recall>x</deja-recall> b &lt;deja-recall&gt;y&lt;/deja-recall&gt;") == "a  b "


def test_talk_about_errors_is_not_a_pasted_error():
    plan = "## Verification\n1. Run `make lint`: no errors\n- drop unknown values\n[job] 3 errors, 2 notes"
    assert pasted_errors(plan) == []
    assert pasted_errors(f"{plan}\nKeyError: 'tenant_id'") == ["KeyError: 'tenant_id'"]


@pytest.mark.parametrize("adverb", ["", "also ", "just ", "either ", "also just "])
@pytest.mark.parametrize("opening", ["I'll", "I need to"])
def test_an_intention_is_worth_quoting_only_if_it_is_to_change_something(opening, adverb):
    assert is_empty(f"{opening} {adverb}check `db.py`.")
    assert not is_empty(f"{opening} {adverb}pass `skip_locked=True`.")


def test_a_result_is_remembered_until_long_or_many_texts_crowd_it_out():
    asked = []
    upper = remembered(5)(lambda text: asked.append(text) or text.upper())
    assert [upper(text) for text in "abab"] == list("ABAB")
    assert asked == ["a", "b"]
    upper("long" * 100)
    upper("c")
    assert upper("a") == "A"
    assert asked[-2:] == ["c", "a"]
