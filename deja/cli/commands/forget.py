from __future__ import annotations

import sys

import click

from deja.archive.forget import Loss, Plan, Selection, forget, preview
from deja.cli.output import counted, echo_json, json_option, nothing_found, styled, warn
from deja.cli.progress import Bars
from deja.config import default_home
from deja.errors import DejaError
from deja.records import kinds
from deja.store.folders import is_absolute
from deja.sync import peers
from deja.text.english.periods import date
from deja.text.moments import parse_moment

LISTED = 20  # conversations; --dry-run lists all


@click.command("forget")
@click.argument("references", metavar="[ID[:TURN]]...", nargs=-1)
@click.option(
    "--project", metavar="NAME|PATH", help="A project's history and notes, or only the work under a folder in it."
)
@click.option("--before", metavar="WHEN", help="History older than a date (2026-03-04) or an age (90d, 1y).")
@click.option("--matching", metavar="TEXT", help="Each message, command, edit, title and note that holds this text.")
@click.option("--here", is_flag=True, help="On this machine only: those that it syncs with keep it.")
@click.option("--dry-run", is_flag=True, help="List what would go, and delete nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def command(
    references: tuple[str, ...],
    project: str | None,
    before: str | None,
    matching: str | None,
    here: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Delete history from all of deja's files, for good.

    It does not come back by indexing, repair or import. A conversation takes its subagents with it, and the turns
    that it shares with a fork. Conditions given together narrow each other. The agents' own transcripts are left
    as they are. It reaches the machines that this one syncs with, unless --here is given. Exits 1 when
    nothing matches.

    \b
      deja forget a41f09c2
      deja forget --project . --before 2026-01-01 --dry-run
      deja forget --matching 'correct horse' --yes
    """
    home = default_home()
    selection = Selection(references, project, None if before is None else parse_moment(before), matching)
    others = [peer.shown for peer in peers.load(home)]
    reach = _reach(others, here, selection)
    plan = preview(home, selection) if dry_run or not yes else None
    if plan and not dry_run:
        _confirm(plan, reach)
    if plan is None or (plan and not dry_run):
        with Bars() as bars:
            plan = forget(home, selection, here, bars("Forgetting"))
    if as_json:
        echo_json(_as_json(plan, dry_run) | {"here": here, "reaches": [] if here else others})
    elif plan:
        click.echo(_report(plan, "Would forget", None) if dry_run else _report(plan, "Forgot", LISTED * yes))
        click.echo("\n".join([reach] * (dry_run or yes) + _afterword(plan, selection)))
    for name in plan.names:
        warn(f"the text is also in the name or path of the project {name}; only --project removes that")
    if plan.branches:
        some = " ".join(plan.branches[:LISTED])
        warn(f"the text is also in the branch of {counted(len(plan.branches), 'conversation')}; forget by id: {some}")
    for other in plan.extent.others if plan.extent else ():
        warn(f"the project {other.name} has work under that path too, which stays; its id is {other.uid}")
    for path in plan.mentions.files:
        warn(f"the text is also in {path}, in its name or outside any note; edit that file")
    for path in plan.damaged:
        warn(f"the damaged store {path} was set aside and may hold this too; delete it if you no longer need it")
    if not plan:
        raise nothing_found("nothing matches, so nothing was forgotten")


def _reach(others: list[str], here: bool, selection: Selection) -> str:
    if here:
        return "This is for this machine only: any other keeps it, and no sync brings it back."
    if not others:
        return "No other machine syncs with this one. Any that does later forgets this too; --here prevents that."
    lines = [f"This reaches the other machines ({', '.join(others)}) when they next sync; --here prevents that."]
    if selection.matching or selection.project or selection.before:
        lines.append("It takes what this machine has. For work that has not come here, forget it there too.")
    return styled("\n".join(lines))


def _confirm(plan: Plan, reach: str) -> None:
    click.echo(f"{_report(plan, 'This forgets', LISTED)}\n{reach}", err=True)
    try:
        agreed = click.confirm("It cannot be undone. Go on?", err=True)
    except click.Abort:
        agreed = False
        click.echo(err=True)
    if not agreed:
        raise DejaError("nothing was forgotten" + ("" if sys.stdin.isatty() else "; pass --yes to go on unasked"))


def _report(plan: Plan, verb: str, limit: int | None) -> str:
    lines = [_line(loss) for loss in plan.losses[:limit]]
    if lines and len(lines) < len(plan.losses):
        lines.append(f"and {len(plan.losses) - len(lines):,} more")
    records, conversations = sum(loss.records for loss in plan.losses), len(plan.losses)
    parts = [f"{counted(records, 'record')} in {counted(conversations, 'conversation')}"] if plan.losses else []
    others = {"note": len(plan.mentions.keys), "log line": plan.events + len(plan.mentions.log_entries)}
    parts += [counted(count, noun) for noun, count in others.items() if count]
    return "\n".join([*lines, f"{verb} {', '.join(parts)}."])


def _line(loss: Loss) -> str:
    conversation = loss.conversation
    extent = "all" if loss.whole else counted(loss.records, "record") if loss.records else "its title"
    extent += "" if loss.selected else ", shared through a fork"
    agent = f"{conversation.agent} subagent" if conversation.parent else conversation.agent
    facts = f"{date(conversation.started)}  {loss.project}  {agent}  ({extent})  {' '.join(loss.title.split())}"
    return f"{styled(conversation.short, fg='yellow')}  {styled(facts.rstrip())}"


def _afterword(plan: Plan, selection: Selection) -> list[str]:
    lines = ["The original transcripts remain with the agents that wrote them; deja never changes those."]
    if plan.extent and plan.extent.folder:
        lines.append(
            styled(f"Only work under {plan.extent.folder} is taken; the whole project is {plan.extent.project.uid}.")
        )
    if selection.project:
        lines.append(
            "New work in the project will be indexed again, unless you add it to projects.exclude in the config."
        )
    elif selection.matching:
        lines.append("If the text comes up in new work, that will be indexed.")
    sources = [loss.conversation for loss in plan.losses]
    if any(source.agent == kinds.NOTES and is_absolute(source.session) for source in sources):
        lines.append("Files in notes.folders are not changed either.")
    return lines


def _as_json(plan: Plan, dry_run: bool) -> dict[str, object]:
    conversations = [
        {
            "id": loss.conversation.short,
            "agent": loss.conversation.agent,
            "session": loss.conversation.session,
            "project": loss.project,
            "records": loss.records,
            "whole": loss.whole,
            "transcript": loss.conversation.file or None,
        }
        for loss in plan.losses
    ]
    return {"dry_run": dry_run, "conversations": conversations, "events": plan.events, "damaged_stores": plan.damaged}
