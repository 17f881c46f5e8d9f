"""Finish an upgrade that only replaced the package, as uv, pipx and pip do. Each worker calls `follow` as it ends."""

from __future__ import annotations

import os
import sys

from deja.setup import build
from deja.store.home import Home, program_file
from deja.store.launcher import recorded
from deja.store.log import log
from deja.system import host


def follow() -> None:
    """Bring the launcher, the bytecode and the agents' entries up to date, once for each package."""
    paths = recorded("python", "data", "config")
    if paths is None or not _is_this_python(paths[0]) or build.is_current():
        return
    home = Home(*paths[1:])
    try:
        from deja.setup.install import refresh

        with host.locked(program_file("")):
            if recorded("python", "data", "config") == paths and not build.is_current():  # it may be uninstalled by now
                build.note(finished=False)  # so that a fault is not met again by every worker
                for error in refresh(home).errors:
                    log(home, "upgrade", f"{error}; mend that, then run deja install")
    except Exception as error:
        log(home, "upgrade", error)


def _is_this_python(python: str) -> bool:
    """Another copy of deja, such as a developer's, may start a worker too, and must not take the hooks over."""
    try:
        folders = (os.path.dirname(path) for path in (python, sys.executable))
        return os.path.samefile(python, sys.executable) and os.path.samefile(*folders)
    except OSError:
        return False
