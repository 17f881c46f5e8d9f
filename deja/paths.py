"""Find this user's data directory and config file. The hook is handed both by its launcher instead."""

from __future__ import annotations

import os

import platformdirs

from deja.store.home import Home


def default_home() -> Home:
    data = os.environ.get("DEJA_DATA_DIR") or platformdirs.user_data_dir("deja")
    config = os.environ.get("DEJA_CONFIG") or os.path.join(platformdirs.user_config_dir("deja"), "config.toml")
    return Home(os.path.abspath(os.path.expanduser(data)), os.path.abspath(os.path.expanduser(config)))
