"""aider: one Markdown file in each project, to which every session appends.

`#### ` marks what the user typed, `> ` marks aider's notices, and the rest is the model's reply. The file holds no
ids, no commands' output or exit codes, and no time but each session's start, in the local zone.
"""

from __future__ import annotations

import os
import re
import time

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript
from deja.sources.base import Source
from deja.sources.formats import jsonl, lines, patches
from deja.sources.formats.fields import digest
from deja.sources.recorder import USER_SHELL, Recorder

SOURCE = Source(
    "aider",
    "aider",
    [f"{top}/$AIDER_CHAT_HISTORY_FILE | {top}/.aider.chat.history.md" for top in ("{project}", "~")],
    ["*.md"],
    version=2,
    resumes="aider --restore-chat-history",
)
_START, _TYPED, _NOTICE = "# aider chat started at ", "#### ", "> "
_ASKING = ("/ask", "/code", "/architect", "/context")
_RUNNING = {"/run": "", "/test": "", "/git": "git "}
_UNDOABLE = (kinds.USER, kinds.AGENT, kinds.EDIT)
_MAX_COMMITS = 32  # remembered for `/undo`
_TOKENS = ("sent", "cache write", "cache hit", "received")


class _History:
    """Reads a turn at a time. A turn has no end mark, so the next read starts again at the last one."""

    def __init__(self, cwd: str, state: Json) -> None:
        self.cwd = cwd
        self.state = state
        self.recorders: dict[str, Recorder] = {}
        self.typed: list[str] = []
        self.answer: list[str] = []
        self.uncommitted = 0  # where the records begin that this turn's next commit stands for

    def is_marked(self, line: str, mark: str) -> bool:
        """aider ends its own lines with two spaces, which tells them from a reply's headings and quotations."""
        return line.startswith(mark) and (line.endswith("  ") or not self.state.get("spaced"))

    def opens_turn(self, line: str) -> bool:
        return line.startswith(_START) or (self.is_marked(line, _TYPED) and bool(self.answer or not self.typed))

    def take(self, line: str) -> None:
        if line.startswith(_START):
            self.state = {"start": re.sub(r"\D", "", line)[:14]}
        elif self.is_marked(line, _TYPED):
            self.typed.append(line.removeprefix(_TYPED).rstrip())
        elif self.typed:
            self.answer.append(line)
        elif line.startswith(_NOTICE):
            self.state["spaced"] = line.endswith("  ")
            self._note_model(line)

    def end_turn(self) -> None:
        if not self.typed:
            return
        state, typed, answer = self.state, "\n".join(self.typed), self.answer
        start = state.get("start", "")
        session = state.setdefault("session", f"{start}-{digest(os.path.basename(self.cwd) + self.typed[0])}")
        if session not in self.recorders:
            self.recorders[session] = Recorder(Transcript(session, cwd=self.cwd), {"run": kinds.RUN}, {})
        out = self.recorders[session]
        out.time = _local_time(start)
        state["turn"] = state.get("turn", 0) + 1
        self.typed, self.answer = [], []
        id, self.uncommitted = f"{session}/{state['turn']}", len(out.transcript.records)
        self._answer(out, id, answer, self._typed(out, id, typed))

    def _typed(self, out: Recorder, id: str, typed: str) -> bool:
        """Record what was typed, and return whether it was addressed to the model."""
        word, _, rest = ("/run " + typed[1:] if typed.startswith("!") else typed).partition(" ")
        if word in _RUNNING and rest.strip():
            out.call(id, USER_SHELL, {"command": _RUNNING[word] + rest.strip()})
        elif word in _ASKING or not re.fullmatch(r"/[a-z-]+|<blank>", word):
            out.prompt(id, rest if word in _ASKING else typed)
            return True
        return False

    def _answer(self, out: Recorder, id: str, answer: list[str], is_speech: bool) -> None:
        reply: list[str] = []
        proposed: dict[str, list[str]] = {}
        for n, line in enumerate([*answer, "> the end  "]):
            if not self.is_marked(line, _NOTICE):
                reply.append(line)
                continue
            speech, blocks = _split_reply(reply)
            out.reply(f"{id}/{n - len(reply)}/reply", speech if is_speech or blocks else "")
            reply, proposed, notice = [], blocks or proposed, line.removeprefix(_NOTICE).strip()
            if notice.startswith("Applied edit to "):
                path = notice.removeprefix("Applied edit to ")
                out.edits(f"{id}/{n}", "edit", [(path, *patches.block_spans(proposed.get(path, ())))])
                out.result(f"{id}/{n}", "", 0)
            elif notice.startswith("Running "):
                out.call(f"{id}/{n}", "run", {"command": notice.removeprefix("Running ")})
            elif notice.startswith("Tokens: "):
                tokens = [_rounded(notice, label) for label in _TOKENS]
                out.usage(f"{id}/{n}", self.state.get("model", ""), tokens, input_has_cache=True)
            elif notice.startswith(("Commit ", "Removed: ", "Edit the files?")):
                self._note_undoing(out, notice)
            self._note_model(line)

    def _note_undoing(self, out: Recorder, notice: str) -> None:
        """`/undo` removes one commit, and leaves the turns that came after it."""
        commits = self.state.get("commits", {})
        work = [record for record in out.transcript.records[self.uncommitted :] if record.kind in _UNDOABLE]
        if made := re.match(r"Commit ([0-9a-f]{7,40}) ", notice):
            if any(record.kind == kinds.EDIT for record in work):  # not one of the user's own changes
                ids = [[record.id, 0 if record.kind == kinds.EDIT else None] for record in work]
                self.state["commits"] = dict([*commits.items(), (made[1], ids)][-_MAX_COMMITS:])
                self.uncommitted = len(out.transcript.records)
        elif removed := re.match(r"Removed: ([0-9a-f]{7,40}) ", notice):
            for id, outcome in commits.get(removed[1], ()):
                out.void(id, kinds.UNDONE, outcome)
        elif re.fullmatch(r"Edit the files\? .*: no?", notice):  # the architect's plan
            for record in work:
                if record.kind == kinds.AGENT:
                    out.void(record.id, kinds.REFUSED)

    def _note_model(self, line: str) -> None:
        if named := re.match(r"> (?:Main model|Model): (\S{1,100}) with ", line):
            self.state["model"] = named[1]


def _split_reply(reply: list[str]) -> tuple[str, dict[str, list[str]]]:
    """A reply's prose, and the lines of its SEARCH/REPLACE blocks by file. The file's name and a fence lead each."""
    prose: list[str] = []
    blocks: dict[str, list[str]] = {}
    path, inside, closed = "", False, False
    for line in reply:
        if patches.opens_block(line) and not inside:
            inside = True
            for _ in range(2):
                if prose and (prose[-1].startswith("```") or len(prose[-1].split()) == 1):
                    lead = prose.pop()
                    path = path if lead.startswith("```") else lead.strip("`*#: ")
        if inside:
            blocks.setdefault(path, []).append(line)
        elif not (closed and line.startswith("```")):
            prose.append(line)
        closed = inside and patches.closes_block(line)
        inside = inside and not closed
    return "\n".join(prose), blocks


def _rounded(notice: str, label: str) -> int:
    found = re.search(rf" (\d{{1,9}}(?:\.\d)?)(k?) {label}", notice)
    return round(float(found[1]) * (1000 if found[2] else 1)) if found else 0


def _local_time(digits: str) -> int:
    try:
        year, rest = int(digits[:4]), [int(digits[at : at + 2]) for at in range(4, 14, 2)]
        return max(0, int(time.mktime((year, rest[0], rest[1], rest[2], rest[3], rest[4], 0, 0, -1))))
    except (ValueError, OverflowError):
        return 0


def read(path: str, cursor: Json) -> Batch:
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if not lines.was_appended_to(file, status, cursor):
            cursor = {}
        history = _History(os.path.dirname(path), dict(cursor.get("state", {})))
        start = turn_start = position = file.seek(cursor.get("offset", 0))
        skipped, more = 0, False
        while not more:
            raw, length = jsonl.read_line(file)
            if raw is not None and not raw.endswith(b"\n"):
                break
            line = (raw or b"").decode(errors="replace").rstrip("\r\n")
            if history.opens_turn(line):
                history.end_turn()
                turn_start, more = position, position - start >= lines.BATCH_BYTES
            if not more:
                history.take(line)
            position, skipped = position + length, skipped + (raw is None)
        after = lines.cursor_at(file, status, turn_start, more) | {"state": dict(history.state)}
    history.end_turn()
    found = [out.transcript for out in history.recorders.values() if out.transcript.records]
    return Batch(found, after, more=more, restarted=not start, skipped=skipped, position=position)
