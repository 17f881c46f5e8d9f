"""Install: deja's own files first, then each agent's, so that no agent is pointed at what is not there."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from deja.errors import DejaError
from deja.setup import build, bytecode, environments, files, location, manual, program
from deja.setup.agents import AGENTS
from deja.setup.doctor.wiring_checks import Check, prove
from deja.setup.permissions import PERMISSION
from deja.setup.profiles import Profile
from deja.setup.receipt import Receipt
from deja.setup.registrations import HOOKS, MCP, SKILL
from deja.setup.wiring import Summary, body, wire
from deja.store import health, lock, outage
from deja.store.home import AWAITED, KNOWN, Home, has_history, program_file
from deja.system import host
from deja.system.files import read, remove, replace


def install(home: Home, agents: Sequence[str], *, mcp: bool | None, dry_run: bool) -> Summary:
    """Wire the named agents, or those detected or wired before. `mcp` and the agents left out are remembered."""
    _require_fts5()
    done = Summary()
    with nullcontext() if dry_run else exclusively():
        receipt = Receipt.load()
        receipt.mcp = receipt.mcp if mcp is None else mcp
        if not dry_run:
            _await_store(home)  # first, or another install finds a launcher whose data directory is missing
        done.own_files = _write_scripts(home, dry_run=dry_run)
        if not dry_run:
            outage.end()
            _redact_spool(home)
            bytecode.compile_package()
            manual.put(receipt)
            if environments.is_private():
                done.notes += environments.link_command()
        roles = {HOOKS, SKILL, MCP, PERMISSION} if receipt.mcp else {HOOKS, SKILL}
        for profile in _choose(agents, receipt, done.notes):
            outcome = wire(profile, home, roles, receipt, dry_run=dry_run)
            done.outcomes.append(outcome)
            if outcome.present:
                receipt.mark(profile, wired=True)
            if not dry_run:
                receipt.save()
        if not dry_run:
            receipt.save()
            build.note(finished=not done.errors)
    return done


def refresh(home: Home) -> Summary:
    """Bring deja's own files and what is wired up to date, and wire nothing else. The caller holds the lock."""
    receipt = Receipt.load()
    done = Summary(own_files=_write_scripts(home, dry_run=False))
    if has_history(home) or not home.had_store():  # a store that is gone has to stay missed
        _await_store(home)
    bytecode.compile_package()
    manual.put(receipt)
    for profile in receipt.profiles():
        if roles := _roles_in_place(profile, home):
            done.outcomes.append(wire(profile, home, roles, receipt, dry_run=False))
    receipt.save()
    build.note(finished=not done.errors)
    return done


def install_for_plugin() -> None:
    """The last step of `install.sh --plugin`. Agents that `deja install` has wired since are kept up to date."""
    try:
        _require_fts5()
        home, notes = location.choose(fresh=False)
        with exclusively():
            notes += refresh(home).errors + environments.link_command()
        lock.request_indexing(home)
    except (DejaError, OSError) as error:
        sys.exit(f"Error: {error}")
    environments.remove_unused()
    print(*notes, "deja is set up.", sep="\n")


def _roles_in_place(profile: Profile, home: Home) -> set[str]:
    """What the user has taken out by hand stays out."""
    roles = set()
    for part in profile.parts(home):
        try:
            text = body(files.read(part.path))
            if part.remove(text, "") != text:
                roles.add(part.role)
        except (DejaError, OSError):  # wiring says what is wrong with the file
            roles.add(part.role)
    return roles


def _require_fts5() -> None:
    if not health.has_fts5():
        raise DejaError(
            f"The SQLite in {sys.executable} lacks FTS5, which deja searches with. Install deja with another "
            "Python: those from Debian, Ubuntu, Fedora, Homebrew and python.org have it."
        )


def finish(home: Home, done: Summary) -> Check | None:
    """Try a hook that was wired, if any was, and delete the environments that this install has replaced."""
    proof = next((prove(home, outcome.profile) for outcome in done.outcomes if HOOKS in outcome.present), None)
    if environments.is_private():
        environments.remove_unused()
    return proof


@contextmanager
def exclusively() -> Iterator[None]:
    """Keep other installs and uninstalls waiting."""
    program.folder().mkdir(0o700, parents=True, exist_ok=True)
    with host.locked(str(program.folder())):
        yield


def _choose(names: Sequence[str], receipt: Receipt, notes: list[str]) -> list[Profile]:
    profiles = {name: agent.profile() for name, agent in AGENTS.items()}
    detected = [name for name, profile in profiles.items() if profile.detected()]
    if "all" in names:
        receipt.left_out, names = [], [*detected, *(name for name in names if name != "all")]
    if names:
        wired = {profile.agent.name for profile in receipt.profiles()}
        receipt.left_out = sorted({*receipt.left_out, *detected} - wired - set(names))
        return [profile for name, profile in profiles.items() if name in names]
    for name in detected:
        if name in receipt.left_out:
            notes.append(f"{AGENTS[name].title} stays left out. To wire it: deja install --agent {name}")
    found = [profiles[name] for name in detected] + [known for known in receipt.profiles() if known.folder.is_dir()]
    return [each for each in dict.fromkeys(found or [profiles["claude"]]) if each.agent.name not in receipt.left_out]


def _write_scripts(home: Home, *, dry_run: bool) -> list[Path]:
    written = []
    for path, text in program.scripts(home).items():
        if files.read(path) != text:
            written.append(path)
            if not dry_run:
                files.write(path, text)
        if not dry_run:
            path.chmod(0o700 if path == program.executable() else 0o600)
    return written


def _await_store(home: Home) -> None:
    name, other = (KNOWN, AWAITED) if has_history(home) else (AWAITED, KNOWN)
    if read(program_file(name)) != os.fsencode(home.store):
        replace(program_file(name), os.fsencode(home.store))
    remove(program_file(other))
    home.create()


def _redact_spool(home: Home) -> None:
    if any(name.startswith("spool") for name in os.listdir(home.data)) and (held := lock.try_lock(home)) is not None:
        from deja.ingest.spool import redact_spool

        try:
            redact_spool(home)
        finally:
            os.close(held)
