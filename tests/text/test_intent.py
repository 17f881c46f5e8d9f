"""What kind of help a prompt asks for."""

import pytest

from deja.text.english.intent import FACT, HOW, TASK, WHY, Intent


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("why is the cache off", WHY),
        ("the queue, what made us pick it", WHY),
        ("fresh laptop, how do I seed the db", HOW),
        ("demo tomorrow, remind me of the steps", HOW),
        ("parseLedger, what was that for", FACT),
        ("retries is 1. is that deliberate", FACT),
        ("ok where does the key come from", FACT),
        ("could I call it from a worker", FACT),
        ("do fixtures go in the repo or in the bucket", FACT),
        ("port?", FACT),
        ("do meaningful commits", TASK),
        ("when the upload ends, show a toast", TASK),
        ("add a retry, which is missing", TASK),
        ("can you check why it fails?", TASK),
        ("can we add a footer?", TASK),
        ("", TASK),
    ],
)
def test_a_question_is_known_wherever_it_begins_and_without_its_mark(prompt, kind):
    assert Intent(prompt).kind == kind
