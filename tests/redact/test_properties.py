"""What holds for any text: the scan hides nothing, masking settles, and the work is linear."""

import random
import subprocess
import sys

import pytest

from deja.redact import redact, scanner
from deja.redact.scan import Scanner, lower, mask
from tests.redact.test_table import LOOK_ALIKES, SECRETS, plain

TEXTS = [text for text in (*map(plain, SECRETS), *LOOK_ALIKES) if len(text) < 200]
GLUE = [" ", "\n", "", ", ", '"', "'", "=", ": ", "\\n", "İ", "`", "@", "-", " is ", "\ud800", "\0"]


def mixtures(seed, count):
    """Pieces of the table, spliced so that rules meet each other's syntax."""
    rng = random.Random(seed)
    for _ in range(count):
        parts = []
        for text in rng.choices(TEXTS, k=rng.randint(1, 4)):
            cut = rng.randrange(len(text))
            parts += rng.choice([text, text, text[:cut], text[cut:], text.upper()]), rng.choice(GLUE)
        yield "".join(parts)


def every_rule_everywhere(text):
    low = lower(text)
    for rule in scanner().rules:
        for anchor in rule.anchors:
            start = low.find(anchor)
            while start >= 0:
                yield from rule.find(text, start, start + len(anchor))
                start = low.find(anchor, start + 1)


def test_the_scan_and_its_gates_hide_no_match():
    for text in (*TEXTS, *mixtures(1, 4000)):
        assert mask(text, scanner().spans(text)) == mask(text, every_rule_everywhere(text)), text


def test_redacting_twice_changes_nothing():
    for text in mixtures(2, 4000):
        once = redact(text)
        assert redact(once) == once, text


def test_a_secret_is_found_among_other_lines():
    rng = random.Random(3)
    for marked in SECRETS:
        if "BEGIN" not in marked:
            before, after = rng.choices(["İstanbul ẞ", "see above", "", "x" * 500], k=2)
            assert redact(f"{before}\n{plain(marked)}\n{after}") == f"{before}\n{redact(plain(marked))}\n{after}"


def test_lower_case_keeps_every_offset():
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    assert len(lower(everything)) == len(everything)


@pytest.mark.parametrize("unit", ["password=", "token=a1", "sig=aB3x9", "ghp_aB3", "eyJaB3x9Qz1.", "Bearer a1"])
def test_a_long_secret_is_not_read_again_for_each_anchor_in_it(unit):
    masked = []

    def counting(rule):
        def find(*place):
            for start, end in rule.find(*place):
                masked.append(end - start)
                yield start, end

        return rule._replace(find=find)

    counted = Scanner([counting(rule) for rule in scanner().rules], scanner().unanchored)
    totals = []
    for repeats in (500, 2000):
        masked.clear()
        counted.redact(unit * repeats + "aB3")
        totals.append(sum(masked))
    assert 0 < totals[1] < totals[0] * 5


def test_importing_builds_no_rules():
    code = "import sys, deja.redact; print([name for name in sys.modules if name.startswith('deja.redact.')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_no_run_of_characters_makes_a_pattern_backtrack_without_end():
    """A nested quantifier would need years for one of these; the timeout only turns that into a failure."""
    code = r"""
from deja.redact import redact
for lead in ("password: ", "token=", "the password is ", "--password ", "sk-", "a://b:", "Cookie: a=", "login a/"):
    for first in ("", "a", "&", "/", "$", "1", '"'):
        for unit in ("a", "A", "1", "Aa", "a_", "a.", "a-", "a/", "1.", "a ", "\\", "'"):
            for last in ("1", "!", "(", "é%"):
                redact(lead + first + unit * 60 + last)
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=300)
