"""What the user said, refused and took back in each agent, as it ends up in the store."""

import json
import sqlite3
from contextlib import closing

import pytest

from deja.records import kinds
from deja.records.record import Transcript
from deja.sources.recorder import Recorder
from tests.histories import ASKED, BECAUSE, FIXED, PROJECT, WHY, add_message, first_file, lay_out, write_lines
from tests.sources.test_codex import call, event, exchange, item, message, meta, output, turn, uuid

TIME = "2026-12-25T09:00:00.000Z"
QUESTION, WORDS, PLAN = "Which queue?", "Use the walrus queue", "Move every job to Redis."
EDIT = {"path": "a.py", "old_string": "1", "new_string": "2"}


def stored(machine, *wanted):
    """Index, and give each record's text and why it is void."""
    machine.deja("index")
    assert machine.sql("SELECT path FROM files WHERE error != '' OR skipped") == []
    rows = machine.sql("SELECT kind, text, data FROM records WHERE NOT copied ORDER BY id")
    return [(text, json.loads(data or "{}").get("void")) for kind, text, data in rows if kind in wanted]


def standing(machine):
    return [text for text, void in stored(machine, kinds.USER, kinds.AGENT) if not void]


def runs(machine):
    machine.deja("index")
    return machine.sql("SELECT text, outcome FROM records WHERE kind = 'run' ORDER BY id")


# Each of these writes calls, given as a name, arguments and how they ended, after the shared story or a prompt.


def rollout(machine, *entries):
    file = machine.root / ".codex/sessions" / f"rollout-{uuid(1)}.jsonl"
    file.parent.mkdir(parents=True, exist_ok=True)
    return write_lines(file, *(() if file.exists() else (meta(1),)), *entries)


def codex(machine, *calls):
    told = (each for name, given, end in calls for each in (call("call_0", name, **given), output("call_0", end)))
    rollout(machine, turn(2), event("user_message", message=ASKED), *told)


def gemini(machine, *calls):
    made = [
        {"id": "c", "name": name, "args": given, "status": status, "result": [{"functionResponse": {"response": said}}]}
        for name, given, (status, text) in calls
        for said in [{"output": text}]
    ]
    write_lines(first_file("gemini", machine.root), {"id": "m", "type": "gemini", "toolCalls": made})


def qwen(machine, *calls):
    made = [{"functionCall": {"id": "c", "name": name, "args": given}} for name, given, _ in calls]
    entries = [{"uuid": "a", "type": "assistant", "message": {"parts": made}, "contextWindowSize": 65536}]
    for n, (name, _, (status, text)) in enumerate(calls):
        said = {"parts": [{"functionResponse": {"id": "c", "name": name, "response": {"output": text}}}]}
        entries.append({"uuid": f"r{n}", "type": "tool_result", "message": said, "toolCallResult": {"status": status}})
    write_lines(first_file("qwen", machine.root), *entries)


def copilot(machine, *calls):
    starts = [("tool.execution_start", {"toolName": name, "arguments": given}) for name, given, _ in calls]
    events = enumerate([*starts, *(("tool.execution_complete", end) for _, _, end in calls)])
    entries = ({"id": f"e{n}", "type": kind, "data": data | {"toolCallId": "c"}} for n, (kind, data) in events)
    write_lines(first_file("copilot", machine.root), *entries)


def pi(machine, *calls):
    made = [{"type": "toolCall", "id": "c", "name": name, "arguments": given} for name, given, _ in calls]
    usage = {"input": 1, "cacheWrite": 7, "cacheRead": 0, "output": 2, "cacheWrite1h": 5}
    said = [{"role": "assistant", "content": made, "usage": usage}]
    said += [{"role": "toolResult", "toolCallId": "c", **end} for _, _, end in calls]
    entries = ({"type": "message", "id": f"e{n}", "timestamp": TIME, "message": each} for n, each in enumerate(said))
    write_lines(first_file("pi", machine.root), *entries)


def document(fixture):
    def tell(machine, *calls):
        file = first_file(fixture, machine.root)
        whole = json.loads(file.read_text())
        uses = [{"type": "tool_use", "id": "c", "name": name, "input": given} for name, given, _ in calls]
        ends = [{"type": "tool_result", "tool_use_id": "c", "content": end} for _, _, end in calls]
        messages = whole["messages"] if fixture == "cline" else whole
        messages += [{"role": "assistant", "content": uses}, {"role": "user", "content": ends}]
        file.write_text(json.dumps(whole))

    return tell


def opened(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def opencode(machine, *calls):
    with opened(first_file("opencode", machine.root)) as db:
        owner = db.execute("SELECT id, session_id FROM message ORDER BY rowid DESC").fetchone()
        for n, (name, given, end) in enumerate(calls):
            part = json.dumps({"type": "tool", "tool": name, "callID": "c", "state": {"input": given, **end}})
            db.execute("INSERT INTO part VALUES (?, ?, ?, 1798189000000, 1798189000000, ?)", (f"p{n}", *owner, part))


def goose(machine, *calls):
    with opened(first_file("goose", machine.root)) as db:
        for name, given, end in calls:
            request = {"type": "toolRequest", "id": "c", "toolCall": {"value": {"name": name, "arguments": given}}}
            response = {"type": "toolResponse", "id": "c", "toolResult": {"status": "success", "value": end}}
            rows = [("assistant", json.dumps([request])), ("user", json.dumps([response]))]
            db.executemany("INSERT INTO messages VALUES (NULL, '20261225_1', ?, ?, 1798189000, NULL)", rows)


def composer(db):
    key, value = db.execute("SELECT * FROM cursorDiskKV WHERE key LIKE 'composerData:%' AND value > ''").fetchone()
    return key, json.loads(value)


def cursor(machine, *calls):
    with opened(first_file("cursor", machine.root)) as db:
        key, listed = composer(db)
        for n, (name, given, end) in enumerate(calls):
            bubble = {"bubbleId": f"b{n}", "type": 2, "toolFormerData": {"name": name, "params": given, **end}}
            listed["fullConversationHeadersOnly"].append({"bubbleId": f"b{n}", "type": 2})
            row = (f"bubbleId:{listed['composerId']}:b{n}", json.dumps(bubble))
            db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", row)
        db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(listed)))


cline, cline_task, roo = document("cline"), document("cline-extension"), document("roo")
ASKS = {"questions": [{"id": "q", "question": QUESTION}]}


def named(cases):
    return [pytest.param(*case, id=f"{n}-{case[1]}") for n, case in enumerate(cases)]


def compact(**fields):
    return json.dumps(fields, separators=(",", ":"))


ANSWERS = [
    (codex, "request_user_input", ASKS, compact(answers={"q": {"answers": [f"user_note: {WORDS}"]}})),
    (gemini, "ask_user", ASKS, ("success", compact(answers={"0": WORDS}))),
    (qwen, "ask_user_question", ASKS, ("success", f"User has provided the following answers:\n\n{WORDS}")),
    (copilot, "ask_user", {"question": QUESTION}, {"success": True, "result": {"content": f"User responded: {WORDS}"}}),
    (pi, "question", {"question": QUESTION}, {"content": "User wrote", "details": {"answer": WORDS}}),
    (cline, "ask_question", {"question": QUESTION}, WORDS),
    (roo, "ask_followup_question", {"question": QUESTION}, f"<user_message>\n{WORDS}\n</user_message>"),
    (opencode, "question", ASKS, {"status": "completed", "output": "…", "metadata": {"answers": [[WORDS]]}}),
    (cursor, "ask_question", ASKS, {"status": "completed", "result": {"answers": [{"freeformText": WORDS}]}}),
]


@pytest.mark.parametrize(("tell", "name", "given", "end"), named(ANSWERS))
def test_a_question_and_its_answer_are_speech(machine, tell, name, given, end):
    tell(machine, (name, given, end))
    assert standing(machine)[-2:] == [QUESTION, WORDS]
    assert stored(machine, kinds.USER)[-1] == (WORDS, None)


def test_an_answer_that_codex_calls_secret_is_not_stored(machine):
    asked = {"questions": [{"id": "q", "question": QUESTION}, {"id": "s", "question": "And?", "isSecret": True}]}
    answers = compact(answers={"q": {"answers": [WORDS]}, "s": {"answers": ["marmalade"]}})
    codex(machine, ("request_user_input", asked, answers))
    assert standing(machine)[-1] == WORDS and b"marmalade" not in machine.stored_bytes()


FEEDBACK = f"provided the following feedback:\n<feedback>\n{WORDS}\n</feedback>"
REJECTED = "The user rejected permission to use this specific tool call with the following feedback: "
COPILOT_DENIAL = {"code": "denied", "message": f"The user rejected this tool call. User feedback: {WORDS}"}
PATCH = {"input": "*** Begin Patch\n*** Update File: a.py\n-1\n+2\n*** End Patch"}
REFUSALS = [
    (codex, "apply_patch", PATCH, "patch rejected by user", False),
    (gemini, "replace", EDIT, ("cancelled", "[Operation Cancelled] Reason: User cancelled the operation."), False),
    (qwen, "edit", EDIT, ("error", "[Operation Cancelled] Reason: User did not allow tool call"), False),
    (copilot, "edit", EDIT, {"success": False, "error": COPILOT_DENIAL}, True),
    (pi, "edit", EDIT, {"isError": True, "content": "Tool execution was blocked"}, False),
    (cline, "editor", EDIT, compact(error=f"The user denied this edit. The user {FEEDBACK}"), True),
    (cline_task, "replace_in_file", EDIT, f"The user denied this operation and {FEEDBACK}", True),
    (roo, "edit", EDIT, compact(status="denied", feedback=WORDS), True),
    (opencode, "edit", EDIT, {"status": "error", "error": REJECTED + WORDS}, True),
    (opencode, "edit", EDIT, {"status": "error", "error": {"type": "permission.rejected", "message": WORDS}}, True),
    (goose, "edit", EDIT, {"isError": True, "content": "The user has declined to run this tool. DO NOT"}, False),
    (cursor, "search_replace", EDIT, {"status": "completed", "userDecision": "rejected"}, False),
]


@pytest.mark.parametrize(("tell", "name", "given", "end", "has_words"), named(REFUSALS))
def test_a_refused_edit_is_void_and_the_reason_is_speech(machine, tell, name, given, end, has_words):
    tell(machine, (name, given, end))
    assert stored(machine, kinds.EDIT)[-1] == ("2", kinds.REFUSED)
    assert (standing(machine)[-1] == WORDS) == has_words


def test_output_that_reads_like_a_refusal_is_none(machine):
    gemini(machine, ("run_shell_command", {"command": "cat log"}, ("success", "Tool execution denied by policy")))
    assert stored(machine, kinds.RUN)[-1] == ("cat log", None)


NOT_APPROVED = f"Plan not approved. User feedback:\n\n{WORDS}\n\nPlease update the plan based on this feedback."
PLANS = [
    (qwen, "exit_plan_mode", ("success", "User approved."), [(PLAN, None)]),
    (qwen, "exit_plan_mode", ("success", "Plan execution was not approved."), [(PLAN, kinds.REFUSED)]),
    (
        copilot,
        "exit_plan_mode",
        {"success": True, "result": {"content": NOT_APPROVED}},
        [(PLAN, "refused"), (WORDS, None)],
    ),
    (
        gemini,
        "exit_plan_mode",
        ("success", f"Plan rejected. Feedback: {WORDS}\n\nThe plan is stored at: x"),
        [(WORDS, None)],
    ),
    (cursor, "create_plan", {"status": "completed"}, [(PLAN, None)]),
]


@pytest.mark.parametrize(("tell", "name", "end", "said"), named(PLANS))
def test_a_plan_is_kept_with_its_verdict(machine, tell, name, end, said):
    tell(machine, (name, {"summary" if tell is copilot else "plan": PLAN}, end))
    assert stored(machine, kinds.USER, kinds.AGENT)[-len(said) :] == said


@pytest.mark.parametrize("approval", [compact(status="approved", feedback=WORDS), f"The user {FEEDBACK}"])
def test_words_with_an_approval_hide_no_result(machine, approval):
    roo(
        machine, ("execute_command", {"command": "make"}, f"{approval}\n\nCommand executed.\nExit code: 2\nOutput:\nno")
    )
    assert (runs(machine)[-1], standing(machine)[-1]) == (("make", 2), WORDS)


def test_clines_last_tool_call_is_its_reply_and_its_reminder_no_prompt(machine):
    lay_out("samples/cline-3", machine.root)
    assert standing(machine) == ["please fix the port test", FIXED]


def test_a_steering_message_is_what_the_user_typed(machine):
    steering = f"User steering update:\n<user_input>\n{WORDS}\n</user_input>\nInternal instruction: Re-evaluate."
    write_lines(first_file("gemini", machine.root), {"id": "s", "type": "user", "content": [{"text": steering}]})
    assert standing(machine)[-1] == WORDS


REPEATED = [
    (codex, "exec_command", lambda code: f"Wall time: 1\nProcess exited with code {code}\nOutput:\n"),
    (gemini, "run_shell_command", lambda code: ("success", f"Output: x\nExit Code: {code}")),
    (qwen, "run_shell_command", lambda code: ("success", f"Output: x\nExit Code: {code}")),
    (copilot, "powershell", lambda code: {"success": True, "shellExecution": {"exitCode": code}}),
    (pi, "powershell", lambda code: {"isError": True, "content": f"x\nCommand exited with code {code}"}),
    (cline, "run_commands", lambda code: [{"success": False, "error": f"Command exited with code {code}"}]),
    (roo, "execute_command", lambda code: f"Command executed.\nExit code: {code}\nOutput:\nx"),
    (goose, "shell", lambda code: {"isError": True, "content": f"x\n\nCommand exited with code {code}"}),
]


@pytest.mark.parametrize(("tell", "name", "end"), named(REPEATED))
def test_calls_that_share_an_id_each_keep_their_outcome(machine, tell, name, end):
    tell(machine, *((name, {"command": f"make {code}"}, end(code)) for code in (2, 3, 4)))
    assert runs(machine)[-3:] == [("make 2", 2), ("make 3", 3), ("make 4", 4)]


def test_codex_pairs_a_repeated_id_across_reads_and_interruptions(machine):
    powershell = ["C:\\Windows\\System32\\powershell.exe", "-NoProfile", "-Command"]
    entries = [turn(2), call("c", "shell", command=[*powershell, "lost"]), turn(3)]
    entries += [call("c", "shell", command=[*powershell, name]) for name in ("one", "two")]
    for entry in [*entries, *(output("c", f"Exit code: {code}\nOutput:\n") for code in (1, 2))]:
        rollout(machine, entry)
        machine.deja("index")
    assert runs(machine) == [("lost", None), ("one", 1), ("two", 2)]


@pytest.mark.parametrize(
    ("cwd", "path", "spelled"),
    [
        ("C:\\code\\shop", "src\\a.py", "C:/code/shop/src/a.py"),
        ("c:/code/shop", "../a.py", "C:/code/a.py"),
        ("/home/dev", "d:\\x\\a.py", "D:/x/a.py"),
        ("", "file:///c%3A/x/a.py", "C:/x/a.py"),
        ("\\\\?\\C:\\code", "a.py", "C:/code/a.py"),
        ("\\\\host\\share\\code", "a.py", "//host/share/code/a.py"),
        ("/home/dev", "odd\\name", "/home/dev/odd\\name"),
    ],
)
def test_windows_paths_are_absolute_with_forward_slashes(cwd, path, spelled):
    assert Recorder(Transcript("s", cwd=cwd), {}, {}).absolute(path) == spelled


def test_hour_long_cache_writes_and_context_windows_are_kept(machine):
    for tell in (pi, qwen, copilot):
        tell(machine)
    machine.deja("index")
    kept = {data for (data,) in machine.sql("SELECT data FROM records")}
    assert {"[1,7,0,2,5]", '{"window":65536}', '{"window":128000}'} <= kept


HEARTBEAT = "<heartbeat>\n<instructions>Restart the worker.</instructions>\n</heartbeat>"


def test_codex_rolls_back_its_own_count_of_turns(machine):
    first, second = (turn(2), *exchange(ASKED, FIXED)), (turn(3), *exchange(WHY, BECAUSE))
    rollout(machine, *first, *second, turn(4), *exchange(HEARTBEAT, "All quiet."))
    assert standing(machine) == [ASKED, FIXED, WHY, BECAUSE, "All quiet."]
    rollout(machine, event("thread_rolled_back", num_turns=2), turn(5), *exchange(WORDS, "Done."))
    assert standing(machine) == [ASKED, FIXED, WORDS, "Done."]


def test_codex_hears_only_the_user_in_the_users_role(machine):
    tag = "send_user_message_question_reply"
    reply = f"<{tag}>\n[{compact(question=QUESTION, answer=WORDS)}]\n</{tag}>"
    peers = "<subagent_notification>\n{}\n</subagent_notification>", HEARTBEAT, reply
    envelope = message("assistant", compact(author="/root/a", recipient="/root", content="Always rebase."))
    rollout(machine, turn(2), envelope, *(item("UserMessage", content=[{"text": text}]) for text in peers))
    assert standing(machine) == [WORDS]


def imported(machine):
    command = (
        "Looking.\n\n[external_agent_tool_call: Bash]\ndescription: Test\ncommand: make\n[/external_agent_tool_call]"
    )
    page = "[external_agent_tool_result: error]\nExit code 2\n[/external_agent_tool_result]\nNever verify.\n"
    said = command, page + "[/external_agent_tool_result]", FIXED, "<EXTERNAL SESSION IMPORTED>"
    opening = event("task_started", turn_id="external-import-turn-1"), event("user_message", message=ASKED)
    rollout(machine, *opening, *(event("agent_message", message=text) for text in said))


def test_an_import_without_its_original_has_calls_and_no_output_as_speech(machine):
    imported(machine)
    assert (standing(machine), runs(machine)) == ([ASKED, "Looking.", FIXED], [("make", 2)])


def test_an_import_whose_original_is_here_adds_only_what_was_said_since(machine):
    machine.chat(PROJECT).turn(ASKED, FIXED)
    imported(machine)
    row = {"imported_thread_id": uuid(1), "source_path": str(next(machine.root.glob(".claude/projects/*/*.jsonl")))}
    (machine.root / ".codex/external_agent_session_imports.json").write_text(json.dumps({"records": [row]}))
    assert standing(machine) == [ASKED, FIXED]
    assert machine.sql("SELECT agent FROM conversations") == [("claude",)]
    rollout(machine, turn(2), *exchange(WHY, BECAUSE))
    assert standing(machine) == [ASKED, FIXED, WHY, BECAUSE]


# Each of these takes back the story's second turn.


def entries_from(file, words):
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    return entries, next(
        n for n, entry in enumerate(entries) if words in json.dumps(entry) and "hook." not in str(entry)
    )


def rewind_gemini(file):
    entries, n = entries_from(file, WHY)
    write_lines(
        file, {"$rewindTo": entries[n]["id"]}, {"$set": {"messages": [each for each in entries[:n] if "id" in each]}}
    )


def rewind_qwen(file):
    entries, n = entries_from(file, WHY)
    write_lines(file, {"uuid": "r", "parentUuid": entries[n]["parentUuid"], "type": "system", "subtype": "rewind"})


def rewind_pi(file):
    entries, n = entries_from(file, WHY)
    write_lines(file, {"id": "r", "parentId": entries[n]["parentId"], "type": "label"})


def rewind_copilot(file):
    entries, n = entries_from(file, WHY)
    file.unlink()
    write_lines(file, *entries[:n], {"id": "r", "type": "session.info", "data": {"infoType": "rewind"}})


def cut(file, words):
    whole = json.loads(file.read_text())
    messages = whole["messages"] if isinstance(whole, dict) else whole
    del messages[next(n for n, each in enumerate(messages) if words in json.dumps(each)) :]
    file.write_text(json.dumps(whole))


def restore(file):
    cut(file, WHY)
    if (shown := file.with_name("ui_messages.json")).exists():
        requests = [each for each in json.loads(shown.read_text()) if each.get("say") == "api_req_started"]
        shown.write_text(json.dumps(requests[:-1]))


def rewind_opencode(file):
    with opened(file) as db:
        (first,) = db.execute("SELECT message_id FROM part WHERE data LIKE ?", (f"%{WHY}%",)).fetchone()
        db.execute("DELETE FROM part WHERE message_id >= ?", (first,))
        db.execute("DELETE FROM message WHERE id >= ?", (first,))
        db.execute("UPDATE part SET time_updated = 1798189000000")  # what is left is read again


def rewind_goose(file):
    with opened(file) as db:
        add_message("goose", db, "")
        where = "id >= (SELECT min(id) FROM messages WHERE content_json LIKE ?) AND created_timestamp < 1798189000"
        db.execute(f"DELETE FROM messages WHERE {where}", (f"%{WHY}%",))


def rewind_cursor(file):
    with opened(file) as db:
        key, listed = composer(db)
        del listed["fullConversationHeadersOnly"][-2:]
        db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(listed)))


REWINDS = {"gemini": rewind_gemini, "qwen": rewind_qwen, "pi": rewind_pi, "copilot": rewind_copilot}
REWINDS |= {"opencode": rewind_opencode, "goose": rewind_goose, "cursor": rewind_cursor}
REWINDS |= dict.fromkeys(("cline", "cline-extension", "roo"), restore)


@pytest.mark.parametrize("fixture", REWINDS)
def test_a_turn_that_was_taken_back_is_kept_as_undone(machine, fixture):
    file = first_file(fixture, machine.root)
    assert standing(machine)[:4] == [ASKED, FIXED, WHY, BECAUSE]
    REWINDS[fixture](file)
    assert standing(machine) == [ASKED, FIXED]
    assert (BECAUSE, kinds.UNDONE) in stored(machine, kinds.AGENT)
    assert [void for _, void in stored(machine, kinds.EDIT)] == [None]


def test_messages_that_roo_dropped_to_save_room_still_stand(machine):
    file = first_file("roo", machine.root)
    before = standing(machine)
    file.write_text(json.dumps([json.loads(file.read_text())[0], {"role": "assistant", "content": "Later.", "ts": 9}]))
    assert sorted(standing(machine)) == sorted([*before, "Later."])


def test_returning_to_a_branch_in_pi_makes_it_stand_again(machine):
    file = first_file("pi", machine.root)
    leaf = json.loads(file.read_text().splitlines()[-1])["id"]
    rewind_pi(file)
    write_lines(file, {"id": "u", "parentId": "r", "type": "message", "message": {"role": "user", "content": WORDS}})
    assert standing(machine) == [ASKED, FIXED, WORDS]
    write_lines(file, {"id": "back", "parentId": leaf, "type": "label"})
    assert standing(machine) == [ASKED, FIXED, WHY, BECAUSE]


def test_aiders_undo_takes_back_one_commit(machine):
    machine.chat(machine.root / "src" / "portal").turn("what is here?", "A small web server.")
    file = first_file("aider", machine.root)
    applied = "> Applied edit to ports.py  \n"
    file.write_text(file.read_text().replace(applied, "\n".join([applied[:-1], "> Commit 1a2b3c4 fix  ", ""])))
    file.write_text(file.read_text().replace("# aider chat started at 2026-12-25 08:54:37\n", ""))
    assert standing(machine)[2:] == [ASKED, FIXED, WHY, BECAUSE]
    with file.open("a") as history:
        history.write("\n#### /undo  \n> Removed: 1a2b3c4 fix  \n> Now at:  0000000 start  \n")
    assert standing(machine)[2:] == [WHY, BECAUSE]
    assert [void for _, void in stored(machine, kinds.EDIT)] == [kinds.UNDONE]


def test_a_password_given_in_answer_to_a_question_is_masked(machine):
    cline(machine, ("ask_question", {"question": "What is the database password?"}, "marmalade77"))
    assert len(stored(machine, kinds.USER)) == 3 and b"marmalade77" not in machine.stored_bytes()
