"""What agents' edits took out of a file: from the archive or, for those that are too old for it, their transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from deja.errors import DejaError
from deja.index.edits import key_of
from deja.recall.blame import changes_by_turn
from deja.recall.steps.files import Change
from deja.records import edits, kinds
from deja.records.record import Json
from deja.sources import all_sources
from deja.store.keys import record_key
from deja.store.reader import Conversation
from deja.store.scope import Scope
from deja.system.host import open_private

Sides = dict[int, tuple[str, str]]  # by its key, an edit's old and new text


@dataclass
class Replaced:
    change: Change
    conversation: Conversation
    text: str
    whole: bool  # or else it is only the start

    def caveats(self) -> list[str]:
        """How it differs from what was in the file."""
        from deja.redact.scan import MASK

        found = [f"secrets in it stand as {MASK}"] * (MASK in self.text)
        if not self.whole and len(self.text) > edits.SPAN:
            found.append(f"only its first {edits.MAX_TEXT:,} characters were kept")
        elif not self.whole:
            found.append(f"its transcript is gone, and at most {edits.SPAN} characters were kept, without indentation")
        return found

    def save(self, path: str) -> None:
        try:
            with open(open_private(path, os.O_EXCL), "wb") as file:
                file.write(self.text.encode())
        except FileExistsError:
            raise DejaError(f"{path} exists, and deja never writes over a file; name a new one") from None
        except OSError as error:
            raise DejaError(f"cannot write {path}: {error.strerror}") from None


def replacements(scope: Scope, absolute_path: str) -> Iterator[Replaced]:
    """One for each edit that took anything away, the newest first."""
    read = cache(_sides)
    for changes in changes_by_turn(scope, absolute_path):
        conversation = scope.conversation(changes[0].record.conversation)
        for change in reversed(changes):
            text = edits.replaced(change.record.data)
            if text is None and (
                sides := read(conversation.agent, conversation.file).get(key_of(scope, change.record))
            ):
                from deja.ingest.edits import replaced_text

                text = replaced_text(*sides)
            if text or (text is None and change.old):
                yield Replaced(
                    change, conversation, text or change.old, bool(text) and len(text or "") < edits.MAX_TEXT
                )


def _sides(agent: str, path: str) -> Sides:
    """The edits in a transcript, as far as it is still there and can be read."""
    found: Sides = {}
    cursor: Json = {}
    with suppress(Exception):  # as when it is indexed, a parser may raise anything
        while True:
            batch = all_sources()[agent].read(path, cursor)
            for record in (record for transcript in batch.transcripts for record in transcript.records):
                if record.kind == kinds.EDIT:
                    found[record_key(agent, record.id)] = record.detail, record.text
                elif record.kind == kinds.RESULT and record.text:
                    found[record_key(agent, record.id)] = record.text, record.detail
            if not batch.more:
                break
            cursor = batch.cursor
    return {key: sides for key, sides in found.items() if all(isinstance(side, str) for side in sides)}
