"""Find this user's data directory and config.toml, and check the settings.

The hook does neither: its launcher hands it both paths, and the ingester compiles the settings into the store.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

from deja.errors import DejaError
from deja.store.folders import is_absolute, is_local, portable
from deja.store.home import Home
from deja.store.launcher import recorded
from deja.store.rules import is_folder
from deja.system.files import read

Settings = dict[str, Any]  # by dotted key, such as "projects.exclude"

PRICE_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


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
    paths = recorded("data", "config")
    return Home(*paths) if paths else None


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _places(value: object) -> list[str]:
    """Projects' names and folders, as `deja.store.rules` takes them."""
    if not isinstance(value, list) or not all(isinstance(item, str) and item for item in value):
        raise ValueError("a list of folders or project names")
    for item in filter(is_folder, value):
        if not is_absolute(portable(item)):
            _folder(item)
    return [item.rstrip("/") if item[:2] in ("~", "~/") else os.path.expanduser(item) for item in value]


def _folder(path: str) -> str:
    path = os.path.expanduser(path)
    if not (is_local(portable(path)) or path.startswith("*")):
        raise ValueError(f"folders that start with / or ~, unlike {path!r}")
    return path if path.startswith("*") else portable(os.path.realpath(path))


def _folders(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError("a list of folders")
    return [_folder(item) for item in value]


def _all_or_places(value: object) -> list[str]:
    return (["*"] if value else []) if isinstance(value, bool) else _places(value)


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value <= 0:
        raise ValueError("a whole number above 0")
    return value


def _prices(value: object) -> dict[str, dict[str, float]]:
    def is_price(key: str, price: object) -> bool:
        return key in PRICE_KEYS and isinstance(price, (int, float)) and 0 <= price < 1e9

    if not isinstance(value, dict) or not all(
        isinstance(prices, dict) and all(is_price(*item) for item in prices.items()) for prices in value.values()
    ):
        raise ValueError(f'tables such as [prices."MODEL"] of dollars per million tokens: {", ".join(PRICE_KEYS)}')
    return value


_KEYS: dict[str, tuple[Callable[[object], Any], Any]] = {
    "projects.exclude": (_places, []),
    "projects.isolate": (_all_or_places, []),
    "notes.folders": (_folders, []),
    "hook.digest": (_switch, False),
    "hook.notice": (_switch, True),
    "hook.nudge": (_switch, False),
    "hook.nudge_tokens": (_count, 100_000),
    "mcp.all_owners": (_switch, False),
    "prices": (_prices, {}),
}


def load(home: Home) -> Settings:
    """Every setting, with defaults. An unknown key is an error: a misspelt `exclude` must not pass unnoticed."""
    settings = {key: default for key, (_, default) in _KEYS.items()}
    for key, value in _flattened(read_toml(home.config)).items():
        if key not in _KEYS:
            raise DejaError(f"{home.config}: unknown setting {key}; the settings are {', '.join(_KEYS)}")
        try:
            settings[key] = _KEYS[key][0](value)
        except ValueError as error:
            raise DejaError(f"{home.config}: {key} takes {error}") from None
    return settings


def read_toml(path: str) -> dict[str, Any]:
    try:
        data = read(path)
    except OSError as error:
        raise DejaError(f"cannot read {path}: {error.strerror}") from None
    if not data:
        return {}
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return tomllib.loads(data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except (ValueError, RecursionError) as error:
        unseen = "; it holds a no-break space, which TOML does not take for a space" * ("\u00a0".encode() in data)
        raise DejaError(f"{path} does not parse: {error}{unseen}") from None


def _flattened(document: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in document.items():
        if isinstance(value, dict) and name not in _KEYS:
            flat |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            flat[name] = value
    return flat
