"""Run all the checks in order. Those of the config, the log and Claude Code's retention are here."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from deja import config
from deja.errors import DejaError
from deja.setup import files
from deja.setup.agents import AGENTS
from deja.setup.doctor import source_checks, store_checks, sync_checks, wiring_checks
from deja.setup.doctor.findings import FAIL, OK, WARN, Finding
from deja.setup.doctor.source_checks import History
from deja.setup.jsontext import JsonText
from deja.setup.wiring import body
from deja.store.home import Home
from deja.store.reader import explain
from deja.system.files import read

LOG_DAYS, LOG_LINES = 7, 5
DEFAULT_RETENTION = 30


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    agents: list[History] = field(default_factory=list)


def examine(home: Home) -> Report:
    report = Report([_config(home)])
    add = report.findings.extend
    wiring = wiring_checks.report(home)
    add(wiring_checks.findings(wiring))
    add(store_checks.folder(home))
    with ExitStack() as stack:
        finding, store = store_checks.opened(home)
        add([finding])
        if store:
            stack.enter_context(store)
            try:
                add(store_checks.working(store))
                add(source_checks.files(store))
            except (sqlite3.Error, DejaError) as error:
                problem = explain(error) if isinstance(error, sqlite3.Error) else error
                add([Finding("query", FAIL, str(problem), store_checks.REPAIR)])
        report.agents = source_checks.histories(store, wiring)
    add(source_checks.describe(report.agents))
    add(store_checks.copies(home))
    add(sync_checks.peers(home))
    add(_retention())
    add([_log(home)])
    return report


def _config(home: Home) -> Finding:
    try:
        settings = config.load(home)
    except DejaError as error:
        return Finding("config", FAIL, str(error), "Mend the file. Until then nothing is indexed or recalled.")
    if os.environ.get("DEJA_DISABLE", "") not in ("", "0"):
        return Finding("config", WARN, "DEJA_DISABLE is set, so conversations are not kept", "Unset it.")
    if not os.path.exists(home.config):
        return Finding("config", OK, f"the defaults; there is no {files.short(home.config)}")
    excluded = ", ".join(settings["projects.exclude"])
    return Finding("config", OK, files.short(home.config) + (f", excluding {excluded}" if excluded else ""))


def _retention() -> Iterator[Finding]:
    profile = AGENTS["claude"].profile()
    if not profile.folder.is_dir():
        return
    path = profile.folder / "settings.json"
    try:
        days = JsonText(body(files.read(path)) or "{}").get(("cleanupPeriodDays",))
    except (DejaError, OSError):
        return  # the wiring check has said so
    if days is None or (isinstance(days, (int, float)) and not isinstance(days, bool) and days >= 1):
        detail = f"Claude Code deletes transcripts after {days or DEFAULT_RETENTION} days (cleanupPeriodDays)"
        yield Finding("retention", OK, f"{detail}; deja keeps what it has indexed")
    else:
        detail = f"cleanupPeriodDays in {files.short(path)} is not valid, so Claude Code runs no hook from that file"
        yield Finding("retention", FAIL, detail, "Remove it, or set it to a number of days such as 365.")


def _log(home: Home) -> Finding:
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - LOG_DAYS * 86400))
    try:
        lines = (read(f"{home.log}.1") + read(home.log)).decode(errors="replace").split("\n")
    except OSError as error:
        return Finding("log", WARN, f"cannot read {files.short(home.log)}: {error.strerror}")
    latest = {line.partition(" ")[2]: line for line in lines if line[:1].isdigit() and line >= since}
    if not latest:
        return Finding("log", OK, f"no errors in {LOG_DAYS} days")
    return Finding("log", WARN, f"the last errors in {files.short(home.log)}", "", sorted(latest.values())[-LOG_LINES:])
