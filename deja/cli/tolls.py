"""Show what another machine's deletions would take here."""

from __future__ import annotations

from deja.archive.foreign_tombstones import Stake, Toll
from deja.cli.output import counted, styled
from deja.records import kinds
from deja.text.english.periods import date

LISTED = 20  # conversations


def describe(toll: Toll, who: str, limit: int | None = LISTED) -> str:
    stakes = toll.conversations
    records = sum(stake.records for stake in stakes if stake.agent != kinds.NOTES)
    counts = {"record": records, "note": toll.notes, "log line": toll.events}
    total = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    lines = [f"{who} has forgotten what is still here{f' ({total})' * bool(total)}:"]
    lines += map(_line, stakes[:limit])
    return "\n".join(lines + [f"and {len(stakes) - len(stakes[:limit]):,} more"] * (stakes[:limit] != stakes))


def _line(stake: Stake) -> str:
    extent = "all" if stake.whole else counted(stake.records, "record") if stake.records else "its title and branch"
    facts = f"{date(stake.started)}  {stake.project}  {stake.agent}  ({extent})  {' '.join(stake.title.split())}"
    return f"{styled(stake.id, fg='yellow')}  {styled(facts.rstrip())}"
