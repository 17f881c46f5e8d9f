import json
import shutil

import pytest

from deja.hook import windows
from deja.hook.payload import Event
from tests.histories import lay_out
from tests.machine import FIXTURES, call, run
from tests.metered import MODEL, Metered, report, words


def budget(chat, *flags):
    return report(chat.machine, "budget", chat.session, *flags)


def test_a_reply_counts_once_although_its_blocks_repeat_the_usage(machine):
    chat = Metered(machine).ask("tidy up").reply(10_000, "First.", run("ls"), run("pwd"), output=300).reply(10_500)
    assert budget(chat)["usage"] == {
        "replies": 2,
        "input": 20_500,
        "uncached": 20,
        "cache_writes": 10_480,
        "cache_reads": 10_000,
        "cache_hit_rate": 0.4878,
        "output": 400,
        "dollars": None,
    }


def test_totals_match_an_independent_sum_over_what_claude_code_wrote(machine):
    shutil.copytree(FIXTURES / "claude-code" / ".claude", machine.root / ".claude")
    replies = {}
    for path in machine.transcripts.rglob("*.jsonl"):
        for entry in map(json.loads, path.read_bytes().splitlines()):
            if entry["type"] == "assistant" and entry["message"]["model"] != "<synthetic>":
                replies[entry["message"]["id"]] = entry["message"]["usage"]
    machine.deja("index")
    sessions = [session for (session,) in machine.sql("SELECT session FROM conversations WHERE parent = ''")]
    usages = [machine.json("budget", session)["usage_with_subagents"] for session in sessions]
    assert sum(usage["replies"] for usage in usages) == len(replies) > 20
    assert sum(usage["output"] for usage in usages) == sum(usage["output_tokens"] for usage in replies.values())
    sent = sum(tokens for usage in replies.values() for key, tokens in usage.items() if key.endswith("input_tokens"))
    assert sum(usage["input"] for usage in usages) == sent


def test_codex_totals_match_its_own_running_total_and_window(machine):
    lay_out("codex-0.130", machine.root)
    entries = map(json.loads, next(machine.root.rglob("rollout-*.jsonl")).read_bytes().splitlines())
    info = [entry["payload"]["info"] for entry in entries if entry["payload"].get("info")][-1]
    machine.deja("index")
    found = machine.json("budget", machine.sql("SELECT short FROM conversations")[0][0])
    total = info["total_token_usage"]
    assert (found["usage"]["input"], found["usage"]["output"]) == (total["input_tokens"], total["output_tokens"])
    assert (found["context"]["window"], found["context"]["window_source"]) == (info["model_context_window"], "reported")


def test_the_split_follows_what_arrived_and_adds_up_to_the_providers_numbers(machine):
    chat = Metered(machine).ask(words(50)).served(words(300))
    chat.reply(20_350, call("Read", {"file_path": "a.py"}, words(4000)))
    chat.reply(24_450, call("mcp__deja__recall", {"query": "pool"}, words(200))).reply(24_750)
    found = budget(chat)
    last, every = found["estimated_split"]["last_reply"], found["estimated_split"]["all_replies"]
    assert last == {"overhead": 20_000, "conversation": 250, "tool_results": 4000, "memory": 500, "output": 100}
    assert every == {"overhead": 60_000, "conversation": 450, "tool_results": 8000, "memory": 1100, "output": 300}
    assert sum(every.values()) == found["usage"]["input"] + found["usage"]["output"]


@pytest.mark.parametrize("contexts", [(100, 90, 20), (5000, 5001, 90_000), (50_000, 80_000, 11_000)])
def test_the_split_adds_up_however_wrong_the_estimates_are(machine, contexts):
    chat = Metered(machine).ask(words(900)).served(words(380))
    for context in contexts:
        chat.reply(context, run("make", words(5000)))
    for name, parts in budget(chat)["estimated_split"].items():
        assert min(parts.values()) >= 0
        assert sum(parts.values()) - parts["output"] == (contexts[-1] if name == "last_reply" else sum(contexts))


def test_a_compaction_is_marked_and_empties_all_but_the_overhead(machine):
    chat = Metered(machine).ask(words(10)).served(words(90)).reply(10_100, run("make", words(30_000)))
    chat.reply(40_200, run("ls")).compact()
    assert budget(chat)["context"]["headroom"] is None
    assert "Just compacted" in machine.deja("budget", chat.session).stdout
    found = budget(chat.reply(12_000))
    rows = [(turn["turn"], turn["context"], turn["after_compaction"]) for turn in found["turns"]]
    assert rows == [(1, 40_200, False), (1, 12_000, True)]
    assert list(found["estimated_split"]["last_reply"].values()) == [10_000, 2000, 0, 0, 100]
    assert "compacted" in machine.deja("budget", chat.session).stdout


def test_cache_breaks_are_named_with_their_likely_cause(machine):
    chat = Metered(machine).ask("one").reply(30_000).ask("two").reply(31_000, cached=29_000)
    chat.wait(20).ask("three").reply(32_000, cached=0).ask("four").reply(33_000, cached=5000)
    chat.ask("five").reply(34_000, cached=0, model="claude-opus-4-6").compact()
    chat.ask("six").reply(20_000, cached=8000, model="claude-opus-4-6")
    breaks = [(found["turn"], found["missed"], found["cause"]) for found in budget(chat)["cache_breaks"]]
    assert breaks == [(3, 31_000, "idle"), (4, 27_000, "unknown"), (5, 33_000, "model"), (6, 12_000, "compaction")]


def test_headroom_is_the_window_less_the_context_and_the_reserve(machine):
    chat = Metered(machine).ask("go").reply(150_000, output=1000)
    context = budget(chat)["context"]
    assert (context["window"], context["window_source"], context["headroom"]) == (200_000, "assumed", 17_000)
    assert budget(chat, "--window", "1m", "--reserve", "49k")["context"]["headroom"] == 800_000
    assert "23,000 short" in machine.deja("budget", chat.session, "--window", "160,000").stdout
    assert budget(chat.reply(250_000))["context"]["window"] == 1_000_000


def test_an_unknown_models_window_is_not_guessed(machine):
    chat = Metered(machine).ask("go").reply(5000, model="local-7b")
    assert budget(chat)["context"]["headroom"] is None
    assert "--window" in machine.deja("budget", chat.session).stdout


def test_subagents_are_counted_apart(machine):
    chat = Metered(machine).ask("look around").reply(10_000).reply(700, isSidechain=True).reply(11_000)
    chat.subagent("find the router", 4000)
    found = budget(chat)
    assert [each["usage"]["input"] for each in found["subagents"]] == [700, 4000]
    assert found["subagents"][1]["title"] == "find the router"
    assert (found["usage"]["input"], found["usage_with_subagents"]["input"]) == (21_000, 25_700)
    assert "25,700" in machine.deja("budget", chat.session).stdout


def test_a_fork_pays_only_for_its_own_replies_but_carries_what_it_copied(machine):
    origin = Metered(machine).ask(words(10)).served(words(90)).reply(10_100)
    machine.deja("index")
    found = budget(origin.fork().ask("another way").reply(10_300))
    assert (found["usage"]["replies"], found["usage"]["input"]) == (1, 10_300)
    assert [turn["copied"] for turn in found["turns"]] == [True, False]
    assert found["estimated_split"]["all_replies"]["memory"] == 90


def test_dollars_come_only_from_complete_prices_in_the_config(machine):
    chat = Metered(machine).ask("go").reply(100_010, output=1000).reply(100_010, output=1000)
    assert "$" not in machine.deja("budget", chat.session).stdout
    machine.configure('[prices."claude-sonnet-4-5"]\ninput = 3\noutput = 15\ncache_read = 0.3\n')
    found = budget(chat)
    assert (found["usage"]["dollars"], found["unpriced_models"]) == (None, [MODEL])
    machine.configure('[prices."claude-sonnet-4-5"]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 4\n')
    assert budget(chat)["usage"]["dollars"] == pytest.approx(0.4 + 0.03 + 0.03 + 0.00006, abs=0.0001)
    assert "$0.46" in machine.deja("budget", chat.session).stdout


PRICES = '[prices."claude-sonnet-4-5"]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 4\n'


def for_an_hour(tokens):
    return {"cache_creation": {"ephemeral_1h_input_tokens": tokens}}


def test_one_hour_cache_writes_cost_twice_the_input_unless_they_have_a_price(machine):
    chat = Metered(machine).ask("go").reply(100_010, output=0, usage=for_an_hour(60_000))
    machine.configure(PRICES)
    assert budget(chat)["usage"]["dollars"] == pytest.approx(0.36 + 0.16, abs=0.0001)
    machine.configure(f"{PRICES}cache_write_1h = 10\n")
    assert budget(chat)["usage"]["dollars"] == pytest.approx(0.6 + 0.16, abs=0.0001)


def test_a_pause_explains_no_miss_of_a_cache_that_lasts_an_hour(machine):
    chat = Metered(machine).ask("go").reply(50_010, usage=for_an_hour(50_000))
    chat.wait(20).ask("more").reply(50_110, cached=0, usage=for_an_hour(50_100)).wait(70).ask("and").reply(
        50_200, cached=0
    )
    assert [found["cause"] for found in budget(chat)["cache_breaks"]] == ["unknown", "idle"]


def test_every_model_call_of_a_reply_is_billed_once_and_the_last_has_the_context(machine):
    calls = [
        {"type": "message", "input_tokens": 110_000, "output_tokens": 50},
        {"type": "advisor_message", "model": "adviser", "input_tokens": 90_000, "output_tokens": 4000},
        {"type": "message", "input_tokens": 115_000, "output_tokens": 150},
    ]
    chat = Metered(machine).ask("review it").reply(225_000, usage={"iterations": calls})
    machine.configure(f"{PRICES}[prices.adviser]\ninput = 10\noutput = 100\n")
    found = budget(chat)
    assert (found["context"]["tokens"], found["context"]["peak"], found["cache_breaks"]) == (115_150, 115_000, [])
    assert (found["usage"]["input"], found["usage"]["output"]) == (315_000, 4200)
    assert found["usage"]["dollars"] == pytest.approx(0.675 + 0.003 + 0.9 + 0.4)
    assert found["turns"][0]["usage"]["input"] == 315_000
    assert sum(found["estimated_split"]["all_replies"].values()) == 319_200
    assert budget(chat.fork().ask("another way").reply(116_000))["usage"]["input"] == 116_000


def test_the_window_is_the_last_that_the_agent_stated_for_that_conversation(machine):
    chat, other = (Metered(machine).ask("go").reply(150_000) for _ in range(2))
    for size, more in ((200_000, {}), (1_000_000, {}), ("large", {}), (200_000, {"agent_id": "a1"})):
        fields = {"session_id": chat.session, "context_window": {"context_window_size": size}} | more
        windows.note(machine.home, Event("claude", fields, "Stop"))
    context = budget(chat)["context"]
    assert (context["window"], context["window_source"], context["headroom"]) == (1_000_000, "reported", 817_900)
    assert budget(other)["context"]["window_source"] == "assumed"


def test_the_default_is_this_projects_latest_conversation(machine):
    Metered(machine, date="2026-03-01").ask("old").reply(1000)
    latest = Metered(machine, date="2026-03-02").ask("new").reply(1000)
    latest.subagent("dated later", 500)
    machine.chat(date="2026-03-03").turn("no counts here", "None.")
    elsewhere = Metered(machine, "blog", "2026-03-09").ask("newest").reply(1000)
    assert report(machine, "budget", cwd="shop")["session"] == latest.session
    found = machine.json("budget", "--project", "blog", cwd="shop")
    assert found["session"] == elsewhere.session
    assert f"deja budget {found['id']}" in machine.deja("budget", status=1).stderr


def test_bad_requests_get_a_clear_answer(machine):
    uncounted = machine.chat().turn("hello", "Hi.")
    hidden = Metered(machine, "private").ask("secret plans").reply(1000)
    machine.deja("index")
    machine.configure('[projects]\nexclude = ["private"]\n')
    assert "no token counts" in machine.deja("budget", uncounted.session, status=1).stderr
    assert "no conversation has the id" in machine.deja("budget", hidden.session, status=2).stderr
    machine.deja("budget", cwd="private", status=1)
    for flags in (["--window", "lots"], ["--window", "0"], ["--reserve", "-1"], ["--project", "nowhere"]):
        machine.deja("budget", *flags, status=2)


def test_transcript_text_is_not_markup_and_a_pipe_gets_no_colour(machine):
    prompt = "[bold red]x[/oops] :smile: [link=http://example.invalid]y"
    chat = Metered(machine).ask(f"{prompt}\x1b[31m").reply(1000)
    shown = machine.deja("budget", chat.session, env={"FORCE_COLOR": "1"}).stdout
    assert prompt in shown
    assert "\x1b" not in shown
    assert "~ marks an estimate" in shown


def test_a_long_conversation_shows_its_last_turns_unless_all_are_asked_for(machine):
    chat = Metered(machine)
    for n in range(25):
        chat.ask(f"step {n:02}").reply(1000 + n)
    assert "step 01" not in machine.deja("budget", chat.session).stdout
    assert "step 01" in machine.deja("budget", chat.session, "--all").stdout


def test_the_status_line_takes_the_window_from_its_payload(machine):
    chat = Metered(machine, machine.project())
    chat.ask("review the design").reply(150_000, "It holds.")
    machine.configure(f'[prices."{MODEL}"]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75')
    payload = {"session_id": chat.session, "context_window": {"context_window_size": 1_000_000, "current_usage": None}}
    line = machine.deja("budget", "--status-line", stdin=json.dumps(payload)).stdout
    assert " of 1,000,000 tokens (15%), $" in line
    payload = {"session_id": "new", "context_window": {"context_window_size": 200_000}}
    assert machine.deja("budget", "--status-line", stdin=json.dumps(payload)).stdout == "0 of 200,000 tokens (0%)\n"
    assert "statusLine" in machine.deja("budget", "--status-line", stdin="x", status=2).stderr
