"""However a transcript is written, split, saved or damaged, each whole record in it is stored once."""

import codecs
import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deja.ingest import readers
from deja.sources.formats import lines
from tests.machine import FIXTURES, edit, run
from tests.stores import content, exported, ingest, said, samples, search_tables, solved, start_afresh, take

SAMPLES = sorted((FIXTURES / "claude-code").rglob("*.jsonl"))
IN_ONE_HOME = [HealthCheck.function_scoped_fixture]

WORDS = st.sampled_from(
    ["fix the pool timeout", "no, that is wrong", "We replaced celery with rq because it leaked.", "ok", "连接超时 é"]
)
STEPS = WORDS | st.sampled_from(
    [
        run("pytest -x", "E   KeyError: 'rate' in the pool config", exit=1),
        run("pytest -x", "1 passed"),
        run("pytest | tail", "FAILED tests/test_pool.py - TimeoutError: pool exhausted"),
        run("ls", "Error: not an error"),
        edit("pool.py", "timeout = 5", "timeout = 30"),
    ]
)


def assert_splits_equal_one_read(machine, path, data, cuts):
    path.parent.mkdir(parents=True, exist_ok=True)
    start_afresh(machine)
    path.write_bytes(data)
    ingest(machine)
    whole = content(machine), search_tables(machine)
    start_afresh(machine)
    path.write_bytes(b"")
    ends = [index + 1 for index, byte in enumerate(data) if byte == 10]
    # Half of the cuts fall anywhere, and half on or just before the end of a line.
    points = {cut // 4 % len(data) if cut & 2 else ends[cut // 4 % len(ends)] - cut % 2 for cut in cuts}
    for point in sorted({*points, len(data)}):
        with path.open("ab") as file:
            file.write(data[file.tell() : point])
        ingest(machine)
    assert content(machine) == whole[0]
    assert search_tables(machine) == whole[1]
    path.unlink()


CUTS = st.lists(st.integers(0, 1 << 20), min_size=1, max_size=10)


@settings(suppress_health_check=IN_ONE_HOME, max_examples=15)
@given(sample=st.sampled_from(SAMPLES), cuts=CUTS)
def test_any_split_of_a_real_transcript_equals_one_read(machine, sample, cuts):
    assert_splits_equal_one_read(machine, machine.transcripts / "p" / sample.name, sample.read_bytes(), cuts)


@settings(suppress_health_check=IN_ONE_HOME, max_examples=25)
@given(turns=st.lists(st.tuples(WORDS, st.lists(STEPS, max_size=5)), min_size=1, max_size=9), cuts=CUTS)
def test_any_split_of_any_work_equals_one_read(machine, turns, cuts):
    chat = machine.chat()
    for prompt, steps in turns:
        chat.turn(prompt, *steps)
    assert_splits_equal_one_read(machine, chat.path, chat.path.read_bytes(), cuts)


def test_small_batches_on_several_cores_equal_one_read(machine, monkeypatch):
    samples(machine)
    ingest(machine)
    whole, copies = content(machine), machine.sql("SELECT key FROM records WHERE copied ORDER BY key")
    start_afresh(machine)
    monkeypatch.setattr(lines, "BATCH_BYTES", 9000)
    monkeypatch.setattr(readers, "PARALLEL_BYTES", 0)
    ingest(machine)
    assert [row[:-1] for row in content(machine)] == [row[:-1] for row in whole]
    # Which of two conversations is taken for the fork depends on how much of each has been read.
    assert machine.sql("SELECT key FROM records WHERE copied ORDER BY key") == copies
    assert machine.sql("SELECT count(DISTINCT id >> 36) FROM records WHERE copied") == [(1,)]


def test_a_reply_that_is_split_between_reads_is_counted_once(machine):
    chat = machine.chat().turn("hello")
    for tokens, text in enumerate(("First.", "Second.")):
        chat.write(chat.line("assistant", "", message={"id": "m", "content": text, "usage": {"output_tokens": tokens}}))
    assert_splits_equal_one_read(machine, chat.path, chat.path.read_bytes(), [4])
    assert machine.sql("SELECT data FROM records WHERE kind = 'usage'") == [("[0,0,0,1]",)]


def test_a_title_that_comes_before_the_first_message_is_kept(machine):
    chat = machine.chat().write(b'{"type":"custom-title","customTitle":"Ledger work"}\n')
    ingest(machine)
    chat.turn("start")
    ingest(machine)
    assert machine.sql("SELECT title FROM conversations") == [("Ledger work",)]


FORMS = {
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n \t\n"),
    "no last newline": lambda data: data.rstrip(b"\n"),
    "escaped and spaced": lambda data: "".join(f"{json.dumps(json.loads(x))}\n" for x in data.splitlines()).encode(),
    "all at once": lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n\r\n").rstrip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_in_which_a_file_is_saved_makes_no_difference(machine, form):
    samples(machine)
    ingest(machine)
    plain = content(machine)
    start_afresh(machine)
    for path in machine.transcripts.rglob("*.jsonl"):
        path.write_bytes(FORMS[form](path.read_bytes()))
    assert ingest(machine).skipped == 0
    assert content(machine) == plain


def test_whole_records_are_salvaged_from_damaged_lines(machine):
    chat = machine.chat()
    line = {n: chat.line("user", f"message {n}") for n in range(1, 9)}
    chat.write(
        b'{"type":"user","mess\n',
        b"\0" * 500 + line[1],
        line[2][:-1] + b"\0" * 500 + b"\n",
        chat.line("user", "cut short")[:60] + line[3],
        line[4][:-1] + line[5],
        b"[" * 100_000 + b"\n",
        b'{"type":"user","n":' + b"9" * 5000 + b"}\n",
        b'null\n[]\n"text"\n\xff\xfe\n{"type":"user","message":7}\n',
        line[6],
    )
    assert ingest(machine).skipped == 9
    assert said(machine) == [f"message {n}" for n in range(1, 7)]
    assert machine.sql("SELECT session FROM conversations") == [(chat.session,)]


ODD = [None, 7, 1 << 63, -1.5e300, True, "", "\0", "x" * 70_000, [], [[]], {}, {"a": 1}]


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: repr(odd)[:12])
def test_a_value_of_any_shape_costs_only_its_line(machine, odd):
    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from slots(value[key])

    model = machine.chat().turn("fix it", run("make", "error: x", exit=2), edit("a.py", "a", "b"), "Fixed.")
    reply = {"id": "m", "model": "x", "content": [], "usage": {"input_tokens": 1}}
    model.write(model.line("assistant", "", message=reply))
    model.write(model.line("system", "", subtype="compact_boundary", compactMetadata={"preTokens": 1}))
    model.write(b'{"type":"ai-title","aiTitle":"t"}\n{"type":"worktree-state","worktreeSession":{"originalCwd":"/"}}\n')
    sound = model.path.read_bytes().splitlines()
    model.path.unlink()
    count = len(list(slots([json.loads(line) for line in sound])))
    for number in range(count):
        entries = [json.loads(line) for line in sound]
        holder, key = list(slots(entries))[number]
        holder[key] = odd
        machine.chat().write(*(json.dumps(entry).encode() + b"\n" for entry in entries)).turn("the last word")
    assert ingest(machine).unreadable == []
    assert said(machine).count("the last word") == count
    wrong = "typeof(time) || typeof(size) != 'integerinteger' OR typeof(outcome) NOT IN ('null', 'integer')"
    assert machine.sql(f"SELECT kind FROM records WHERE {wrong}") == []
    stored, path = len(content(machine)), exported(machine)
    start_afresh(machine)
    assert take(machine, path).records == stored


def test_surrogates_and_line_separators_are_ordinary(machine):
    machine.chat().turn("half \ud83d and \udce9 pairs", "one\u2028two\u2029three\x85four wombat")
    assert ingest(machine).skipped == 0
    assert said(machine, "user") == ["half \ufffd and \ufffd pairs"]
    assert machine.hits("wombat")


def test_a_rewritten_file_updates_what_it_still_holds_and_loses_nothing(machine):
    chat = machine.chat().turn("first question", "It is the aardvark.").turn("second question")
    ingest(machine)
    status = chat.path.stat()
    chat.path.write_bytes(chat.path.read_bytes().replace(b"aardvark", b"pangolin"))
    os.utime(chat.path, ns=(status.st_atime_ns, status.st_mtime_ns))
    ingest(machine)
    assert said(machine) == ["first question", "It is the pangolin.", "second question"]
    assert not machine.hits("aardvark")
    chat.path.write_bytes(chat.path.read_bytes().splitlines(keepends=True)[0])
    chat.turn("third question " + "long " * 500, "Answered.")
    ingest(machine)
    assert [text[:6] for text in said(machine)] == ["first ", "It is ", "second", "third ", "Answer"]


def test_a_moved_or_copied_transcript_is_the_same_conversation(machine):
    chat = solved(machine)
    ingest(machine)
    before = content(machine)
    shutil.copy(chat.path, chat.path.with_name("copy of it.jsonl"))
    chat.path.parent.rename(machine.transcripts / "elsewhere")
    ingest(machine)
    assert content(machine) == before


def test_an_append_reads_only_its_bytes_and_no_change_writes_nothing(machine, monkeypatch):
    chat = solved(machine)
    solved(machine, "blog")
    ingest(machine)
    os.utime(machine.home.store, (1e9, 1e9))
    assert ingest(machine).files == 0
    assert os.path.getmtime(machine.home.store) == 1e9
    decoded, decode = [], lines.jsonl.decode
    monkeypatch.setattr(lines.jsonl, "decode", lambda line: decoded.append(line) or decode(line))
    added = chat.line("user", "one more")
    chat.write(added)
    assert ingest(machine).files == 1
    assert decoded == [added]


def test_many_appends_do_not_bloat_the_store(machine):
    chat = machine.chat()
    for n in range(150):
        chat.turn(f"question {n} about module{n}", f"The answer{n} lies in module{n}. " * 8)
        ingest(machine)
    grown = os.path.getsize(machine.home.store)
    start_afresh(machine)
    ingest(machine)
    assert grown < 1.5 * os.path.getsize(machine.home.store)


def test_a_first_index_begins_with_the_project_that_it_is_run_in(machine, monkeypatch):
    old = machine.chat("shop").turn("the oldest")
    os.utime(old.path, (1, 1))
    for n in range(31):
        machine.chat("blog").turn(f"newer {n}")
    monkeypatch.chdir(machine.project("shop"))
    ingest(machine)
    assert machine.sql("SELECT session FROM conversations ORDER BY id LIMIT 1") == [(old.session,)]
