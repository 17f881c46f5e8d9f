"""`deja share`."""

from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from tests.machine import edit, run

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(params=["markdown", "html"])
def shared(request, deja):
    """As a reader's viewer shows it."""

    def page(reference):
        if request.param == "html":
            return Page(deja("share", reference, "--html").partition("<body>")[2])
        return Page(MarkdownIt().render(deja("share", reference)))

    return page


def test_it_holds_the_turns_asked_for_without_secrets_or_homes(machine, shared):
    chat = machine.chat().turn("unrelated opening", "Noted.")
    homes = f"{machine.root}/code/a.py /Users/sam/b.py C:\\Users\\sam\\c.py file:///home/sam/d.py p/-home-sam-code"
    chat.turn(
        f"deploy with {SECRET} from {homes}", run(f"cat {machine.root}/e.py"), edit("pay.py", "old", "new"), "Sent."
    )
    chat.turn("see https://example.com/home/page", "Seen.").turn("unrelated ending")
    text = shared(f"{chat.session}:2-3").text
    assert "deploy with [redacted] from ~/code/a.py ~/b.py ~\\c.py file:~/d.py p/~-code" in text
    assert "ran ok: cat ~/e.py\nedited: pay.py\n  - old\n  + new" in text
    assert "https://example.com/home/page" in text and "unrelated ending" not in text and "Noted" not in text


def test_what_was_said_stays_text_inside_its_quotation(machine, shared):
    hostile = "<script>alert(1)</script> ![x](https://example.com/x.png) [y](javascript:alert(1))"
    chat = machine.chat().turn(f"is __init__ {hostile}\n===", f"Look: {hostile}", run(f"echo '```\n{hostile}'"))
    chat.turn("and `List<T>`?", "**Yes**, `List<T>`.\n```\nnever closed").turn("thanks", "![logo]", "[logo]: /x.png")
    page = shared(chat.session)
    assert {"script", "img"}.isdisjoint(page.tags) and page.links == []
    assert f"is __init__ {hostile}" in page.text and f"Look: {hostile}" in page.text
    assert (page.tags.count("h1"), page.tags.count("h2")) == (1, 3) and "**Yes**" not in page.text


def test_a_file_s_name_sets_its_format_and_none_is_replaced_unasked(machine, deja):
    machine.chat().turn("round the ledger", "Rounded.")
    written = deja("share", "last", "-o", "out.html", "--json")
    assert written["format"] == "html" and (machine.root / "out.html").read_text() == written["text"]
    (machine.root / "mine.md").write_text("mine")
    assert "--force" in deja("share", "last", "-o", "mine.md", status=2)
    assert (machine.root / "mine.md").read_text() == "mine"
    deja("share", "last", "-o", "mine.md", "--force")
    assert (machine.root / "mine.md").read_text().startswith("# round the ledger\n")
