"""Uninstall: the agents' entries first, so that none is left pointing at a file that is gone."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from deja.setup import environments, manual, program
from deja.setup.agents import AGENTS
from deja.setup.install import exclusively
from deja.setup.receipt import Receipt
from deja.setup.wiring import Summary, wire
from deja.store.home import Home
from deja.store.lock import locked
from deja.system import host

# With the paths in Home, these patterns name all that deja writes in its data directory.
OTHER_NAMES = r"notes\.log|notes\.lock|view\.html|draft-\w{8}\.md"
COMPANIONS = r"-wal|-shm|-journal|\.new|\.1|\.taken|\.pending|\.held|\.damaged-.+"


def uninstall(home: Home, agents: Sequence[str], *, dry_run: bool) -> Summary:
    """Unwire the named agents. With none named, unwire all and remove deja's own files, unless one of them fails."""
    done = Summary()
    installed = program.folder().is_dir()
    writing = installed and not dry_run
    with exclusively() if writing else nullcontext():
        receipt = Receipt.load()
        for profile in dict.fromkeys([*(agent.profile() for agent in AGENTS.values()), *receipt.profiles()]):
            if not agents or profile.agent.name in agents:
                done.outcomes.append(wire(profile, home, (), receipt, dry_run=dry_run))
                if not done.outcomes[-1].errors:
                    receipt.mark(profile, wired=False)
        receipt.left_out = sorted({*receipt.left_out, *agents})
        if writing:
            receipt.remove_empty_folders()
            receipt.save()
        if not agents and not done.errors:
            done.own_files = environments.links() + manual.installed() + ([program.folder()] if installed else [])
            if not dry_run:
                _delete(done.own_files, passing_over_busy=host.WINDOWS)
                receipt.remove_empty_folders()
    if done.own_files and not dry_run:
        _remove_if_empty(program.folder())  # on Windows the lock was a file in it
        _remove_if_empty(program.folder().parent)
        left = [path for path in done.own_files if os.path.lexists(path)]
        done.own_files = [path for path in done.own_files if path not in left]
        done.notes = [f"{path} is in use. Delete it once deja has stopped." for path in left]
    return done


def own_data(home: Home) -> list[Path]:
    """What in the data directory is deja's. DEJA_DATA_DIR may name a folder that holds other things."""
    data, backups, notes = Path(home.data), Path(home.backups), Path(home.notes)
    names = [Path(path).name for path in vars(home).values() if Path(path).parent == data and path != home.config]
    ours = re.compile(rf"({'|'.join(map(re.escape, names))}|{OTHER_NAMES})({COMPANIONS})*")
    entries = sorted(data.iterdir()) if data.is_dir() else []
    found = [path for path in entries if ours.fullmatch(path.name)]
    if any(path not in found and path != Path(home.config) and path.name != ".DS_Store" for path in entries):
        found = [path for path in found if path != notes]  # in a shared folder, they may have been there first
    copies = sorted(backups.glob("store-*.db*"))
    if backups.is_dir() and (backups.is_symlink() or len(copies) < len(list(backups.iterdir()))):
        found = [path for path in found if path != backups] + copies
    return found


def purge(home: Home) -> None:
    """Delete deja's data, once any worker has finished with it."""
    if os.path.isdir(home.data):
        with locked(home):
            _delete(own_data(home))
        _remove_if_empty(Path(home.data))


def _delete(paths: list[Path], *, passing_over_busy: bool = False) -> None:
    """Windows deletes no program that is running, as deja itself is."""
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=passing_over_busy)
        else:
            with suppress(PermissionError if passing_over_busy else FileNotFoundError):
                path.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
