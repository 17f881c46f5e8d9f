"""A reply is masked when the question before it asks for a secret, and only then."""

import re

import pytest

from deja.redact import redact_answer
from tests.redact.test_table import plain

PASSWORD = "What is the password for the staging database?"
ANSWERS = [
    (PASSWORD, "⟦Mossyfen42!x⟧"),
    (PASSWORD, "⟦marmalade⟧"),
    (PASSWORD, "⟦purple horse battery staple⟧"),
    (PASSWORD, "it's ⟦tundra77⟧, and the host is db2.example.com"),
    (PASSWORD, "`⟦Quill#9⟧`\nthen run the migration"),
    ("The deploy stopped. I need the sudo password to go on.", "⟦hunter2⟧"),
    ("Could you paste your API key here?", "sure: ⟦0f3a9c1d7e5b2a4c6d8e0f1a3b5c7d9e⟧"),
    ("Please provide the value of `STRIPE_SECRET`.", "⟦k9tundraq⟧"),
    ("Enter the 6-digit code from your phone:", "⟦492817⟧"),
    ("What's the PIN?", "⟦4821⟧"),
    ("Password for bob:", "⟦harborview⟧"),
    ("What are the credentials for the admin panel?", "admin / ⟦Harbor91x⟧"),
    (PASSWORD, "sure, it's ⟦marlin⟧"),
    ("Password authentication failed. Can you give me the right one?", "⟦tinroof98⟧"),
    ("ŞİFRE NEDİR?", "⟦marmalade⟧"),
    ("Which PAT should I use?", "⟦k9tundraq⟧"),
    ("What is your OTP?", "⟦492817⟧"),
    ("Please share the login.", "⟦k9tundraq⟧"),
    ("What is DB_PW?", "⟦marmalade⟧"),
    ("Wie lautet das Passwort?", "⟦Sommer2031⟧"),
]
ORDINARY = [
    *(
        (PASSWORD, reply)
        for reply in ("yes", "Yeah!", "use the one in .env", "skip", "continue", "no idea", "$DB_PASS")
    ),
    *(
        (PASSWORD, reply)
        for reply in ("it's in config/db2.yml", "/clear", "staging", "don't", "look inside vault first")
    ),
    *((PASSWORD, reply) for reply in ("it's in 1Password", "it's wrong")),
    ("Which password hash should I use?", "argon2id"),
    ("What is the password policy?", "min12chars"),
    ("What is the token limit?", "200000"),
    ("Which key should I use, prod-2031 or dev-2031?", "prod-2031"),
    ("I reset the password. Which branch is next?", "release-42x"),
    ("", "tundra77"),
]


@pytest.mark.parametrize(("question", "marked"), ANSWERS)
def test_the_secret_that_was_asked_for_is_masked(question, marked):
    expected = re.sub("⟦.*?⟧", "[redacted]", marked)
    assert redact_answer(question, plain(marked)) == expected
    assert redact_answer(question, expected) == expected


@pytest.mark.parametrize(("question", "reply"), ORDINARY)
def test_an_ordinary_reply_is_untouched(question, reply):
    assert redact_answer(question, reply) == reply


def test_a_reply_is_redacted_whatever_was_asked():
    assert redact_answer("Shall I go on?", "yes, DB_PASS=tundra77") == "yes, DB_PASS=[redacted]"
