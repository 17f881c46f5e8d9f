"""Every agent's `SOURCE`, without importing its module: each search by hand looks for news in all their places.

deja's own are copied from `agents/` into catalog.json by `python -m tests.sources.test_catalog`. Other packages name
their modules in the entry point group `deja.agents`.
"""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace
from functools import cache

from deja.records import kinds
from deja.sources.base import Source
from deja.system.files import read
from deja.system.native import parse_json

FILE = os.path.join(os.path.dirname(__file__), "catalog.json")
GROUP = "deja.agents"


def built_in() -> list[Source]:
    return [Source(**fields) for fields in parse_json(read(FILE).decode())]


@cache
def added() -> tuple[list[Source], list[str]]:
    """Other packages' sources, and why any could not be used. A broken one costs no other agent its indexing."""
    if not any(map(_is_declared, sys.path)):
        return [], []
    from importlib.metadata import entry_points  # which takes longer to import than a search does

    sources, faults, taken = [], [], {kinds.NOTES, *(source.name for source in built_in())}
    for entry in entry_points(group=GROUP):
        try:
            module = entry.load()
            source = replace(module.SOURCE, module=module.__name__)
            if source.name in taken or not re.fullmatch("[a-z][a-z0-9]*", source.name):
                raise ValueError(f"the name {source.name!r} is taken, or is not one lower-case word")
            source.roots(os.environ, [])
        except Exception as error:
            faults.append(f"the agent in {entry.value} is not read: {type(error).__name__}: {error}")
        else:
            sources.append(source)
            taken.add(source.name)
    return sources, faults


def _is_declared(folder: str) -> bool:
    """Whether a package in one folder of the import path names the group."""
    try:
        names = [name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))]
        return any(f"[{GROUP}]".encode() in read(f"{folder}/{name}/entry_points.txt") for name in names)
    except OSError:  # it is missing, or only the library can tell
        return os.path.isdir(folder)
