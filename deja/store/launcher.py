"""What `deja install` recorded in the launcher, which is the one place that says where an installation is."""

from __future__ import annotations

import os
import shlex

from deja.store.folders import is_local
from deja.store.home import program_file
from deja.system import host
from deja.system.files import read


def recorded(*names: str) -> list[str] | None:
    """Paths by name: `python`, `package`, `data` or `config`. They come from the command if the hook's file is lost."""
    for script in host.LAUNCHERS:
        try:
            text = os.fsdecode(read(program_file(script)))
            paths = [_first_word(text.partition(f"\n{name}=")[2]) for name in names]
        except (OSError, ValueError):
            continue
        if all(map(is_local, paths)):
            return paths
    return None


def _first_word(text: str) -> str:
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    return words.get_token() or ""
