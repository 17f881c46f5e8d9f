"""What each tool does. Nothing crosses into or out of an isolated project."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deja.errors import DejaError, NotFoundError
from deja.evidence import documents, paging, transcript
from deja.evidence.paging import Item
from deja.ingest.fresh import fresh_store
from deja.mcp import reach
from deja.notes import changes, subjects
from deja.notes.entries import note_entries
from deja.recall.browse import listing
from deja.recall.digest.subjects import digest_of
from deja.recall.search import answers
from deja.recall.search.find import search
from deja.records import kinds
from deja.sources import check_agent
from deja.store import references
from deja.store.events import NOTHING_FOUND
from deja.store.scope import Scope
from deja.text.moments import parse_moment
from deja.text.safe import quoted

Arguments = dict[str, Any]

CONVERSATIONS = 30  # that a recall ranks, over all its pages


@dataclass
class Context:
    scope: Scope
    cwd: str
    session: str  # the caller's, if that is known
    remarks: list[str]  # what the reader has to know about any reply
    has_foreign: bool  # the scope leaves out projects for their owner's sake

    def reply(self, items: Sequence[Item], arguments: Arguments, advice: str = "") -> str:
        if not items:
            return "; ".join(filter(None, (NOTHING_FOUND, advice, *self.remarks)))
        return paging.page(items, _budget(arguments), arguments.get("page", 1), self.remarks).text


def recall(context: Context, arguments: Arguments) -> str:
    whole, query, file = context.scope, arguments.get("query", "").strip(), arguments.get("file", "")
    whole.agent = check_agent(arguments["agent"]) if "agent" in arguments else ""
    whole.since = parse_moment(arguments["since"]) if "since" in arguments else 0
    scope = whole if arguments.get("all") else whole.own()
    is_narrow = scope.allowed() != whole.allowed()
    advice = "only this project was searched" if is_narrow else reach.ADVICE * context.has_foreign
    if not query:
        if file:
            raise DejaError("`file` narrows a search, so it needs a `query`; blame lists who changed a file")
        others = [each for each in listing.recent(scope, CONVERSATIONS) if each.conversation.session != context.session]
        return context.reply([[each.entry()] for each in others], arguments, advice)
    results = search(scope, query, CONVERSATIONS, file=file, meaning=True)
    entries = answers.answer(scope, results, _budget(arguments))
    context.remarks += results.remarks() if entries else []
    return context.reply(entries, arguments, advice)


def show(context: Context, arguments: Arguments) -> str:
    scope, name, section = context.scope, arguments["id"], arguments.get("section", "")
    files = [file for file, _ in subjects.find_files(scope, context.cwd, name)]
    if files:
        entries = [entry for file in files for entry in note_entries(scope, file, section)]
        return context.reply(entries, arguments, "no section has that name" if section else "")
    try:
        conversation, wanted = references.find_turns(scope, name)
    except NotFoundError as error:
        raise NotFoundError("; ".join([str(error), *[reach.ADVICE] * context.has_foreign])) from None
    if section:
        raise DejaError("`section` is for a subject of notes; give ID:TURN for a part of a conversation")
    if conversation.agent == kinds.NOTES:
        note = subjects.find_note(scope, name)
        return context.reply(note_entries(scope, note.file, only=note.id), arguments)
    parts = documents.conversation_entries(conversation, transcript.turns(scope, conversation, wanted), bool(wanted))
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


def reject(context: Context, arguments: Arguments) -> str:
    from deja.archive import rejection

    scope, undo = context.scope, arguments.get("undo", False)
    if undo and "correction" in arguments:
        raise DejaError("`undo` takes no `correction`")
    if "id" in arguments:
        turns = rejection.named(scope, *references.find_turns(scope, arguments["id"]))
    elif context.session or scope.project:
        turns = rejection.of_last_block(scope, context.session)
    else:
        raise DejaError("deja has recalled nothing here; give `id`")
    if any(rejection.is_pinned(scope, turn) for turn in turns):
        raise DejaError("the user pinned that note, so only they can reject it or take that back")
    if scope.isolated and any(turn.opening.project != scope.project for turn in turns):
        raise DejaError("that note is out of reach: isolated projects never cross")
    saved = [remember(context, {"text": arguments["correction"]})] if "correction" in arguments else []
    return " ".join([rejection.mark(scope, turns, on=not undo), *saved])


def fix(context: Context, arguments: Arguments) -> str:
    from deja.recall.fix.find import fixes

    return context.reply(
        [[found.entry()] for found in fixes(context.scope, arguments["error"], context.cwd)], arguments
    )


def how(context: Context, arguments: Arguments) -> str:
    from deja.recall.how.find import find_ways

    return context.reply([[entry] for entry in find_ways(context.scope, arguments["what"]).entries()], arguments)


def blame(context: Context, arguments: Arguments) -> str:
    from deja.recall.blame import place, revisions, trace

    path, line = place(arguments["path"])
    if line is None:
        return context.reply([[revision.entry()] for revision in revisions(context.scope, path, 50)], arguments)
    traced = trace(context.scope, path, line)
    if traced and traced.revision and traced.judged_by != line:
        context.remarks.append(f"Line {line} is too short to trace, so this is about line {traced.judged_by}.")
    found = [[traced.revision.entry()]] if traced and traced.revision else []
    return context.reply(found, arguments, "no edit in the history wrote that line")


def _budget(arguments: Arguments) -> int:
    return paging.DEPTHS[arguments.get("depth", "fact")]


HANDLERS: dict[str, Callable[[Context, Arguments], str]] = {
    handler.__name__: handler for handler in (recall, show, digest, remember, reject, fix, how, blame)
}
