"""Copies of the project to install from, and the means to install them offline."""

import os
import shutil
import sys
import time

from tests.machine import REPOSITORY

UV = shutil.which("uv", path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]))


def copy_project(folder):
    for name in ("deja", "hooks", ".claude-plugin"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("install.sh", "pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


def offline(wheels):
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "UV_OFFLINE": "1", "UV_FIND_LINKS": str(wheels)}


def wait_until(is_done, seconds=180):
    """For what happens in the background."""
    deadline = time.monotonic() + seconds
    while not is_done():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
