"""What the block says, and when there is none. These run the hook's own path in process."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deja.evidence.block import CLOSING, OPENING
from deja.ingest.run import index
from deja.recall.prompt.engine import recall
from deja.store.reader import Store
from deja.store.scope import Scope
from deja.store.seen import Seen
from tests.machine import edit, run

LOCKED = "sqlalchemy.exc.OperationalError: lock wait timeout exceeded on ledger_entries; try restarting transaction"


@pytest.fixture
def ask(machine):
    def ask(prompt, project="shop", session=""):
        index(machine.home)
        with Store(machine.home) as store:
            seen = Seen.in_session(store, "claude", session)
            return recall(Scope.for_agent(store, str(machine.project(project)), seen), prompt).block

    return ask


def chores(machine, count, project="shop"):
    for n in range(count):
        machine.chat(project).turn(
            f"tidy module m{n}x and run the tests", f"Sorted the imports in m{n}x. The tests pass."
        )


def solve_lock_timeout(machine, project="shop"):
    return (
        machine.chat(project)
        .turn(
            "the nightly export dies",
            "Let me look at the export job.",
            run("pytest tests/export", f'  File "/srv/app/export.py", line 41\n{LOCKED}', exit=1),
            "The pool is too small. I'll enlarge it.",
            edit("db.py", "pool_size=5", "pool_size=50"),
            run("pytest tests/export", LOCKED, exit=1),
            "Still failing.",
        )
        .turn(
            "so what is it",
            edit("export.py", "with_for_update()", "with_for_update(skip_locked=True)"),
            run("pytest tests/export", "4 passed"),
            "The export waited on rows that the reconciler holds. It now reads with `skip_locked=True`.",
        )
    )


def test_an_error_with_other_paths_gets_its_fix_and_not_the_wrong_guess(machine, ask):
    solve_lock_timeout(machine)
    block = ask(f'refunds broke\n  File "/opt/x/refund.py", line 907\n{LOCKED}')
    assert "skip_locked=True" in block
    assert "pool is too small" not in block
    assert "Let me look" not in block


def test_the_outcome_is_quoted_although_it_comes_a_turn_after_the_matching_words(machine, ask):
    solve_lock_timeout(machine)
    assert "skip_locked=True" in ask("why did the nightly export die?")


def test_a_guess_that_the_user_rejects_is_not_quoted(machine, ask):
    chat = machine.chat().turn("the invoice footer overlaps the totals", "The footer margin is wrong, so I doubled it.")
    chat.turn("nope, same", "The footer is positioned absolutely. It now uses `position: sticky`.")
    block = ask("why did the invoice footer overlap?")
    assert "position: sticky" in block
    assert "doubled" not in block


def test_an_error_that_the_user_pasted_is_known_again_and_not_quoted_back(machine, ask):
    chat = machine.chat("billing").turn(LOCKED, "The pool is too small, so I enlarged it.")
    chat.turn("nope same", "The reconciler holds those rows. Reading with `skip_locked=True` avoids the wait.")
    block = ask(f"my job says {LOCKED}")
    assert "skip_locked=True" in block
    assert "lock wait timeout" not in block


def test_a_step_that_cured_one_of_two_errors_is_no_wrong_guess(machine, ask):
    other = "error: certificate for telemetry.internal has expired"
    machine.chat().turn(
        "get the suite green",
        run("pytest", f"{LOCKED}\n{other}", exit=1),
        "The export waits on rows that the reconciler holds, so it has to read with `skip_locked=True`.",
        run("pytest", other, exit=1),
        "The telemetry certificate is stubbed in tests now.",
        run("pytest", "9 passed"),
    )
    assert "skip_locked=True" in ask(LOCKED)


def test_a_fix_in_a_long_turn_comes_without_the_task_that_it_held_up(machine, ask):
    summary = "\n\n".join(f"Storefront widget w{n}x now has a heading, a caption and a border." for n in range(30))
    machine.chat().turn(
        "restyle the storefront",
        run("pytest", LOCKED, exit=1),
        "The reconciler holds those rows. I need to pass over with `skip_locked=True`.\nLet me look at `export.py`.",
        run("pytest", "9 passed"),
        run("make css"),
        run("make lint"),
        summary,
    )
    block = ask(LOCKED)
    assert "skip_locked=True" in block
    assert "Let me" not in block
    assert "widget" not in block


def test_the_reason_is_quoted_from_the_turn_before_the_decision(machine, ask):
    chat = machine.chat().turn("customers were billed twice on friday", "A task is redelivered after an hour's wait.")
    chat.turn("auditors will hate that, drop celery", edit("jobs.py", "a", "b"), "Jobs are rows in Postgres now.")
    assert "redelivered" in ask("why did we leave celery?")


def test_a_rule_that_names_an_error_class_is_still_speech(machine, ask):
    machine.chat().turn("policy: never unwrap, return a ParseError", "Converted them all.")
    assert "return a ParseError" in ask("what is our unwrap policy?")


def test_only_an_error_crosses_projects_and_is_labelled(machine, ask):
    solve_lock_timeout(machine, "billing")
    chores(machine, 2)
    block = ask(LOCKED)
    assert "skip_locked=True" in block
    assert "same error in another project]" in block and "billing" not in block
    assert "nightly export dies" not in block
    assert ask("why did the nightly export die?") == ""


@pytest.mark.parametrize("isolate", ['["billing"]', '["shop"]', '["~/code/bill*"]', "true"])
def test_nothing_crosses_into_or_out_of_an_isolated_project(machine, ask, isolate):
    solve_lock_timeout(machine, "billing")
    machine.configure(f"[projects]\nisolate = {isolate}\n")
    assert ask(LOCKED) == ""
    assert "skip_locked" in ask(LOCKED, "billing")


@pytest.mark.parametrize(
    "rule",
    [
        "Timestamps are always stored as UTC. The audit feed keeps local time for the regulator.",
        "Timestamps are always stored as UTC. The audit feed is the exception: it keeps local time.",
        "Timestamps are always stored as UTC.\n\nThe one exception is the audit feed.",
        "Timestamps are always stored as UTC, except in:\n- the legacy importer\n- the audit feed",
        "Timestamps are always stored as UTC.\n\n"
        + "The migration went well. " * 30
        + "\n\nThis holds unless it is the audit feed.",
    ],
)
@pytest.mark.parametrize("speaker", ["agent", "user"])
def test_a_rule_travels_with_its_exception(machine, ask, rule, speaker):
    machine.chat().turn(*(("how do we store timestamps", rule) if speaker == "agent" else (rule, "Understood.")))
    block = ask("how are timestamps stored?")
    assert "UTC" in block
    assert "audit feed" in block


def test_a_bundle_that_cannot_fit_is_pointed_at_and_not_cut(machine, ask):
    exceptions = "".join(
        f"\n- customer group {n}, whose contract from {1990 + n} fixes another rate" for n in range(40)
    )
    machine.chat().turn(
        "set the surcharge policy", f"The weekend surcharge is always 12 percent, except for:{exceptions}"
    )
    _, line, _ = ask("what is the weekend surcharge?").split("\n")
    assert "than fits" in line
    assert "deja show " in line
    assert "12 percent" not in line


@pytest.mark.parametrize(
    "reversal",
    [
        ["Replaced Kafka with NATS, since one broker is all we can operate."],
        ["Kafka is gone. Everything goes through NATS."],
        [
            "".join(f"Alert {n} fired twice during the night shift.\n" for n in range(40))
            + "\nI replaced Kafka with NATS."
        ],
        [edit("bus.py", "KafkaProducer()", "nats.connect()"), "Order events are on NATS, which is simpler to run."],
    ],
)
def test_a_reversal_leads_and_the_old_decision_is_marked(machine, ask, reversal):
    machine.chat(date="2026-01-10").turn(
        "pick a bus for order events", "Kafka fits. Order events always go through Kafka."
    )
    machine.chat(date="2026-05-02").turn("the cluster pages us every night", *reversal)
    before, _, after = ask("which bus do order events go through?").partition("replaced]")
    assert "NATS" in before
    assert "go through Kafka" not in before
    assert "go through Kafka" in after


def test_a_choice_that_was_named_once_can_be_reversed(machine, ask):
    machine.chat(date="2026-01-10").turn("pick a lib", "All date arithmetic is done with Moment.js.")
    machine.chat(date="2026-05-02").turn("an event moved by an hour", "I replaced Moment.js with Temporal throughout.")
    assert "Temporal" in ask("what do we use for date arithmetic?").partition("replaced]")[0]


@pytest.mark.parametrize(
    "later",
    [
        "Invoice letters are rendered by Typst, from one layout.",  # in the prompt's words
        "Reportlab cannot embed the Garamond subset. Typst can, and does.",  # in the decision's
    ],
)
def test_a_later_conclusion_leads_although_nothing_says_that_it_replaces(machine, ask, later):
    machine.chat(date="2026-01-10").turn(
        "render invoice letters with reportlab, in Garamond",
        "Invoice letters are rendered by Reportlab in Garamond, one class for each.",
    )
    machine.chat(date="2026-05-02").turn("legal complains about the print", later)
    block = ask("how are invoice letters rendered?")
    assert 0 < block.index("Typst") < block.index("one class for each")
    assert "replaced" not in block


def test_a_later_chore_is_no_reversal(machine, ask):
    machine.chat(date="2026-01-10").turn(
        "pick a bus for order events", "Kafka fits. Order events always go through Kafka."
    )
    machine.chat(date="2026-05-02").turn("tidy the order page", "Removed the unused banner from the order page.")
    block = ask("which bus do order events go through?")
    assert "go through Kafka" in block
    assert "replaced" not in block


def test_the_answering_sentence_is_taken_from_a_long_message(machine, ask):
    filler = "\n\n".join(
        f"Section {n} of the handbook got a new heading and a shorter introduction." for n in range(60)
    )
    machine.chat().turn("summarise the work", f"{filler}\n\nThe webhook retry ceiling is 7 attempts.\n\n{filler}")
    block = ask("what is the webhook retry ceiling?")
    assert "7 attempts" in block
    assert block.split("\n")[2].startswith("The webhook")
    assert len(block.encode()) < 1000


def test_near_duplicates_collapse(machine, ask):
    for _ in range(4):
        machine.chat().turn("where is the staging gateway", "The staging gateway listens on port 8443 behind haproxy.")
    assert ask("which port does the staging gateway listen on?").count("8443") == 1


def test_a_long_paste_is_searched_by_the_error_in_its_middle(machine, ask):
    solve_lock_timeout(machine)
    noise = "".join(f"2026-03-04 INFO request {n} served in {n % 97}ms\n" for n in range(1500))
    assert "skip_locked" in ask(f"{noise}{LOCKED}\n{noise}")


def test_time_words_prefer_that_period(machine, ask):
    machine.chat(date="2026-03-10").turn("rotate the signing keys", "Rotated the signing keys with `vaultctl -r`.")
    machine.chat(date="2026-08-10").turn("rotate the signing keys", "Rotated the signing keys with `kmsctl -r`.")
    index(machine.home)
    march = machine.json("why", "how did we rotate the signing keys in March?", cwd="shop")
    assert march["candidates"][0]["time"].startswith("2026-03")
    plain = machine.json("why", "how did we rotate the signing keys?", cwd="shop")
    assert plain["candidates"][0]["time"].startswith("2026-08")


@pytest.mark.parametrize("conversations", [4, 1500])
def test_the_gate_holds_for_small_and_large_histories(machine, ask, conversations):
    solve_lock_timeout(machine)
    chores(machine, conversations)
    assert "skip_locked" in ask("why did the nightly export die?")
    for prompt in (
        "ok go on",
        "run the tests",
        "commit and push",
        "write a poem about the export of tulips",
        "add a nightly sitemap generator for the storefront",
        "sqlalchemy.exc.IntegrityError: duplicate key value violates unique constraint",
    ):
        assert ask(prompt) == "", prompt


def test_in_mid_conversation_long_turns_are_left_out_if_the_subject_is_in_hand(machine, ask):
    notes = "\n\n".join(f"Section s{n}x of the handbook got a new heading and a shorter intro." for n in range(30))
    machine.chat().turn("summarise", f"{notes}\n\nWebhook retries stop at 7. The webhook sender bans more retries.")
    live = machine.chat().turn("tidy the imports", "Sorted them.").session
    assert "stop at 7" in ask("why did we cap webhook retries?", session=live)
    live = machine.chat().turn("cap the webhook retries", "The webhook retries are capped.").session
    assert ask("ok and why did we cap webhook retries here?", session=live) == ""
    assert ask("are webhook retries hard to test?", session=live) == ""


def test_stronger_matches_elsewhere_do_not_crowd_out_this_project(machine, ask):
    machine.chat().turn("requests stall", "I raised the pool timeout to 45 seconds because reports hold connections.")
    for _ in range(200):
        machine.chat("other").turn("pool timeout change", "The pool timeout changed; timeout on the pool.")
    assert "45 seconds" in ask("why did we change that timeout on the pool")


def test_one_giant_conversation_does_not_match_everything(machine, ask):
    chat = machine.chat()
    subjects = "sitemap storefront generator crawler robots canonical".split()
    for n in range(600):
        chat.turn(f"step {n}", f"Looked at the {subjects[n % 6] if n % 9 == 0 else 'module'} and finished part {n}.")
    assert ask("add a sitemap generator for the storefront crawler") == ""


def test_the_fixed_framing_is_small():
    assert len(f"{OPENING}\n{CLOSING}".encode()) < 150


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.lists(st.text(st.characters(), max_size=300) | st.sampled_from([CLOSING, "😀" * 390, "\x1b[31m"]), max_size=6)
)
def test_any_block_is_closed_clean_and_within_its_limit(machine, ask, pieces):
    name = f"quartz_{abs(hash(tuple(pieces))):x}q"
    machine.chat().turn(f"explain {name}", f"`{name}` exists because clocks drift " + " ".join(pieces))
    block = ask(f"why does {name} exist?")
    assert len(block.encode()) <= 1536
    assert block == "" or (block.startswith(OPENING) and block.endswith(CLOSING) and block.count(CLOSING) == 1)
    assert not any(character < " " and character != "\n" for character in block)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(exclude_categories=["Cs"])) | st.text("\"'*^:()-+ ANDORNEAR\0export", max_size=30))
def test_any_text_around_a_question_is_safe(machine, text):
    if not machine.transcripts.exists():
        solve_lock_timeout(machine)
        index(machine.home)
    with Store(machine.home) as store:
        decision = recall(Scope.for_agent(store, str(machine.project())), f"{text} nightly export")
    assert decision.matches or decision.accepted


def test_the_newest_answer_is_found_however_common_its_words(machine, ask):
    chat = machine.chat()
    for n in range(720):
        chat.turn(f"check alert a{n}x", f"Alert a{n}x is fine: the Grafana dashboard shows Kafka lag.")
    for n in range(1500):
        chat.turn(f"step {n}", f"{'Renamed' if n % 30 else 'Moved'} helper{n}.")
    machine.deja("index")
    said = "We moved the Kafka dashboard out of Grafana because the licence for its plugin ran out."
    machine.chat(date="2026-04-01").turn("move the Kafka dashboard", said)
    assert "licence" in ask("Why did we move the Kafka dashboard out of Grafana?")


def test_a_near_word_chooses_between_matches_but_is_no_ground_to_speak(machine, ask):
    chores(machine, 20)
    machine.chat().turn("quokka upload is off", "The quokka upload shrinks each photo to 800 pixels, to spare the CDN.")
    machine.chat(date="2026-03-09").turn(
        "quokka upload is off", "The quokka upload signs each invoice, to suit the bank."
    )
    first = ask("what did we do about pictures in the quokka upload?").split("\n")
    assert any("800 pixels" in line for line in first)
    assert ask("crop the pictures") == ""
