import stat
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from deja.reports import page
from tests.histories import lay_out
from tests.machine import run
from tests.metered import Metered, report, words
from tests.rigs.browser import chromium

MARKUP = "</script><script>document.title='run'</script><img src=x onerror=alert(1)><!-- $data &amp;"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def history(machine):
    yesterday = (datetime.now(timezone.utc) - timedelta(1)).date().isoformat()
    shop = Metered(machine, "shop", "2025-03-04").ask("speed up checkout").served(words(120), "speed up checkout")
    shop.reply(50_000).reply(150_000).compact().reply(30_000).ask("thanks").served("")
    Metered(machine, "blog", yesterday).ask("fix the feed").served("about atom dates", "fix the feed").reply(10_000)
    return machine


def written(machine, *flags):
    machine.deja("index")
    return Path(machine.deja("view", *flags).stdout.strip())


def press(browser, key, code):
    for kind in ("keyDown", "keyUp"):
        text = {"text": "\r"} if (key, kind) == ("Enter", "keyDown") else {}
        browser.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, **text)


def test_the_page_is_one_private_file_even_over_a_public_one(history):
    path = written(history)
    assert path == Path(history.home.data, "view.html")
    other = history.root / "out" / "page.html"
    other.parent.mkdir()
    other.touch(0o644)
    assert written(history, "-o", other) == other
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, *other.parent.iterdir())] == [0o600, 0o600]


def test_a_path_that_cannot_be_written_is_an_error(history):
    assert "cannot write" in history.deja("view", "-o", history.root / "missing" / "page.html", status=2).stderr
    history.deja("view", "-o", history.root, status=2)


def test_its_figures_are_those_of_stats(history):
    figures, stats = report(history, "view")["figures"]["//"], history.json("stats")
    assert figures == {key: stats[key] for key in figures}
    assert not Path(history.home.data, "view.html").exists()


def test_excluded_projects_are_not_in_the_file(history):
    assert "fix the feed" in written(history).read_text()
    history.configure('[projects]\nexclude = ["blog"]\n')
    text = written(history).read_text()
    assert not any(part in text for part in ("blog", "fix the feed", "atom dates"))


def test_its_lists_are_bounded_but_keep_peaks_and_quiet_projects(machine):
    Metered(machine, "quiet", "2026-01-01").ask("long ago").reply(1000)
    for n in range(page.CONVERSATIONS + 5):
        Metered(machine).ask(f"task {n}").reply(1000)
    long = Metered(machine, date="2026-04-01").ask("a long one")
    for n in range(5 * page.MAX_POINTS):
        long.reply(190_000 if n == 333 else 1000 + n).served("a block")
    data = report(machine, "view")
    assert [len(data[name]) for name in ("conversations", "recalls")] == [page.CONVERSATIONS + 1, page.RECALLS]
    assert data["conversations"][-1]["project"] == "quiet"
    points = data["conversations"][0]["points"]
    assert len(points) <= page.MAX_POINTS + 2
    assert max(sum(parts) for _, *parts in points) == 190_000
    assert data["figures"]["//"]["conversations"] == page.CONVERSATIONS + 7


def test_the_page_shows_figures_activity_recalls_and_contexts(history, browser):
    path = written(history)
    browser.open(path)
    figures = dict(zip(browser.texts("#figures h3"), browser.texts("#figures strong"), strict=True))
    assert figures.items() >= {"Tokens per retrieval": "~62", "Prompt to output": "600:1", "Silence": "33%"}.items()
    assert figures["Retrieval latency"] == "2.0 ms"
    assert [title.partition(": ")[2] for title in browser.texts("#activity .bar")] == ["2", "1"]
    assert browser.texts("#recalls pre") == ["about atom dates", words(120)]
    assert browser.texts("#conversations h3") == ["fix the feed", "speed up checkout"]
    assert len(browser.texts("#conversations line.compaction")) == 1
    assert browser.faults() == []
    assert [sent["request"]["url"] for sent in browser.reported("Network.requestWillBeSent")] == [path.as_uri()]


def test_the_filter_narrows_every_part(history, browser):
    lay_out("codex-0.130", history.root)
    browser.open(written(history))
    browser.choose("text", "ATOM dates")
    assert browser.texts("#recalls .asked") == ["fix the feed"]
    assert browser.texts("#conversations h3") == []
    browser.choose("text", "")
    browser.choose("agent", "claude")
    browser.choose("period", "7")
    assert browser.texts("#conversations h3") == ["fix the feed"]
    assert browser.texts("#summary")[0].startswith("1 conversation · 1 prompt")
    browser.choose("project", history.json("budget", cwd="shop")["project_id"])
    assert browser.texts("#summary") == ["No history matches the filters."]
    browser.choose("period", "")
    browser.choose("measure", "input_tokens")
    assert browser.texts("#activity .bar") == ["2025-03-04: 230,000"]
    assert browser.texts("#recalls .asked") == ["speed up checkout"]
    assert browser.faults() == []


def test_a_page_of_part_of_the_history_says_so(history, browser):
    browser.open(written(history, "--project", "blog"))
    assert browser.texts("#summary")[0].endswith("limited to --project blog")
    assert browser.texts("#conversations h3") == ["fix the feed"]


def test_show_more_lengthens_a_list_and_hands_on_the_focus(machine, browser):
    chat = Metered(machine).ask("go")
    for n in range(20):
        chat.served(f"block {n}")
    browser.open(written(machine))
    assert len(browser.texts("#recalls pre")) < 20
    browser.evaluate("recalls.children[1].open = true; document.getElementById('recalls-more').focus()")
    press(browser, "Enter", 13)
    assert len(browser.texts("#recalls pre")) == 20
    assert browser.texts("#recalls details:focus-within pre") == ["block 11"]
    assert browser.texts("#recalls details[open] pre") == ["block 19", "block 18"]


def test_transcript_text_stays_text(machine, browser):
    Metered(machine, "<b>shop").ask(f"see {MARKUP}").served(MARKUP, MARKUP).reply(1000)
    browser.open(written(machine))
    assert browser.texts("#recalls pre") == browser.texts("#recalls .asked") == [MARKUP]
    assert browser.texts("#conversations h3")[0].startswith(f"see {MARKUP[:70]}")
    assert "<b>shop" in browser.texts("#project option")
    assert (browser.texts("title")[0], browser.texts("img, b"), browser.faults()) == ("deja", [], [])


def test_the_policy_refuses_any_script_but_the_pages_own(history, browser):
    path = written(history)
    path.write_text(path.read_text().replace("</body>", "<script>document.title = 'run'</script></body>"))
    browser.open(path)
    assert browser.evaluate("document.title") == "deja"
    assert "Content Security Policy" in str(browser.faults())


def test_it_follows_the_colour_scheme_and_fits_a_phone(history, browser):
    path, brightness = written(history), {}
    for scheme in ("light", "dark"):
        browser.open(path, scheme, width=400)
        brightness[scheme] = browser.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)")
        assert browser.evaluate("document.documentElement.scrollWidth") <= 400
    assert brightness["dark"] < 50 < 200 < brightness["light"]


def test_an_empty_history_gives_a_page_that_says_what_to_do(machine, browser):
    browser.open(written(machine))
    assert "no history here yet" in (shown := browser.evaluate("document.querySelector('main').innerText"))
    assert "deja install" in shown and "Activity" not in shown
    assert browser.faults() == []


def test_the_page_replaces_only_an_earlier_page(machine):
    machine.chat().turn("hello", "Hello.")
    page, saved = machine.root / "page.html", machine.root / "memory.jsonl"
    machine.deja("export", saved)
    before = saved.read_bytes()
    assert "left alone" in machine.deja("view", "--output", saved, status=2).stderr and saved.read_bytes() == before
    for _ in range(2):
        machine.deja("view", "--output", page)


def test_the_controls_and_the_rows_agree_after_back(history, browser):
    path = written(history)
    elsewhere = path.with_name("elsewhere.html")
    elsewhere.write_text("<p>elsewhere")
    browser.open(path)
    browser.choose("text", "checkout")
    browser.choose("project", history.json("budget", cwd="shop")["project_id"])
    browser.evaluate("addEventListener('unload', () => {})")  # or the browser might keep the page as it is
    browser.open(elsewhere)
    browser.events.clear()
    browser.back()
    while not browser.reported("Page.loadEventFired"):
        browser.send("Browser.getVersion")
    assert browser.evaluate("[text.value, project.selectedOptions[0].text]") == ["checkout", "shop"]
    assert browser.texts("#recalls .asked") == browser.texts("#conversations h3") == ["speed up checkout"]


def test_the_filter_reads_a_long_prompt_and_block_to_their_ends(machine, browser):
    Metered(machine).ask("go").served(f"{words(300)} wombat", f"{words(600)} numbat").served("another")
    browser.open(written(machine))
    browser.choose("text", "wombat numbat")
    assert len(browser.texts("#recalls pre")) == 1


def test_a_call_that_found_nothing_is_no_recall(machine):
    chat = Metered(machine).ask("go").served("nothing found; only this project was searched", via="mcp:recall")
    chat.served("<deja-recall> nothing found", via="mcp:recall")
    data = report(machine, "view")
    assert len(data["recalls"]) == sum(row["recalls"] for row in data["activity"]) == 1
    assert data["figures"]["//"]["estimated_tokens_per_retrieval"]["mcp"]["count"] == 1


def test_the_last_seven_days_are_those_of_stats(machine, browser):
    for prompt, minutes in (("just outside", -10), ("just inside", 10)):
        chat = Metered(machine)
        chat.time = datetime.now(timezone.utc).replace(tzinfo=None) - timedelta(7) + timedelta(minutes=minutes)
        chat.ask(prompt).served("a block", prompt).reply(1000)
    figures, stats = report(machine, "view")["figures"]["//7"], machine.json("stats", "--since", "7d")
    assert figures == {key: stats[key] for key in figures} and figures["prompts"] == 1
    browser.open(written(machine))
    browser.choose("period", "7")
    assert browser.texts("#recalls .asked") == browser.texts("#conversations h3") == ["just inside"]
    assert [title.partition(": ")[2] for title in browser.texts("#activity .bar")] == ["1"]


@pytest.mark.parametrize("width", [1280, 400])
def test_a_long_project_name_leaves_room_for_the_rest_of_its_row(machine, browser, width):
    Metered(machine, "W" * 120).ask("speed up checkout").served("a block", "speed up checkout").reply(1000)
    browser.open(written(machine), width=width)
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate("document.querySelector('.asked').clientWidth") > 200


def test_recalled_memory_can_be_seen_and_the_axes_are_named(history, browser):
    browser.open(written(history))
    heights = "[...document.querySelectorAll('.magnified')].map((layer) => layer.getBoundingClientRect().height)"
    assert [height > 15 for height in browser.evaluate(heights)] == [True, True]
    assert browser.texts("#conversations .axis")[:3] == ["tokens", "tokens of recalled memory", "reply"]
    assert browser.texts("#activity .axis") == ["prompts"]


def test_lessons_are_listed_with_their_cost(machine, browser):
    steps = run("gh pr diff --wombat", "unknown flag: --wombat", 1), run("gh pr diff --name-only")
    for day in (1, 2, 3):
        machine.chat(date=f"2026-03-0{day}").turn("review it", *steps, "It touches three files.")
    [lesson] = [each for each in report(machine, "lessons", cwd="shop")["lessons"] if each["wasted_calls"]]
    browser.open(written(machine))
    assert f"{lesson['wasted_calls']} wasted calls in 3 conversations" in browser.texts("#lessons h3")
    browser.choose("text", "wombat")
    assert browser.texts("#lessons pre") == ["\n".join(lesson["lines"])]
    machine.configure('projects.exclude = ["shop"]')
    assert "wombat" not in written(machine).read_text()
