"""Codex: one JSONL rollout for each session, which may be archived, migrated in place or compressed.

A rollout tells most things two or three times: as an event, as a completed item, and as the response item that the
model saw. Which of these it holds depends on the client's version, and migration renumbers the items. So all are
read, and a message's id comes from its turn and its words.
"""

from __future__ import annotations

import os
import re

from deja.records import kinds
from deja.records.record import Batch, Json, Transcript, seconds
from deja.sources.agents.codex import imports
from deja.sources.agents.codex.calls import TOOLS, Calls
from deja.sources.formats.compressed import read_compressed
from deja.sources.formats.fields import count, digest, mapping, parts, string, text_of
from deja.sources.formats.lines import Parser, read_lines
from deja.sources.formats.locations import local_path, side_file
from deja.sources.recorder import Recorder, remember
from deja.text.harness import is_notification, wrapped

_EVENT, _ITEM, _RESPONSE = range(3)  # the three tellings
_MAX_SAID = 512  # different messages remembered in one turn
_MAX_PROMPTS = 32  # remembered for a rollback, which counts heartbeats and answers too
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_HARNESS_OPENINGS = (
    "# AGENTS.md instructions",
    "Warning: apply_patch was requested",
    "Warning: The maximum number of unified exec",
)
_EDITOR_OPENINGS = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser")
_ANSWERS = "send_user_message_question_reply"
_SUMMARY_OPENING = "Another language model started to solve this problem"


class CodexParser(Parser):
    def __init__(self, path: str, state: Json) -> None:
        super().__init__(path, state)
        name = os.path.basename(path).partition(".jsonl")[0]
        in_name = re.search(_UUID, name)
        session = state.get("session") or (in_name[0] if in_name else name)
        self.transcript = Transcript(session, parent=state.get("parent", ""), cwd=state.get("cwd", ""))
        self.out = Recorder(self.transcript, TOOLS, state)
        self.calls = Calls(self.out, state)

    @property
    def lineage(self) -> str:
        """The session that this one copied its history from, or itself."""
        return string(self.state, "origin") or self.transcript.session

    @property
    def turn(self) -> str:
        """What ids are unique within. A fork restamps its copies, but keeps their turns' ids."""
        turn = string(self.state, "turn")
        return turn if len(turn) == 36 else f"{self.lineage}/{turn}"

    @property
    def inherited(self) -> bool:
        """Whether this is the parent's history, replayed for a subagent. Ids of turns and sessions sort by time."""
        state = self.state
        return "origin" in state and "parent" in state and len(self.turn) == 36 and self.turn < self.transcript.session

    @property
    def imported(self) -> bool:
        return string(self.state, "turn").startswith("external-import-")

    def feed(self, entry: Json) -> None:
        kind, payload = entry.get("type"), entry.get("payload")
        if payload is None:  # the first rollouts have no envelope
            kind, payload = "session_meta" if kind is None and "id" in entry else "response_item", entry
        self.out.time = seconds(entry.get("timestamp"))
        if kind == "event_msg":
            self._event(payload)
        elif kind == "session_meta":
            self._session(payload)
        elif kind == "turn_context":
            self._enter(payload)
        elif self.inherited:
            return
        elif kind == "compacted":
            self._compacted(string(payload, "message"))
        elif kind == "response_item" and payload.get("type") != "message":
            self.calls.response(payload, self.lineage, self.turn)
        elif kind == "response_item" and not mapping(entry.get("metadata")).get("compaction_output"):
            self._message(payload)

    def _session(self, meta: Json) -> None:
        transcript, session = self.transcript, string(meta, "id") or self.transcript.session
        if self.state.setdefault("session", session) != session:
            self.state["origin"] = session
            return
        transcript.session = session
        self._move(string(meta, "cwd"))
        git = mapping(meta.get("git"))
        transcript.branch, transcript.remote = string(git, "branch"), string(git, "repository_url")
        if subagent := mapping(meta.get("source")).get("subagent"):
            spawn = mapping(mapping(subagent).get("thread_spawn"))
            if parent := string(spawn, "parent_thread_id") or string(meta, "parent_thread_id", "forked_from_id"):
                transcript.parent = self.state["parent"] = parent
            self.state["subagent"] = True

    def _move(self, cwd: str) -> None:
        if cwd:
            self.out.cwd = self.state["cwd"] = local_path(cwd)
            self.transcript.cwd = self.transcript.cwd or self.out.cwd

    def _enter(self, context: Json) -> None:
        if (turn := string(context, "turn_id")) and turn != self.state.get("turn"):
            self.state.update(turn=turn, said={})
            self.calls.begin_turn()
        self._move(string(context, "cwd"))
        if model := string(context, "model"):
            self.state["model"] = model

    def _event(self, event: Json) -> None:
        kind = event.get("type")
        if kind == "token_count":
            self._tokens(mapping(event.get("info")))
        elif kind in ("task_started", "turn_started"):
            self._enter(event)
            self._window(event)
        elif self.inherited:
            return
        elif kind == "user_message" and event.get("kind", "plain") == "plain":
            self._say(kinds.USER, string(event, "message"), _EVENT)
        elif kind == "agent_message":
            self._say(kinds.AGENT, string(event, "message"), _EVENT)
        elif kind == "thread_rolled_back":
            self._roll_back(count(event.get("num_turns")))
        elif kind == "thread_name_updated":
            self.transcript.title = string(event, "thread_name")
        elif kind == "item_completed":
            self._item(event["item"])
        else:
            self.calls.completed(event, self.lineage)

    def _roll_back(self, turns: int) -> None:
        prompts = self.state.get("prompts", [])
        kept = max(0, len(prompts) - turns)
        self.out.undo(prompts[kept] if prompts[kept:] else "", prompts=max(0, turns - len(prompts)))
        del prompts[kept:]

    def _item(self, item: Json) -> None:
        kind = item.get("type")
        if kind == "UserMessage":
            self._say(kinds.USER, text_of(item["content"]), _ITEM)
        elif kind in ("AgentMessage", "Plan"):
            self._say(kinds.AGENT, text_of(item.get("content") or item), _ITEM)
        else:
            self.calls.completed(item, self.lineage)

    def _message(self, message: Json) -> None:
        """Hooks' text has the developer's role, and the harness also speaks in the user's."""
        if message["role"] == "assistant":
            self._say(kinds.AGENT, text_of(message["content"]), _RESPONSE)
        elif message["role"] == "user":
            texts = [string(part, "text") for part in parts(message["content"])]
            labels = mapping(message.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
            if labels and len(labels) == len(texts):
                texts = [text for text, label in zip(texts, labels, strict=True) if label in ("user.text", "unknown")]
            if not self.out.cwd:
                self._move(wrapped("".join(texts), "cwd"))
            self._say(kinds.USER, "\n".join(text for text in texts if not _is_harness(text)), _RESPONSE)

    def _say(self, kind: str, text: str, telling: int) -> None:
        """Record a message unless another telling already has."""
        if kind == kinds.USER and text.lstrip().startswith(_EDITOR_OPENINGS):
            text = text.partition("## My request for Codex:")[2] or text
        if not (text := text.strip()):
            return
        # A reply's response item follows its event, and may add markup for citations and plans.
        announced = self.state.pop("announced", False)
        self.state["announced"] = kind == kinds.AGENT and telling != _RESPONSE
        key = kind[0] + digest("".join(text.split()))
        said = self.state.setdefault("said", {})
        is_marked_up = announced and kind == kinds.AGENT and telling == _RESPONSE and key not in said and "</" in text
        if is_marked_up:
            return
        times = said.get(key) or [0, 0, 0]
        recorded = max(times)
        times[telling] += 1
        remember(said, key, times, _MAX_SAID)
        if times[telling] > recorded:
            self._record(kind, f"{self.turn}/{key}/{recorded}", text)

    def _record(self, kind: str, id: str, text: str) -> None:
        if self.imported and "mirrored" not in self.state:
            self.state["mirrored"] = imports.has_original(_home(self.path), self.lineage)
        if kind == kinds.USER:
            self.state["prompts"] = [*self.state.get("prompts", ()), id][-_MAX_PROMPTS:]
        speaker = kinds.BRIEF if kind == kinds.USER and "subagent" in self.state else kind
        if self.imported and self.state["mirrored"]:
            self.out.void(id, kinds.UNDONE)  # stores nothing, and withdraws a copy that is stored
        elif self.imported or text.startswith(imports.OPENING):
            imports.record(self.out, speaker, id, text)
        elif is_notification(text) if kind == kinds.USER else _is_from_agent(text):
            self.out.notice(id)
        elif kind == kinds.USER and (answers := _answers(text)):
            self.out.add(speaker, id, answers, tool="request_user_input_async")
        else:
            self.out.add(speaker, id, text)

    def _tokens(self, info: Json) -> None:
        """The event is sent again with every change of rate limits, so a new reply shows only in the running total."""
        total, last = mapping(info.get("total_token_usage")), mapping(info.get("last_token_usage"))
        used = count(total.get("input_tokens")) + count(total.get("output_tokens"))
        if used and used != self.state.get("used"):
            self.state.update(used=used, context=count(last.get("input_tokens")))
            if not self.inherited and not self.imported:
                names = ("input_tokens", "cache_write_input_tokens", "cached_input_tokens", "output_tokens")
                tokens = [last.get(name) for name in names]
                self.out.usage(f"{self.turn}/{used}", string(self.state, "model"), tokens, input_has_cache=True)
        self._window(info)

    def _window(self, holder: Json) -> None:
        if not self.inherited and not self.imported:
            self.out.window(self.state, self.turn, holder.get("model_context_window"))

    def _compacted(self, summary: str) -> None:
        if summary.startswith(_SUMMARY_OPENING):
            summary = summary.partition("\n")[2]
        self.out.compaction(f"{self.turn}/{self.state.get('used', 0)}", summary, self.state.get("context"))


def _is_harness(text: str) -> bool:
    """Whether a part is instructions or one whole tag. A typed prompt of that shape still arrives as an event."""
    text = text.strip()
    tag = re.match(r"</?(\w[\w -]*?)(?: \w+=[^>\n]*)?>", text[:200])
    return text.startswith(_HARNESS_OPENINGS) or bool(tag and text.endswith((f"</{tag[1]}>", tag[0])))


def _is_from_agent(text: str) -> bool:
    """Another agent's message comes in the assistant's role, as an envelope."""
    return text.startswith('{"author"') and "recipient" in mapping(text)


def _answers(text: str) -> str:
    """The answers to questions that did not wait for them come as a message, which quotes the questions."""
    replies = mapping(f'{{"all":{wrapped(text, _ANSWERS)}}}') if text.startswith(f"<{_ANSWERS}>") else {}
    return "\n".join(string(reply, "answer") for reply in parts(replies.get("all"))).strip()


def _home(path: str) -> str:
    return max((path.rpartition(folder)[0] for folder in ("/sessions/", "/archived_sessions/")), key=len)


def _thread_name(path: str, session: str) -> str:
    """The name that the session was last given in the index beside the store."""
    home = _home(path)
    index = side_file(os.path.join(home, "session_index.jsonl")) if home else b""
    found = index.rfind(f'"{session}"'.encode())
    line = index[index.rfind(b"\n", 0, found) + 1 :].partition(b"\n")[0] if found >= 0 else b""
    return string(mapping(line), "thread_name")


def read(path: str, cursor: Json) -> Batch:
    batch = (read_compressed if path.endswith(".zst") else read_lines)(CodexParser, path, cursor)
    for transcript in batch.transcripts:
        transcript.title = _thread_name(path, transcript.session) or transcript.title
    return batch
