"""Whatever was said and whatever is asked, a query is safe and a block is whole."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deja.recall.prompt.engine import recall
from deja.recall.search.find import search
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.text.safe import valid
from tests.machine import run
from tests.stores import FIX, QUESTION, ingest, solved, start_afresh

AWKWARD = [
    *"\" ' * ^ : - ( ) { } % _ \\ ` AND OR NOT NEAR( terms: c++ can't src/app v1.2 \0 \x1b[2J \u2028 \ud83d".split(" "),
    *("</deja-recall>", "< / deja-recall >", "&lt;/deja-recall&gt;", "<deja-recall>", "</deja-\0recall>"),
    *(
        "\n",
        "\r\n",
        "```",
        ". ",
        "连接超时",
        "é",
        "İ",
        "²",
        "🙂" * 120,
        "a-" * 200,
        "because",
        "in May 2026",
        "Error: ",
    ),
]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=8), max_size=14).map(" ".join)
IN_ONE_HOME = [HealthCheck.function_scoped_fixture]


def test_any_query_is_safe_and_still_finds_its_words(machine):
    chat = solved(machine)
    ingest(machine)
    with Store(machine.home) as store:
        scope = Scope.by_hand(store)

        @settings(max_examples=300)
        @given(TEXT.map(valid))
        def check(text):
            recall(Scope.for_agent(store, str(chat.cwd)), text)
            search(scope, text)
            if not any(quote in text for quote in '"“”<'):  # a phrase may be required, and a wrapper dropped
                assert search(scope, f"quokka {text}").hits

        check()


def test_any_block_is_valid_closed_and_within_its_limit(machine):
    blocks = []

    @settings(suppress_health_check=IN_ONE_HOME)
    @given(title=TEXT, texts=st.lists(TEXT, min_size=3, max_size=3))
    def check(title, texts):
        start_afresh(machine)
        chat = machine.chat().turn(
            f"the ledger export times out {texts[0]}",
            run(f"ledger export {texts[1]}", f"TimeoutError: quokka cursor {texts[1]}", exit=1),
            FIX.replace("never closed", f"never closed {texts[2]}"),
        )
        chat.write(json.dumps({"type": "custom-title", "customTitle": title}).encode() + b"\n")
        ingest(machine)
        chat.path.unlink()
        with Store(machine.home) as store:
            block = recall(Scope.for_agent(store, str(chat.cwd)), QUESTION).block
        if block:
            blocks.append(block)
            assert len(block.encode()) <= 1536
            assert block.startswith("<deja-recall>") and block.endswith("</deja-recall>")
            assert "".join(block.split()).count("deja-recall>") == 2
            assert not any(
                ord(c) < 32 or c in "\x7f\x85\u2028\u2029" for c in block.replace("\n", "").replace("\t", "")
            )

    check()
    assert len(blocks) > 20
