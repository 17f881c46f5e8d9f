"""What each tool does. Nothing crosses into or out of an isolated project."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from deja import kinds
from deja.digest.subjects import digest_of
from deja.errors import DejaError
from deja.ingest.fresh import fresh_store
from deja.lookup import answers, documents, paging, reading, references
from deja.lookup.paging import Entry
from deja.lookup.search import Query, search
from deja.notes import changes, subjects
from deja.notes.reading import note_entries
from deja.recall.scope import Scope
from deja.store.reader import Store
from deja.text.safe import quoted

Arguments = dict[str, Any]

CONVERSATIONS = 30  # that a recall ranks, over all its pages


@dataclass
class Context:
    store: Store
    scope: Scope
    cwd: str
    remarks: list[str]  # what the reader has to know about any reply

    def reply(self, entries: list[Entry], arguments: Arguments, advice: str = "") -> str:
        if not entries:
            return "; ".join(filter(None, ("nothing found", advice, *self.remarks)))
        return paging.page(entries, _budget(arguments), arguments.get("page", 1), self.remarks).text


def recall(context: Context, arguments: Arguments) -> str:
    store, scope = context.store, context.scope
    projects = list(filter(scope.may_borrow_from, references.searchable_projects(store)))
    narrow = not arguments.get("all") and bool(set(projects).difference(scope.projects))
    results = search(store, Query(arguments["query"], scope.projects if narrow else projects, limit=CONVERSATIONS))
    entries = answers.answer(store, results, scope, _budget(arguments))
    context.remarks += answers.remarks(results) if entries else []
    return context.reply(entries, arguments, "only this project was searched" if narrow else "")


def show(context: Context, arguments: Arguments) -> str:
    store, visible, name = context.store, context.scope.may_borrow_from, arguments["id"]
    section = arguments.get("section", "")
    files = [file for file, project in subjects.find_files(store, context.cwd, name) if visible(project)]
    if files:
        entries = [entry for file in files for entry in note_entries(store, file, section)]
        return context.reply(entries, arguments, "no section has that name" if section else "")
    conversation, turn = references.find_conversation(store, name)
    # Each turn belongs to the project of its own directory.
    turns = {
        number: shown
        for number, records in reading.turns(store, conversation, turn).items()
        if (shown := [record for record in records if visible(record.project)])
    }
    if not visible(conversation.project):
        if not turns:
            raise DejaError(f"{name} is out of reach: isolated projects never cross")
        conversation.title = ""
    if conversation.agent == kinds.NOTES:
        note = subjects.find_note(store, name)
        return context.reply(note_entries(store, note.file, only=note.id), arguments)
    return context.reply(documents.conversation_entries(conversation, turns, steps=turn is not None), arguments)


def digest(context: Context, arguments: Arguments) -> str:
    lines = digest_of(context.store, context.scope, arguments.get("subject", ""), by_hand=False).lines()
    return context.reply([lines] if lines else [], {})


def remember(context: Context, arguments: Arguments) -> str:
    store, scope = context.store, context.scope
    subject, section = arguments.get("subject", ""), arguments.get("section", "")
    old = subjects.find_note(store, arguments["replaces"]) if "replaces" in arguments else None
    if old and not (old.project == scope.project if scope.isolated else scope.may_borrow_from(old.project)):
        raise DejaError(f"{old.id} is out of reach: isolated projects never cross")
    target = subjects.target(store, context.cwd, subject)
    if target.file != subjects.target(store, context.cwd).file:
        if scope.isolated:  # under a subject of its own, the note would reach other projects
            subject, section = "", " > ".join(filter(None, (subject, section)))
        elif target.owner and Scope(store, target.owner.path).isolated:
            raise DejaError(f"{subject} is out of reach: isolated projects never cross")
    saved = changes.remember(store, context.cwd, arguments["text"], "mcp", subject, section, old)
    with fresh_store(store.home)[0] as indexed:
        receipt = saved.receipt(subjects.id_of(indexed, saved.file, saved.note))
    return quoted(" ".join([receipt, *(f"Note: {warning}." for warning in saved.warnings())]))


def fix(context: Context, arguments: Arguments) -> str:
    from deja.work.fix import fix_entries

    return context.reply(fix_entries(context.store, context.scope, arguments["error"], context.cwd), arguments)


def how(context: Context, arguments: Arguments) -> str:
    from deja.work.how import how_entries

    return context.reply(how_entries(context.store, context.scope, arguments["what"]), arguments)


def blame(context: Context, arguments: Arguments) -> str:
    from deja.work.blame import blame_entries

    path = os.path.abspath(os.path.expanduser(arguments["path"]))
    return context.reply(blame_entries(context.store, context.scope, path), arguments)


def _budget(arguments: Arguments) -> int:
    return paging.DEPTHS[arguments.get("depth", "fact")]


HANDLERS: dict[str, Callable[[Context, Arguments], str]] = {
    handler.__name__: handler for handler in (recall, show, digest, remember, fix, how, blame)
}
