"""Apply this release's rules to what is stored, as far as the records themselves tell. The transcripts may be gone."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator

from deja.index.soundness import index_is_whole
from deja.ingest import answers, regroup
from deja.ingest.distil import file_path
from deja.ingest.writer import Writer
from deja.records import kinds
from deja.redact import redact
from deja.redact.scan import MASK
from deja.store import meta, versions
from deja.store.sql import Db
from deja.store.write import corrections, files, records
from deja.text.harness import typed_text


def upgrade(writer: Writer, rebuild: bool) -> None:
    """Rerun redaction and derivation on the archive if their rules have changed, in one transaction."""
    db = writer.db
    redaction = meta.get(db, "redaction")
    stale_redaction = (redaction or 0) < versions.REDACTION
    if not (rebuild or stale_redaction or not meta.get(db, meta.REPAIRED) or index_is_unfit(db)):
        return
    with writer.transaction():
        if not meta.get(db, "created"):
            meta.put(db, "created", int(time.time()))
        if stale_redaction:
            before = db.total_changes
            corrections.rewrite_texts(db, redact)
            _mask_answers(db)
            if redaction is not None or db.total_changes > before:  # backups may hold more than the store does
                meta.put(db, meta.SCRUB, 1)
            meta.put(db, "redaction", versions.REDACTION)
        writer.index.clear()
        if not meta.get(db, meta.REPAIRED):
            _correct_records(db)
            regroup.repair(writer.placer)
            meta.put(db, meta.REPAIRED, 1)
        writer.index.touch_all()
        writer.flush()
        writer.index.optimise()
        meta.put(db, "derivation", versions.DERIVATION)
        if rebuild:
            files.rewind(db)


def correct_arrivals(writer: Writer) -> None:
    """The same for records that have just come from an export of the first release."""
    before = writer.db.total_changes
    _mask_answers(writer.db)
    _correct_records(writer.db)
    if writer.db.total_changes > before:
        meta.put(writer.db, meta.SCRUB, 1)
        writer.index.touch_all()


def index_is_unfit(db: Db) -> bool:
    """Whether the search tables were derived by other rules, or are broken."""
    if meta.get(db, "derivation") != versions.DERIVATION:
        return True
    try:
        return not index_is_whole(db)
    except sqlite3.DatabaseError:  # if the archive is damaged too, the rebuild says so
        return True


def _correct_records(db: Db) -> None:
    """Idempotent."""
    corrections.demote_untyped(db, typed_text)
    corrections.mark_refusals(db)
    corrections.respell_files(db, file_path)


def _mask_answers(db: Db) -> None:
    """Mask each reply to a request for a secret, and that secret wherever it was quoted without the request."""
    question, last, masked = "", 0, []
    for row in records.of_kinds(db, kinds.AGENT, kinds.TOOL, kinds.USER):
        question, last = answers.asked(row) or (question if row.conversation == last else ""), row.conversation
        if (
            row.kind == kinds.USER
            and (safe := answers.mask(question, answers.mask_inline(row.text, row.tool))) != row.text
        ):
            masked.append((row, safe))
    for row, safe in masked:
        for secret in _masked_parts(row.text, safe):
            corrections.replace_in_quotes(db, row.conversation, secret, MASK)
        row.text = safe
        records.save(db, row)


def _masked_parts(text: str, safe: str) -> Iterator[str]:
    head, *pieces = safe.split(MASK)
    position = len(head)
    for n, piece in enumerate(pieces, 1):
        end = len(text) - len(piece) if n == len(pieces) else text.find(piece, position + 1)
        if end > position and text[position:end] != MASK:
            yield text[position:end]
        position = end + len(piece)
