"""What each tool does. Nothing crosses into or out of an isolated project."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deja.errors import DejaError
from deja.evidence import documents, paging, transcript
from deja.evidence.paging import Item
from deja.ingest.fresh import fresh_store
from deja.notes import changes, subjects
from deja.notes.entries import note_entries
from deja.recall.digest.subjects import digest_of
from deja.recall.search import answers
from deja.recall.search.find import search
from deja.records import kinds
from deja.store import references
from deja.store.scope import Scope
from deja.text.safe import quoted

Arguments = dict[str, Any]

CONVERSATIONS = 30  # that a recall ranks, over all its pages


@dataclass
class Context:
    scope: Scope
    cwd: str
    remarks: list[str]  # what the reader has to know about any reply

    def reply(self, items: Sequence[Item], arguments: Arguments, advice: str = "") -> str:
        if not items:
            return "; ".join(filter(None, ("nothing found", advice, *self.remarks)))
        return paging.page(items, _budget(arguments), arguments.get("page", 1), self.remarks).text


def recall(context: Context, arguments: Arguments) -> str:
    scope = context.scope if arguments.get("all") else context.scope.own()
    narrow = scope.allowed() != context.scope.allowed()
    results = search(scope, arguments["query"], CONVERSATIONS)
    entries = answers.answer(scope, results, _budget(arguments))
    context.remarks += answers.remarks(results) if entries else []
    return context.reply(entries, arguments, "only this project was searched" if narrow else "")


def show(context: Context, arguments: Arguments) -> str:
    scope, name, section = context.scope, arguments["id"], arguments.get("section", "")
    files = [file for file, _ in subjects.find_files(scope, context.cwd, name)]
    if files:
        entries = [entry for file in files for entry in note_entries(scope, file, section)]
        return context.reply(entries, arguments, "no section has that name" if section else "")
    conversation, turn = references.find_conversation(scope, name)
    turns = transcript.turns(scope, conversation, turn)
    if conversation.agent == kinds.NOTES:
        note = subjects.find_note(scope, name)
        return context.reply(note_entries(scope, note.file, only=note.id), arguments)
    parts = documents.conversation_entries(conversation, turns, steps=turn is not None)
    return context.reply([[part] for part in parts], arguments)


def digest(context: Context, arguments: Arguments) -> str:
    entries = digest_of(context.scope, arguments.get("subject", ""), by_hand=False).entries()
    return context.reply([entries] if entries else [], {})


def remember(context: Context, arguments: Arguments) -> str:
    scope = context.scope
    subject, section = arguments.get("subject", ""), arguments.get("section", "")
    old = subjects.find_note(scope, arguments["replaces"]) if "replaces" in arguments else None
    if old and scope.isolated and old.project != scope.project:
        raise DejaError(f"{old.id} is out of reach: isolated projects never cross")
    target = subjects.target(scope, context.cwd, subject)
    if target.file != subjects.target(scope, context.cwd).file:
        if scope.isolated:  # under a subject of its own, the note would reach other projects
            subject, section = "", " > ".join(filter(None, (subject, section)))
        elif target.owner and Scope.by_hand(scope.store, target.owner.path).isolated:
            raise DejaError(f"{subject} is out of reach: isolated projects never cross")
    saved = changes.remember(scope, context.cwd, arguments["text"], "mcp", subject, section, old)
    with fresh_store(scope.store.home)[0] as indexed:
        receipt = saved.receipt(subjects.id_of(Scope.by_hand(indexed), saved.file, saved.note))
    return quoted(" ".join([receipt, *(f"Note: {warning}." for warning in saved.warnings())]))


def fix(context: Context, arguments: Arguments) -> str:
    from deja.recall.fix.find import fixes

    return context.reply(
        [[found.entry()] for found in fixes(context.scope, arguments["error"], context.cwd)], arguments
    )


def how(context: Context, arguments: Arguments) -> str:
    from deja.recall.how.find import entry, ways

    return context.reply([[entry(context.scope, way)] for way in ways(context.scope, arguments["what"])], arguments)


def blame(context: Context, arguments: Arguments) -> str:
    from deja.recall.blame import revisions

    path = os.path.abspath(os.path.expanduser(arguments["path"]))
    return context.reply([[revision.entry()] for revision in revisions(context.scope, path, 50)], arguments)


def _budget(arguments: Arguments) -> int:
    return paging.DEPTHS[arguments.get("depth", "fact")]


HANDLERS: dict[str, Callable[[Context, Arguments], str]] = {
    handler.__name__: handler for handler in (recall, show, digest, remember, fix, how, blame)
}
