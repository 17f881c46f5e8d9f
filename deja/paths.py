"""Find this user's data directory and config file. The hook is handed both by its launcher instead."""

from __future__ import annotations

import os
import shlex

from deja.store.home import Home, program_file
from deja.system.files import read


def default_home() -> Home:
    """What DEJA_DATA_DIR and DEJA_CONFIG name, or else what the hooks use, whatever this shell's XDG variables say."""
    usual = installed_home() or platform_home()
    data, config = os.environ.get("DEJA_DATA_DIR"), os.environ.get("DEJA_CONFIG")
    return Home(_absolute(data) if data else usual.data, _absolute(config) if config else usual.config)


def platform_home() -> Home:
    import platformdirs  # slow to import, and not needed once deja is installed

    config = os.path.join(platformdirs.user_config_dir("deja"), "config.toml")
    return Home(_absolute(platformdirs.user_data_dir("deja")), _absolute(config))


def installed_home() -> Home | None:
    """The paths in the hook's launcher, or in the command if that is lost."""
    for script in ("hook.sh", "deja"):
        try:
            text = os.fsdecode(read(program_file(script)))
            data, config = (_value(text.partition(f"\n{name}=")[2]) for name in ("data", "config"))
        except (OSError, ValueError):
            continue
        if data.startswith("/") and config.startswith("/"):
            return Home(data, config)
    return None


def _value(rest: str) -> str:
    words = shlex.shlex(rest, posix=True)
    words.whitespace_split, words.commenters = True, ""
    return words.get_token() or ""


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))
