"""Which data directory and config file an install points the hooks at."""

from __future__ import annotations

import os

from deja.config import default_home, installed_home, platform_home
from deja.setup.files import short
from deja.store.home import Home, gone_error, has_history


def choose(fresh: bool) -> tuple[Home, list[str]]:
    """The home, and what the user has to know about it. `fresh` accepts that the last store is lost."""
    home, last, usual = default_home(), installed_home(), platform_home()
    if last is None:
        return home, []
    data, config = home.data, home.config
    # A file that was moved to where this shell's XDG variables lead is followed there.
    if data == last.data and not has_history(last) and (fresh or has_history(usual)):
        data = data if os.environ.get("DEJA_DATA_DIR") else usual.data
    if not (os.environ.get("DEJA_CONFIG") or os.path.exists(config)) and os.path.exists(usual.config):
        config = usual.config
    home, notes = Home(data, config), []
    is_gone = not has_history(last) and (last.had_store() or not os.path.isdir(last.data))
    if is_gone and not has_history(home) and not fresh:
        raise gone_error(last)
    if data != last.data:
        notes.append(f"The hooks now use {'the' if has_history(home) else 'a new, empty'} store in {short(data)}.")
        if has_history(last) and os.path.realpath(data) != os.path.realpath(last.data):
            notes.append(f"The one in {short(last.data)} is left as it is; `deja export` and `deja import` merge them.")
    elif data != usual.data and not os.environ.get("DEJA_DATA_DIR"):
        notes.append(f"The store stays in {short(data)}, as at the last install. DEJA_DATA_DIR names another.")
    if config != last.config:
        notes.append(f"The hooks now read {short(config)}.")
    elif config != usual.config and not os.environ.get("DEJA_CONFIG"):
        notes.append(f"The config stays in {short(config)}, as at the last install. DEJA_CONFIG names another.")
    return home, notes
