from __future__ import annotations

import os
import shlex
import sys
from dataclasses import asdict

import click

from deja.archive import intake
from deja.archive.arrival import Imported
from deja.archive.foreign_tombstones import Toll
from deja.cli import tolls
from deja.cli.consent import agreed
from deja.cli.output import counted, echo_json, json_option, styled, warn
from deja.cli.progress import Bars
from deja.config import default_home
from deja.errors import DejaError
from deja.store import syncing
from deja.store.home import Home
from deja.sync import joining, keys, peers, run
from deja.sync.keys import Key
from deja.sync.outcome import Outcome
from deja.sync.peers import FOLDER, SSH, VISITOR, Peer

_NEXT = """The files are encrypted. This takes the key to the next machine:

  deja sync --show-key | ssh HOST .local/bin/deja sync {} --key -

Without ssh, run `deja sync FOLDER` there and paste it. Keep a copy: nothing else opens the folder."""
_WAITS = "Nothing of that was deleted. `deja sync --yes` deletes it here too, and `deja sync --keep` keeps it."


@click.command("sync")
@click.argument("target", metavar="[HOST|FOLDER]", required=False)
@click.option("--status", is_flag=True, help="Show each peer, when it last synced, and any error.")
@click.option("--remove", is_flag=True, help="Stop syncing with it, or with all. No history is deleted.")
@click.option("--yes", "-y", is_flag=True, help="Delete what other machines have forgotten, however much it is.")
@click.option("--keep", is_flag=True, help="Keep what waits to be deleted, on this machine alone.")
@click.option("--key", metavar="FILE", help="The folder's key, from a file or with - from standard input.")
@click.option("--show-key", is_flag=True, help="Print the folder's key, for the next machine.")
@click.option("--no-encrypt", is_flag=True, help="Begin or join a folder whose files are not encrypted.")
@click.option("--ssh", metavar="COMMAND", help="What reaches the host, such as 'ssh -p 2222'.")
@click.option("--deja", "program", metavar="PATH", help="deja on the host, if it is not found.")
@click.option("--serve", is_flag=True, hidden=True, help="Answer another machine's sync on standard input.")
@json_option
def command(
    target: str | None,
    status: bool,
    remove: bool,
    yes: bool,
    keep: bool,
    key: str | None,
    show_key: bool,
    no_encrypt: bool,
    ssh: str | None,
    program: str | None,
    serve: bool,
    as_json: bool,
) -> None:
    """Exchange history and notes with another machine, and go on doing so in the background.

    HOST is anything that ssh takes. FOLDER is one that Syncthing, Dropbox, iCloud or a network share carries; its
    files are encrypted. With neither, it syncs with all that are set up. Excluded projects never leave.

    \b
      deja sync desktop
      deja sync ~/Sync/deja
      deja sync --show-key | ssh laptop .local/bin/deja sync '~/Sync/deja' --key -
    """
    home = default_home()
    if serve:
        raise click.exceptions.Exit(0 if run.serve(home, sys.stdin.buffer, sys.stdout.buffer) else 2)
    if status + remove + show_key + yes + keep > 1:
        raise click.UsageError("give only one of --status, --remove, --show-key, --yes and --keep")
    if status:
        return _status(home, _chosen(home, target), as_json)
    if remove:
        return _remove(home, _chosen(home, target))
    if show_key:
        return _show_key(home, _chosen(home, target))
    with run.alone(home):
        peer = None if target is None else run.find(home, target)
        for_folder, for_host = key is not None or no_encrypt, ssh is not None or program is not None
        if (for_folder and not (peer and peer.kind == FOLDER)) or (for_host and not (peer and peer.kind == SSH)):
            raise click.UsageError("--key and --no-encrypt go with a FOLDER, and --ssh and --deja with a HOST")
        if peer:
            peer.ssh, peer.program = peer.ssh if ssh is None else ssh, peer.program if program is None else program
        made = bool(peer and peer.kind == FOLDER and joining.join(home, peer, _given(key), not no_encrypt, _asked))
        if not (peer or peers.load(home) or intake.held_toll(home)):
            raise DejaError("nothing is set up; give a host or a folder, as in `deja sync desktop`")
        reports = [_sync(home, each, as_json) for each in ([peer] if peer else _callable(home))]
    if made and peer and not as_json:
        click.echo(styled(_NEXT.format(shlex.quote(peer.shown))))
    deleted = _settle(home, True if yes else False if keep else None, as_json)
    if as_json:
        echo_json({"peers": reports, "forgotten_there": asdict(deleted.toll) | {"deleted": deleted.agreed}})
    elif not (reports or deleted.toll):
        click.echo("Nothing to do here: the machines that sync with this one begin each sync.")
    if any(report["error"] for report in reports):
        raise click.exceptions.Exit(2)
    return None


def _callable(home: Home) -> list[Peer]:
    return [peer for peer in peers.load(home) if peer.kind != VISITOR]


def _chosen(home: Home, target: str | None) -> list[Peer]:
    known = peers.load(home)
    if target is None:
        return known
    if named := [peer for peer in known if peer.target == target]:
        return named
    if (peer := run.find(home, target)) not in known:
        raise DejaError(f"{target} is not among the peers; `deja sync --status` lists them")
    return [peer]


def _sync(home: Home, peer: Peer, as_json: bool) -> dict[str, object]:
    is_new = not peer.synced
    try:
        with Bars() as bars:
            outcome = run.sync(home, peer, os.isatty(2), bars)
    except DejaError as error:
        warn(str(error) if peer.shown in str(error) else f"{peer.shown}: {error}")
        return {"peer": peer.target, "error": str(error)}
    peers.put(home, peer)
    if not as_json:
        click.echo(styled(_report(peer, outcome)))
        if is_new:
            click.echo("From now on it syncs by itself, until `deja sync --remove`.")
    if outcome.trouble:
        warn(outcome.trouble)
    if outcome.received.no_backup:
        warn(f"no backup could be taken yet: {outcome.received.no_backup}")
    if outcome.waits_there:
        warn(f"deletions wait for a yes on {peer.shown}; run `deja sync` there")
    received = {name: value for name, value in vars(outcome.received).items() if type(value) is int}
    sent = {"conversations": outcome.sent, "note_files": outcome.sent_notes, "others": outcome.sent_others}
    facts = {"received": received, "sent": sent, "bytes": outcome.moved, "warning": outcome.trouble or None}
    return {"peer": peer.target, "error": None, **facts, "waits_there": outcome.waits_there}


def _report(peer: Peer, outcome: Outcome) -> str:
    got = outcome.received
    parts = {
        "received": _listed(conversation=got.conversations, note=got.notes, other_change=got.others),
        "sent": _listed(conversation=outcome.sent, note_file=outcome.sent_notes, other_change=outcome.sent_others),
        "deleted": _listed(record=got.removed, note=got.notes_removed),
        "left out": _listed(excluded_record=got.excluded),
        "cleared what was forgotten from": _listed(file=outcome.removed_files),
    }
    return f"{peer.shown}: {'; '.join(f'{verb} {what}' for verb, what in parts.items() if what) or 'up to date'}."


def _listed(**counts: int) -> str:
    return ", ".join(counted(count, noun.replace("_", " ")) for noun, count in counts.items() if count)


def _settle(home: Home, answer: bool | None, as_json: bool) -> Imported:
    def agree(toll: Toll) -> bool | None:
        click.echo(tolls.describe(toll, "Another machine"), err=True)
        return answer if answer is not None else agreed("Delete that here too? It cannot be undone.") or None

    intake.settle(home, agree, done := Imported())
    if done.toll:
        deleted = f"Deleted {_listed(record=done.removed, note=done.notes_removed) or 'it'}."
        kept = "Kept here, and sent to no other machine." if answer is False else _WAITS
        click.echo(deleted if done.agreed else kept, err=as_json)
    if done.toll:  # it has just been shown
        peers.take_back(home, run.DELETIONS_WAIT)
    if done.agreed:
        syncing.hurry(home)
        syncing.request(home)
    return done


def _status(home: Home, chosen: list[Peer], as_json: bool) -> None:
    toll = intake.held_toll(home)
    if as_json:
        names = ("kind", "target", "synced", "error", "failing_since", "machines")
        listed = [{name: getattr(peer, name) or None for name in names} for peer in chosen]
        echo_json({"peers": listed, "forgotten_there": asdict(toll)})
        return
    for peer in chosen:
        way = {SSH: "ssh", VISITOR: "calls this machine", FOLDER: "folder, " + "not " * (not peer.key) + "encrypted"}
        click.echo(styled(f"{peer.shown} ({way[peer.kind]}): {peer.last_synced()}"))
        for machine, moment in sorted(peer.machines.items()):
            click.echo(styled(f"  {machine} last wrote {peers.moment(moment)}"))
        if peer.error:
            click.echo(styled(f"  since {peers.moment(peer.failing_since)}: {peer.error}", fg="red"))
    if not chosen:
        click.echo("Nothing is set up; `deja sync HOST` or `deja sync FOLDER` begins.")
    if toll:
        click.echo(f"{tolls.describe(toll, 'Another machine')}\n{_WAITS}")


def _remove(home: Home, chosen: list[Peer]) -> None:
    peers.drop(home, chosen)
    for peer in chosen:
        remains = {
            FOLDER: "Its files stay, and the key is kept.",
            SSH: "All history stays, on both machines.",
            VISITOR: "It can call again until you run `deja sync --remove` there.",
        }
        click.echo(styled(f"No longer syncing with {peer.shown}. {remains[peer.kind]}"))
    if not chosen:
        click.echo("Nothing is set up.")


def _show_key(home: Home, chosen: list[Peer]) -> None:
    known = keys.known(home)
    if len(found := {peer.key for peer in chosen if peer.key in known}) != 1:
        raise DejaError("give the folder whose key you want" if found else "no encrypted folder is set up here")
    click.echo(known[found.pop()].secret)


def _given(source: str | None) -> Key | None:
    if source is None:
        return None
    if source.strip().upper().startswith("AGE-SECRET-KEY-"):
        return Key(source)
    if source == "-" and os.isatty(0):
        return _asked()
    with click.open_file(source, "rb") as file:
        data = file.read(1 << 16)
    return Key(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace") or "none")


def _asked() -> Key | None:
    if not os.isatty(0):
        return None
    return Key(click.prompt("The key, from `deja sync --show-key` on the other machine", hide_input=True, err=True))
