"""How a Markdown file splits into notes, and that changing one leaves the rest alone."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deja.notes.folder import safe_text
from deja.notes.markdown import Document, in_parts


def texts(markdown):
    return [note.text for note in Document(markdown.encode()).notes]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("- one\n- two\n\nthree\nwrapped\n", ["one", "two", "three\nwrapped"]),
        ("---\ntags: [a]\n---\nbody\n", ["body"]),
        ("- rule\n  - detail\n\n  more\n- next\n", ["rule\n- detail\n\nmore", "next"]),
        ("Use UTC.\n\nExcept in invoices.\n\nUse tabs.\n", ["Use UTC.\n\nExcept in invoices.", "Use tabs."]),
        ("- Use UTC.\n- But not in invoices.\n- Use tabs.\n", ["Use UTC.\n- But not in invoices.", "Use tabs."]),
        ("No mocks.\n\n**Why:** they hid a bug.\n", ["No mocks.\n\n**Why:** they hid a bug."]),
        ("To deploy:\n\n1. build\n2. push\n\n- other\n", ["To deploy:\n\n1. build\n2. push", "other"]),
        ("Run this.\n\n```\n# comment\n\n- x\n```\n", ["Run this.\n\n```\n# comment\n\n- x\n```"]),
        ("Title\n=====\n\n<!-- hidden -->\n\n***\n\ntext\n", ["text"]),
        ("```\nnever closed\n\n- item\n", ["```\nnever closed", "item"]),
    ],
)
def test_a_note_is_an_item_or_a_paragraph_with_what_qualifies_it(markdown, expected):
    assert texts(markdown) == expected


def test_a_long_list_splits_and_each_item_keeps_the_lead_in():
    items = "".join(f"- host {n} {'is described at length ' * 4}\n" for n in range(20))
    assert [text[:21] for text in texts(f"Staging hosts:\n{items}")[:2]] == [f"Staging hosts: host {n}" for n in (0, 1)]
    assert len(texts(f"Restart every host except:\n{items}")) == 1


def test_a_long_paragraph_splits_between_sentences_but_not_before_an_exception():
    [note] = Document(("Keep the cache warm. Except on Sundays. " * 80).encode()).notes
    parts = [part.text for part in in_parts(note)]
    assert len(parts) > 3
    assert all(part.startswith("Keep") and part.endswith("Sundays.") for part in parts)


def test_struck_out_and_marked_notes_are_replaced():
    notes = Document(b"- ~~old~~\n- (replaced 2026-03-04) older\n- ~~a~~ now b ~~c~~\n").notes
    assert [(note.text, note.replaced) for note in notes] == [
        ("old", True),
        ("older", True),
        ("~~a~~ now b ~~c~~", False),
    ]


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le"])
def test_adding_and_removing_keeps_bom_line_ends_and_encoding(codec):
    before = "\ufeff---\r\ntags: x\r\n---\r\n\r\n## Größe\r\n\r\n- eins\r\n\r\n## Rest\r\n\r\n- zwei\r\n".encode(codec)
    document = Document(before)
    note = document.add("drei", "GRÖSSE")
    assert document.encode() == before.replace("- eins\r\n".encode(codec), "- eins\r\n\r\n- drei\r\n".encode(codec))
    document.remove(note)
    assert document.encode() == before


def test_a_note_without_a_section_goes_before_the_first_and_subsections_are_made():
    document = Document(b"# shop\n\n## Deploy\n\n- a\n\n## Tests\n\n- b", "shop")
    for text, section in (("top", ""), ("c", "deploy > Staging"), ("d", "Deploy"), ("e", "New")):
        document.add(text, section)
    assert [(note.section, note.text) for note in document.notes] == [
        ("", "top"),
        ("Deploy", "a"),
        ("Deploy", "d"),
        ("Deploy > Staging", "c"),
        ("Tests", "b"),
        ("New", "e"),
    ]


LINES = st.sampled_from(["a b", "# h", "- item", "---", "```", "", "  indented", "But not x", "Steps:", "<!-- c -->"])


@given(st.lists(st.lists(LINES, max_size=6).map(lambda lines: "\n".join(["note", *lines]).strip()), max_size=4))
def test_whatever_is_added_comes_back_as_one_note_also_once_replaced(added):
    document = Document(b"# t\n", "t")
    for text in added:
        document.add(text)
    for n in range(len(added)):
        document.mark_replaced(document.notes[n], "2026-03-04")
    assert [(note.text, note.replaced) for note in Document(document.encode(), "t").notes] == [(t, True) for t in added]


@given(st.binary(max_size=200).filter(lambda data: data[:2] not in (b"\xff\xfe", b"\xfe\xff")))
def test_any_bytes_survive_a_round_trip(data):
    assert Document(data).encode() == data


CLEAN = (
    "---\nproject: shop\n---\n\n## Night deploys\n\n- Tag first,\n  then push.\n- (replaced 2026-01-02) Use rsync.\n"
)


@pytest.mark.parametrize(("end", "space"), [("\r", " "), ("\n", "\u00a0"), ("\r", "\u202f"), ("\r\n", "\u00a0")])
def test_other_line_ends_and_no_break_spaces_read_like_clean_ones_and_are_kept(end, space):
    data = CLEAN.replace("\n", end).replace(" ", space).encode()
    document, clean = Document(data), Document(CLEAN.encode())
    assert (document.notes, document.fields) == (clean.notes, {"project": "shop"})
    assert safe_text(data.decode()) == CLEAN
    added = document.add("Never on Friday.", "Night deploys")
    assert document.encode() == data + f"{end}- Never on Friday.{end}".encode()
    document.remove(added)
    assert document.mark_replaced(document.notes[0], "2026-02-03").replaced
    assert document.encode() == data.replace(b"Tag", b"(replaced 2026-02-03) Tag")
