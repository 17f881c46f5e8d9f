"""Invented secrets and their look-alikes. In a secret's line, ⟦ ⟧ marks exactly what is masked."""

import random
import re
import string
from pathlib import Path

import pytest

from deja.redact import redact, vendors

TABLES = Path(__file__).parents[1] / "fixtures" / "redaction"
_random = random.Random(7)


def fake(length, alphabet=string.ascii_letters + string.digits):
    """Tokens are made at run time, so that no file holds one for a secret scanner to find."""
    return "".join(_random.choices(alphabet, k=length))


def hexadecimal(length):
    return fake(length, "0123456789abcdef")


def begin(kind):
    return f"-----BEGIN {kind}PRIVATE " + "KEY-----"


def end(kind):
    return begin(kind).replace("BEGIN", "END")


def lines(block):
    """One case a line. RANDOM, HEX and MD5 stand for a token, and ⏎ for a line break."""
    block = block.replace("RANDOM", fake(32)).replace("HEX", hexadecimal(40)).replace("MD5", hexadecimal(32))
    return [line.replace("⏎", "\n") for line in block.strip().splitlines() if line]


def body(prefix):
    if prefix in ("AKIA", "ASIA", "ABIA", "ACCA"):
        return fake(16, string.ascii_uppercase + "234567")
    if prefix in ("SG.", "eyJ"):
        return f"{fake(22)}.{fake(43)}"
    return hexadecimal(32) if prefix in "dop_v1_ doo_v1_ dor_v1_ dapi key- xkeysib- SK".split() else fake(40)


VENDORS = [f"try ⟦{prefix}{body(prefix)}⟧." for prefixes, _ in vendors.TOKENS for prefix in prefixes.split()]

SHAPES = [
    f"⟦eyJ{fake(30)}.eyJ{fake(900)}.{fake(43)}⟧ expired",
    f"⟦sk-ant-api03-{fake(40)}_{fake(20)}-AA⟧",
    f"line\\n⟦ghp_{fake(36)}⟧\\n",
    f"İİİİ ⟦ghp_{fake(36)}⟧ İ",
    f"https://hooks.slack.com/services/⟦T{fake(8)}/B{fake(8)}/{fake(24)}⟧",
    f"https://discord.com/api/webhooks/123456789012/⟦{fake(68)}⟧",
    f"https://acme.webhook.office.com/webhookb2/⟦{hexadecimal(32)}@{hexadecimal(32)}/IncomingWebhook/{fake(32)}⟧",
    f"https://hooks.zapier.com/hooks/catch/1234/⟦{fake(7)}⟧",
    f"https://api.telegram.org/bot⟦123456789:AA{fake(33)}⟧/getMe",
    f"the bot is ⟦M{fake(25)}.G{fake(5)}.{fake(38)}⟧",
    f"azure gave ⟦abc8Q~{fake(34)}⟧",
    f"{begin('RSA ')}\n⟦{fake(64)}\n{fake(64)}\n{fake(9)}⟧\n{end('RSA ')}",
    f"{begin('OPENSSH ')}\n⟦{fake(70)}\n{fake(30)}⟧\n\nWhy does this fail?",
    f"{begin('EC ')}\n⟦{fake(64)}\n{fake(7)}⟧",
    f'{{"private_key": "{begin("")}\\n⟦{fake(64)}\\n{fake(20)}==⟧\\n{end("")}\\n"}}',
    f"{begin('RSA ')}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB\n\n⟦{fake(64)}⟧\n{end('RSA ')}",
    f"{begin('PGP ').replace('KEY', 'KEY BLOCK')}\n\n⟦{fake(64)}\n={fake(4)}⟧\n-----END PGP",
    f"password=⟦{fake(5000)}⟧ next",
    f'"client_secret": "⟦{fake(700)}⟧"',
]

SECRETS = [*VENDORS, *SHAPES, *lines((TABLES / "secrets.txt").read_text("utf-8"))]
LOOK_ALIKES = [
    *lines((TABLES / "look-alikes.txt").read_text("utf-8")),
    f"the file starts with {begin('RSA ')} and then the body",
]


def plain(marked):
    return re.sub("[⟦⟧]", "", marked)


@pytest.mark.parametrize("marked", SECRETS, ids=range(len(SECRETS)))
def test_the_secret_and_nothing_else_is_masked(marked):
    expected = re.sub("(?s)⟦.*?⟧", "[redacted]", marked)
    assert expected != marked
    assert redact(plain(marked)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("text", LOOK_ALIKES, ids=range(len(LOOK_ALIKES)))
def test_a_look_alike_is_untouched(text):
    assert redact(text) == text


def test_a_secret_is_masked_where_the_same_text_repeats_it_unnamed():
    text = "Log in with --password k9tundra now. If `k9tundra` fails, see k9tundra_notes."
    assert "`[redacted]` fails, see k9tundra_notes" in redact(text)


def test_nearly_every_random_word_is_masked_with_nothing_to_name_it():
    rng = random.Random(1)
    for length in (24, 32, 48, 200):
        words = ["".join(rng.choices(string.ascii_letters + string.digits, k=length)) for _ in range(300)]
        assert sum(redact(f"try {word} now") == "try [redacted] now" for word in words) >= 285
        assert all(redact(f"toolu_{word}") == f"toolu_{word}" for word in words)
