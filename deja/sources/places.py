"""Spell where an agent keeps its history, for every system at once.

In "$CODEX_HOME/sessions | ~/.codex/sessions", the first alternative whose variables are set counts. A variable is a
whole step of the path, and an absolute value starts the path anew. A path begins with one, or with:

    ~            the home folder
    {data}       $XDG_DATA_HOME, or ~/.local/share
    {config}     $XDG_CONFIG_HOME, or ~/.config
    {settings}   where desktop programs keep their state on this system
    {editor}     the `User` folder of VS Code, and of each editor derived from it
    {project}    each known checkout
    {KEY in PLACE}   each path that the JSON file at PLACE has under that key
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence

from deja.system import host
from deja.system.native import parse_json

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_XDG = {"{data}": ("XDG_DATA_HOME", ".local/share"), "{config}": ("XDG_CONFIG_HOME", ".config")}
_MAX_LISTING = 1 << 20


def expand(place: str, env: Mapping[str, str], checkouts: Sequence[str] = ()) -> list[str]:
    for alternative in place.split(" | "):
        cut = alternative.rfind("}") + 1 or alternative.startswith("~")
        steps = [env.get(step[1:], "") if step[0] == "$" else step for step in alternative[cut:].split("/") if step]
        if all(steps):
            rest = os.path.join("", *map(os.path.expanduser, steps))
            return [os.path.abspath(os.path.join(start, rest)) for start in _starts(alternative[:cut], env, checkouts)]
    return []


def _starts(name: str, env: Mapping[str, str], checkouts: Sequence[str]) -> Sequence[str]:
    home = env.get("HOME") or os.path.expanduser("~")
    if name in ("", "~"):
        return [name and home]
    if name == "{project}":
        return checkouts
    if name == "{editor}":
        [settings] = _starts("{settings}", env, checkouts)
        return [*(f"{settings}/{editor}/User" for editor in _EDITORS), f"{home}/.vscode-server/data/User"]
    key, is_listed, place = name[1:-1].partition(" in ")
    if is_listed:
        return [path for listing in expand(place, env) for path in _listed(listing, key)]
    variable, default = host.settings_folder() if name == "{settings}" else _XDG[name]
    return [os.path.expanduser(env.get(variable) or os.path.join(home, default))]


def _listed(listing: str, key: str) -> list[str]:
    try:
        if not os.path.isfile(listing):
            return []
        with open(listing, encoding="utf-8", errors="replace") as file:
            quoted = re.findall(rf'"{key}"\s*:\s*("(?:[^"\\]|\\.)*")', file.read(_MAX_LISTING))
        return [path for path in map(parse_json, quoted) if os.path.isabs(path)]
    except (OSError, ValueError):
        return []
