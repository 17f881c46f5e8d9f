from tests.metered import Metered, report


def test_the_log_holds_exactly_what_the_hook_gave_the_model(machine):
    answer = "The webhook retries failed because the zanzibar gateway drops idempotency keys. We now resend them."
    machine.chat().turn("why do zanzibar webhook retries fail with duplicate idempotency keys?", answer)
    machine.deja("index")
    prompt = "zanzibar webhook retries fail with duplicate idempotency keys again, why?"
    block = machine.block(prompt, session="live")
    assert "zanzibar" in block
    assert not machine.block("ok go on", session="live")
    machine.chat(session="live").turn(prompt, "Resend them.").turn("ok go on", "Done.")
    (entry,) = report(machine, "log")["entries"]
    assert (entry["prompt"], entry["block"], entry["bytes"]) == (prompt, block, len(block.encode()))
    assert (entry["via"], entry["agent"], entry["session"], entry["project"]) == ("prompt", "claude", "live", "shop")
    assert f"prompt: {prompt}\n{block}\n" in machine.deja("log").stdout
    assert [entry["prompt"] for entry in machine.json("log", "--all")["entries"]] == ["ok go on", prompt]


def test_entries_come_newest_first_and_can_be_narrowed(machine):
    first = Metered(machine, "shop", "2026-03-01").ask("a").served("one").reply(1000)
    Metered(machine, "blog", "2026-03-02").ask("b").served("two").reply(1000)
    Metered(machine, "shop", "2026-03-03").ask("c").served("three", via="mcp:recall", agent="codex").reply(1000)

    def blocks(*flags):
        return [entry["block"] for entry in report(machine, "log", *flags)["entries"]]

    assert blocks() == ["three", "two", "one"]
    assert blocks("--limit", "1") == blocks("--agent", "codex") == ["three"]
    assert blocks("--project", "shop") == ["three", "one"]
    assert blocks("--since", "2026-03-02") == ["three", "two"]
    assert blocks(first.session) == ["one"]


def test_a_project_excluded_later_leaves_the_log_even_without_stored_history(machine):
    Metered(machine, "private").ask("a").served("hidden").reply(1000)
    Metered(machine, "unstored").served("hidden too")
    assert len(report(machine, "log")["entries"]) == 2
    machine.configure('[projects]\nexclude = ["private", "~/code/unstored"]\n')
    assert machine.json("log", "--all", status=1) == {"entries": []}


def test_secrets_and_terminal_escapes_are_not_printed(machine):
    Metered(machine).ask("a").served("before\x1b[2Jafter", prompt="use DB_PASSWORD=hunter2-Xk29vq please")
    machine.deja("index")
    shown = machine.deja("log").stdout
    assert "beforeafter" in shown
    assert "hunter2" not in shown


def test_an_empty_log_says_whether_there_were_silences(machine):
    chat = Metered(machine).ask("a")
    assert "no retrievals" in machine.deja("log", status=1).stderr
    chat.served("")
    assert "--all" in machine.deja("log", status=1).stderr
    assert "silent" in machine.deja("log", "--all").stdout
