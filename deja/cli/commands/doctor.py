from __future__ import annotations

from dataclasses import asdict

import click

from deja import __version__
from deja.archive.repair import Repair, repair
from deja.cli.output import counted, echo_json, json_option, styled
from deja.config import default_home
from deja.setup.doctor.checks import examine
from deja.setup.doctor.findings import FAIL, OK, WARN, Finding

_COLOURS = {OK: "green", WARN: "yellow", FAIL: "red"}


@click.command("doctor")
@click.option("--repair", "mend", is_flag=True, help="First rebuild what is damaged. A damaged file is set aside.")
@json_option
def command(mend: bool, as_json: bool) -> None:
    """Check the wiring, the store and each agent's history.

    Each problem comes with its remedy, and any that is marked `fail` makes the exit status 2. Nothing is changed
    without --repair, which rebuilds the store from what is readable, the fullest backup and the remaining transcripts.
    """
    home = default_home()
    repaired = repair(home) if mend else None
    report = examine(home)
    failures = sum(finding.status == FAIL for finding in report.findings)
    if as_json:
        echo_json(
            {
                "ok": not failures,
                "version": __version__,
                "data": home.data,
                "checks": [asdict(finding) for finding in report.findings],
                "agents": [asdict(history) for history in report.agents],
                "repair": repaired and asdict(repaired),
            }
        )
    else:
        if repaired:
            click.echo(styled(_repaired(repaired)) + "\n")
        width = max(len(finding.check) for finding in report.findings)
        click.echo("\n".join(_lines(finding, width) for finding in report.findings))
        click.echo(f"\n{counted(failures, 'problem')} to mend." if failures else "\ndeja is working.")
    if failures:
        raise click.exceptions.Exit(2)


def _lines(finding: Finding, width: int) -> str:
    below = [*finding.items, *filter(None, [finding.remedy])]
    head = f"{styled(f'{finding.status:4}', fg=_COLOURS[finding.status])}  {finding.check:{width}}  "
    return head + f"\n{'':{width + 8}}".join(styled(" ".join(line.split())) for line in [finding.detail, *below])


def _repaired(done: Repair) -> str:
    if not done.damage:
        return "The archive is sound. Rebuilt the search index and read all transcripts again."
    text = f"Rebuilt the store: {counted(done.salvaged, 'record')} from the damaged file, "
    text += f"{done.restored:,} more from {done.backup}" if done.backup else "no backup to add to them"
    text += ", and the rest from the transcripts that remain."
    elsewhere = "that backup or a transcript" if done.backup else "a transcript"
    text += f"\nHistory that was lost or in the damaged part is not in the new store, unless {elsewhere} held it too."
    return text + (f"\nThe damaged file is kept as {done.set_aside}." if done.set_aside else "")
