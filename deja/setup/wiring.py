"""Bring one agent's files to the wanted state, each file wholly or not at all."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from deja.errors import DejaError
from deja.setup import files
from deja.setup.files import BOM, Change
from deja.setup.profiles import Profile
from deja.setup.receipt import Receipt, backup_of
from deja.setup.registrations import HOOKS, Part, TakenError
from deja.store.home import Home

ATTEMPTS = 3  # a running agent writes to its own files


@dataclass
class Outcome:
    profile: Profile
    changes: list[Change] = field(default_factory=list)
    present: list[str] = field(default_factory=list)  # the roles that are now in place
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass
class Summary:
    """What an install or an uninstall did, or would do."""

    outcomes: list[Outcome] = field(default_factory=list)
    own_files: list[Path] = field(default_factory=list)  # deja's own, written or removed
    notes: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[str]:
        return [error for outcome in self.outcomes for error in outcome.errors]


def wire(profile: Profile, home: Home, roles: Collection[str], receipt: Receipt, *, dry_run: bool) -> Outcome:
    """Add the parts that have one of these roles, and remove the others."""
    by_file: dict[Path, list[Part]] = {}
    for part in profile.parts(home):
        by_file.setdefault(part.path, []).append(part)
    outcome = Outcome(profile)
    for path, parts in by_file.items():
        try:
            for _ in range(ATTEMPTS):
                change, present, notes = _plan(path, parts, roles)
                if dry_run or change.before == change.after or _apply(change, parts, receipt, emptied=not present):
                    break
            else:
                raise DejaError("another program keeps changing it")
        except (DejaError, OSError) as error:
            outcome.errors.append(f"{files.short(path)} was left alone: {reason(error)}")
            if HOOKS in roles and parts[0].role == HOOKS:
                break  # an agent without its hooks gets nothing else
        else:
            outcome.changes += [change] if change.before != change.after else []
            outcome.present = list(dict.fromkeys(outcome.present + present))
            outcome.notes += notes
    return outcome


def reason(error: Exception) -> str:
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


def body(text: str | None) -> str:
    """A file's text as a part takes it."""
    return (text or "").removeprefix(BOM)


def _plan(path: Path, parts: list[Part], roles: Collection[str]) -> tuple[Change, list[str], list[str]]:
    before, original = files.read(path), files.read(backup_of(path))
    text, present, notes = body(before), [], []
    for part in parts:
        if part.role not in roles:
            text = part.remove(text, body(original))
            continue
        try:
            text = part.add(text)
            present.append(part.role)
        except TakenError as error:
            if part.role == HOOKS:
                raise
            notes.append(f"no {part.role} was added to {files.short(path)}: {error}")
    if text == body(before):
        after = before
    elif not text and original is None:
        after = None
    else:
        after = BOM + text if before and before.startswith(BOM) else text
    if after != before and before is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise DejaError("the file is read-only")
    return Change(path, before, after), present, notes


def _apply(change: Change, parts: list[Part], receipt: Receipt, *, emptied: bool) -> bool:
    backup, text = backup_of(change.path), body(change.before)
    if all(part.remove(text, "") == text for part in parts):  # nothing in it is deja's yet
        backup.unlink(missing_ok=True)
        if change.before is not None:
            backup.parent.mkdir(0o700, parents=True, exist_ok=True)
            files.write(backup, change.before)
    if change.after is not None:
        receipt.make_parents(change.path)
    applied = change.apply()
    if applied and emptied:
        backup.unlink(missing_ok=True)
    return applied
