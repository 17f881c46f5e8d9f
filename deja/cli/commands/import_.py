from __future__ import annotations

import os
from dataclasses import asdict
from typing import BinaryIO

import click

from deja.archive.foreign_tombstones import Stake, Toll
from deja.archive.import_ import Imported, import_from
from deja.cli.consent import agreed
from deja.cli.output import counted, echo_json, json_option, styled, warn
from deja.config import default_home
from deja.records import kinds
from deja.store.home import set_aside
from deja.text.english.periods import date

LISTED = 20  # conversations; --dry-run lists all


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Show what would be added and deleted, and do neither.")
@click.option("--yes", "-y", is_flag=True, help="Delete what the other machine has forgotten, without asking.")
@json_option
def command(file: BinaryIO, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Merge a file from `deja export` into the archive.

    The whole file is checked before anything changes, and importing it twice changes nothing more. Projects are
    matched by their git remote. What was forgotten here stays out. What was forgotten there is listed, and deleted
    here only on a yes. With `-`, it reads standard input.
    """

    def agree(toll: Toll) -> bool:
        click.echo(_toll(toll, LISTED), err=True)
        piped = os.isatty(2) and not os.isatty(0) and os.path.sameopenfile(file.fileno(), 0)
        return yes or agreed("Delete that here too? It cannot be undone.", stdin_is_data=piped)

    home = default_home()
    done = import_from(home, file, "standard input" if file.name == "<stdin>" else file.name, agree, dry_run)
    for path in set_aside(home) if done.removed else ():
        warn(f"the damaged store {path} was set aside and may hold what was forgotten")
    if done.no_backup:
        warn(f"keep the file, since no backup could be taken yet: {done.no_backup}")
    if as_json:
        counts = {name: value for name, value in vars(done).items() if type(value) is int}
        echo_json(counts | {"dry_run": dry_run, "forgotten_there": asdict(done.toll) | {"deleted": done.agreed}})
        return
    if dry_run and done.toll:
        click.echo(_toll(done.toll, None))
    click.echo(_report(done, dry_run))


def _report(done: Imported, dry_run: bool) -> str:
    history = f"{counted(done.records, 'record')} in {counted(done.conversations, 'conversation')}"
    imported, left = ("Would import", "Would leave") if dry_run else ("Imported", "Left")
    lines = [f"{imported} {history} and {counted(done.notes, 'note')}."]
    lines = lines if done.records or done.notes else ["Nothing new to import."]
    for count, remark in (
        (done.forgotten, left + " out {} that had been forgotten here."),
        (done.excluded, left + " out {} of projects that the config excludes."),
        (done.removed, "Deleted {} that the other machine has forgotten."),
    ):
        if count:
            lines.append(remark.format(counted(count, "record")))
    if done.toll and not done.agreed:
        lines.append("Nothing was deleted. To delete what the other machine has forgotten, import with --yes.")
    return "\n".join(lines)


def _toll(toll: Toll, limit: int | None) -> str:
    stakes = toll.conversations
    records = sum(stake.records for stake in stakes if stake.agent != kinds.NOTES)
    counts = {"record": records, "note": toll.notes, "log line": toll.events}
    total = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    lines = [f"The other machine has forgotten what is still here{f' ({total})' * bool(total)}:"]
    lines += map(_line, stakes[:limit])
    return "\n".join(lines + [f"and {len(stakes) - len(stakes[:limit]):,} more"] * (stakes[:limit] != stakes))


def _line(stake: Stake) -> str:
    extent = "all" if stake.whole else counted(stake.records, "record") if stake.records else "its title and branch"
    facts = f"{date(stake.started)}  {stake.project}  {stake.agent}  ({extent})  {' '.join(stake.title.split())}"
    return f"{styled(stake.id, fg='yellow')}  {styled(facts.rstrip())}"
