"""What Claude Code only implies about the order of a conversation: rewinds, and prompts taken from its queue."""

from __future__ import annotations

from deja.records import kinds
from deja.records.record import Json, Record
from deja.sources.agents.claude.usage import digest
from deja.sources.formats import jsonl

MAX_POINTS = 500  # how many prompts back a rewind is noticed
MAX_QUEUED = 100


class Branches:
    """Finds rewinds in the tree of `parentUuid`s.

    Parallel calls, retries, notifications and resumes branch too. Only a rewind has the user go on from where an
    earlier prompt hung, or from the end of a branch that was left so.
    """

    def __init__(self, state: Json) -> None:
        # points: for each such place, the last record before it and the last message that hung from it.
        # goal: the record that the entries now go on from, if they have left the last one.
        # tail, said: the last entry, and the last that was a message. last: the last record.
        self.state: Json = state.setdefault("tree", {"points": {}, "tail": "", "said": "", "last": "", "goal": None})

    def follow(self, entry: Json, opens: bool) -> None:
        """Take an entry of the main thread. One that `opens` is a user's message and no tool result."""
        state, parent = self.state, entry["parentUuid"] or ""
        if opens or parent != state["tail"]:
            self._turn_off(digest(entry["uuid"]), parent, opens)
        state["tail"], state["linked"], state["meta"] = entry["uuid"], bool(parent), bool(entry.get("isMeta"))
        if "message" in entry:
            state["said"] = entry["uuid"]
        if entry.get("subtype") == "compact_boundary" or entry.get("isCompactSummary"):
            state["goal"] = None
            state["points"].pop(digest(""), None)

    def _turn_off(self, uuid: str, parent: str, opens: bool) -> None:
        state, points = self.state, self.state["points"]
        point = points.get(digest(parent))
        if parent != state["tail"]:
            # A file without links is no row of rewinds to its start, and a client can write old entries again.
            returns = point and point[1] != uuid and (parent or state.get("linked"))
            state["goal"], state["left"] = point[0] if returns else None, [state["tail"], state["said"]]
        if opens and not state.get("meta") and (point or parent or not state["last"]):
            points[digest(parent)] = [
                point[0] if point else state["last"] if state["goal"] is None else state["goal"],
                uuid,
            ]
            while len(points) > MAX_POINTS:
                del points[next(iter(points))]

    def before(self, record: Record, typed: bool) -> list[Record]:
        """Take each record of speech or of a call. Returns the UNDO that has to precede it, if any."""
        state, undos = self.state, []
        goal, state["goal"] = state["goal"], None
        state.setdefault("first", record.id)
        if typed and goal is not None and goal != state["last"]:
            for end in filter(None, state["left"]):
                state["points"].setdefault(digest(end), [state["last"], ""])
            undos = [Record(kinds.UNDO, "", detail=goal) if goal else Record(kinds.UNDO, "", target=state["first"])]
        state["last"] = record.id
        return undos


class Queue:
    """Older clients record a prompt that is absorbed in mid-turn only as an `enqueue` and a later `remove`.

    A cursor holds no text, so a prompt that was queued in an earlier read is looked up in the file again.
    """

    def __init__(self, path: str, state: Json) -> None:
        self.path = path
        self.state: Json = state.setdefault("queue", {"waiting": [], "absorbed": [], "sent": False})
        self.texts: dict[str, str] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self.state["absorbed"] or self.state["sent"])

    def feed(self, entry: Json) -> None:
        state, operation = self.state, entry["operation"]
        waiting, key = state["waiting"], self._learn(entry)
        if operation == "enqueue":
            state["waiting"] = [*waiting[-MAX_QUEUED:], key]
        elif operation == "popAll":  # taken back into the editor
            waiting.clear()
        elif waiting:
            key = waiting.pop(waiting.index(key) if key and key in waiting else 0)
            if operation == "dequeue":
                state["sent"] = True
            elif operation == "remove" and key:
                state["absorbed"] = [*state["absorbed"][-MAX_QUEUED:], [key, entry.get("timestamp")]]

    def note_written(self, text: str, as_prompt: bool) -> None:
        """The client recorded a message itself. A prompt that did not come from the queue shows that it is empty."""
        state, key = self.state, digest(text)
        state["absorbed"] = [each for each in state["absorbed"] if each[0] != key]
        if as_prompt and not state["sent"]:
            state["waiting"] = []
        elif not as_prompt:
            state["waiting"] = ["" if each == key else each for each in state["waiting"]]

    def absorbed(self, wanted: bool) -> list[tuple[str, str, str]]:
        """At a reply: the digest, time and text of each prompt that the model was sent and nothing else records."""
        found, self.state["absorbed"], self.state["sent"] = self.state["absorbed"] if wanted else [], [], False
        if any(key not in self.texts for key, _ in found):
            for entry in jsonl.entries(self.path, holding=b'"enqueue"'):
                self._learn(entry)
        return [(key, stamp, self.texts.setdefault(key, "")) for key, stamp in found]

    def _learn(self, entry: Json) -> str:
        if not (text := text_of(entry.get("content"))):
            return ""
        self.texts[digest(text)] = text
        return digest(text)


def text_of(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or [] if block.get("type") == "text")
