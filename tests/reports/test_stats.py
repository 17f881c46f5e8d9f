import os
import pty
import select
import subprocess

import pytest

from deja.cli.terminal.tables import percent, rounded
from tests.histories import lay_out
from tests.machine import DEJA
from tests.metered import Metered, report, words


def test_retrievals_are_measured_for_the_hook_and_for_mcp(machine):
    chat = Metered(machine).ask("go").reply(1000)
    for n in range(1, 21):
        chat.served(words(10 * n), ms=n)
    for _ in range(5):
        chat.served("", ms=0.5)
    chat.served(words(700), via="mcp:recall", ms=40).served("Saved.", via="mcp:remember").served(
        "", via="failure", ms=99
    )
    found = report(machine, "stats")
    assert found["estimated_tokens_per_retrieval"] == {
        "hook": {"count": 20, "median": 105, "p95": 190},
        "mcp": {"count": 1, "median": 700, "p95": 700},
    }
    assert found["latency_ms"]["hook"] == {"count": 26, "median": 8.5, "p95": 20}
    assert found["silence"] == {"prompts": 25, "silent": 5, "share": 0.2}
    shown = machine.deja("stats").stdout
    assert all(part in shown for part in ("~105", "p95 ~190", "~700", "8.5 ms", "5 of 25 prompts", "marks an estimate"))


def test_the_ratios_compare_the_corpus_with_a_retrieval_and_input_with_output(machine):
    Metered(machine).ask(words(900)).served(words(50)).reply(30_000, words(100), output=200)
    Metered(machine, "blog").ask(words(3000)).reply(10_000, words(1000), output=200)
    found = report(machine, "stats")
    assert (found["estimated_corpus_tokens"], found["corpus_to_retrieval"]) == (5000, 20)
    assert (found["input_tokens"], found["output_tokens"], found["prompt_to_output"]) == (40_000, 400, 100)


def test_a_block_costs_again_on_every_reply_until_a_compaction(machine):
    chat = Metered(machine).ask("zero").reply(1000).ask("one").served(words(100)).reply(1200).reply(1300)
    chat.reply(500, isSidechain=True).ask("two").served(words(10)).reply(1400)
    chat.compact().ask("three").reply(1100).ask("not answered yet").served(words(7))
    assert report(machine, "stats")["injected"] == {
        "blocks": 3,
        "estimated_tokens": 117,
        "estimated_tokens_sent": 300 + 10 + 7,
        "share_of_input": round(317 / 6500, 6),
    }


def test_a_fork_counts_its_own_replies_and_resends_the_blocks_it_copied(machine):
    origin = Metered(machine).ask("one").served(words(100)).reply(1000)
    machine.deja("index")
    origin.fork().ask("two").reply(2000).reply(3000)
    origin.ask("after the fork").served(words(10)).reply(4000)
    found = report(machine, "stats")
    assert (found["conversations"], found["prompts"], found["replies"], found["input_tokens"]) == (2, 3, 4, 10_000)
    assert found["injected"]["estimated_tokens_sent"] == 4 * 100 + 10


def test_conversations_whose_transcripts_are_gone_are_counted(machine):
    chats = [Metered(machine).ask(f"task {n}").reply(1000) for n in range(3)]
    chats[0].subagent("help", 500)
    assert report(machine, "stats")["only_in_deja"] == 0
    chats[1].path.unlink()
    found = report(machine, "stats")
    assert (found["conversations"], found["subagents"], found["only_in_deja"]) == (3, 1, 1)


def test_figures_break_down_by_project_agent_and_period(machine):
    Metered(machine, "shop", "2026-02-27").ask("a").reply(1000).wait(4 * 24 * 60).ask("b").served("x").reply(2000)
    Metered(machine, "blog", "2026-03-04").ask("c").reply(4000)
    lay_out("codex", machine.root)

    def inputs(grouping, *flags):
        groups = report(machine, "stats", "--by", grouping, *flags)["by"][grouping]
        return [(group[grouping], group["input_tokens"]) for group in groups]

    assert dict(inputs("agent")).keys() == {"claude", "codex"}
    assert inputs("project", "--agent", "claude") == [("blog", 4000), ("shop", 3000)]
    assert inputs("month", "--agent", "claude") == [("2026-02", 1000), ("2026-03", 6000)]
    assert inputs("week", "--project", "shop") == [("2026-02-23", 1000), ("2026-03-02", 2000)]
    assert inputs("day", "--project", "shop", "--since", "2026-03") == [("2026-03-03", 2000)]
    assert machine.json("stats", "--project", "blog")["injected"]["blocks"] == 0


def test_days_are_local(machine):
    Metered(machine).ask("at noon in Greenwich").reply(1000)
    assert report(machine, "stats", "--by", "day", env={"TZ": "XXX-12:45"})["by"]["day"][0]["day"] == "2026-03-05"


def test_excluded_projects_are_in_no_figure(machine):
    Metered(machine).ask(words(10)).reply(1000, words(10))
    Metered(machine, "private").ask("secret plans").served("a block").reply(5000)
    machine.deja("index")
    machine.configure('[projects]\nexclude = ["private"]\n')
    found = report(machine, "stats")
    assert (found["input_tokens"], found["estimated_corpus_tokens"], found["injected"]["blocks"]) == (1000, 20, 0)
    assert "private" not in machine.deja("stats").stdout


def test_notes_are_corpus_but_not_conversations(machine):
    Metered(machine).ask(words(10)).reply(1000, words(10))
    machine.chat().turn(words(30))
    machine.deja("index")
    machine.sql(
        "UPDATE conversations SET agent = 'notes' WHERE id NOT IN (SELECT id >> 36 FROM records WHERE data > '')"
    )
    found = machine.json("stats")
    assert (found["conversations"], found["estimated_corpus_tokens"]) == (1, 50)


def test_no_history_is_nothing_found_and_a_bad_filter_is_an_error(machine):
    assert "deja doctor" in machine.deja("stats", status=1).stderr
    machine.chat().turn("hello", "Hi.")
    assert "no usage recorded" in machine.deja("stats").stdout
    assert machine.json("stats", "--since", "9999-01-01", status=1)["conversations"] == 0
    for flags in (["--since", "soon"], ["--agent", "nobody"], ["--project", "nowhere"], ["--by", "year"]):
        machine.deja("stats", *flags, status=2)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_unless_no_color_is_set(machine, no_color):
    Metered(machine, "[red]shop").ask("go").reply(1000)
    screen, terminal = pty.openpty()
    env = machine.env | {"TERM": "xterm", "NO_COLOR": no_color}
    with subprocess.Popen([DEJA, "stats"], env=env, stdout=terminal):
        shown = b""
        while b"measured" not in shown:
            assert select.select([screen], [], [], 120)[0]
            shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"[red]shop" in shown
    assert (b"\x1b[" in shown) == (not no_color)


def test_rounding_never_turns_a_little_into_none_or_most_into_all():
    assert [
        percent(share) for share in (0, 0.00001, 0.004, 0.996, 0.99999, 1)
    ] == "0% <0.01% 0.40% 99.6% >99.9% 100%".split()
    assert [rounded(value) for value in (0, 999, 1000, 999_600, 1_640_000_000)] == "0 999 1k 1M 1.64B".split()


def test_each_model_has_its_tokens_and_where_priced_its_dollars(machine):
    hourly = {"cache_creation": {"ephemeral_1h_input_tokens": 400_000}}
    chat = Metered(machine).ask("go").reply(1_000_010, output=2000, usage=hourly).reply(1_000_010, output=1000)
    chat.fork().ask("more").reply(5000, model="other-model", cached=0)
    Metered(machine, "client").ask("go").reply(9000, model="private-model")
    rates = "input = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75\n"
    config = f'projects.exclude = ["client"]\n[prices."claude-sonnet-4-5"]\n{rates}'
    machine.configure(config)
    found = report(machine, "stats")
    priced = pytest.approx(20 * 3e-6 + 0.6 * 3.75 + 0.4 * 6 + 0.3 + 3000 * 15e-6, abs=1e-4)
    assert [(each["replies"], each["input"], each["output"], each["dollars"]) for each in found["models"]] == [
        (2, 2_000_020, 3000, priced),
        (1, 5000, 100, None),
    ]
    assert found["dollars"] is None and sum(each["input"] for each in found["models"]) == found["input_tokens"]
    shown = machine.deja("stats").stdout
    assert "$5.00" in shown and "[prices." in shown and "in all" not in shown
    machine.configure(f'{config}[prices."other-model"]\n{rates}')
    assert "$5.02 in all" in machine.deja("stats").stdout


def test_a_subagents_block_is_sent_once_and_a_tools_from_the_next_reply(machine):
    chat = Metered(machine).ask("go").served(words(100), via="subagent").reply(1000).served(words(10), via="file")
    chat.reply(1100).reply(1200)
    assert report(machine, "stats")["injected"]["estimated_tokens_sent"] == 100 + 2 * 10
    assert machine.json("budget", cwd="shop")["estimated_split"]["last_reply"]["memory"] == 10
