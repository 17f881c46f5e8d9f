"""The C halves of standard modules, whose Python halves would double the hook's run time. Fast zone.

These names are private to CPython, so each has the public one to fall back on.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__all__ = ["json_string", "parse_json", "sqlite3"]


class _StatementCache:
    """Stands in for `functools` while `_sqlite3` loads, which wants only a cache of prepared statements from it.

    The real module brings ten others with it and takes a fifth of the hook's time. The hook prepares few statements
    and exits, so nothing need ever be evicted.
    """

    @staticmethod
    def lru_cache(maxsize: int) -> Callable[[Callable[[str], Any]], Callable[[str], Any]]:
        def decorate(prepare: Callable[[str], Any]) -> Callable[[str], Any]:
            prepared: dict[str, Any] = {}
            return lambda sql: prepared.get(sql) or prepared.setdefault(sql, prepare(sql))

        return decorate


def _load_sqlite() -> Any:
    """Any process but the hook has `site`, and gets the module as everyone else does."""
    if sys.flags.no_site and "functools" not in sys.modules and sys.version_info < (3, 14):
        sys.modules["functools"] = _StatementCache  # type: ignore[assignment]
        try:
            return __import__("_sqlite3")
        except Exception:
            pass
        finally:
            del sys.modules["functools"]
    return __import__("_sqlite3" if sys.flags.no_site and sys.implementation.name == "cpython" else "sqlite3")


if TYPE_CHECKING:
    import sqlite3
else:

    def __getattr__(name):
        """SQLite is loaded on first use, which the MCP server's handshake never comes to."""
        if name != "sqlite3":
            raise AttributeError(name)
        return globals().setdefault(name, _load_sqlite())


class _Options:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def parse_json(text: str) -> Any:
    """The first JSON value in a text. Raises ValueError if there is no complete one."""
    text = text.lstrip(" \t\r\n\ufeff")
    try:
        from _json import make_scanner

        return make_scanner(_Options)(text, 0)[0]  # type: ignore[arg-type]
    except Exception:  # without `json` loaded, the scanner cannot even name its error
        import json

    try:
        return json.JSONDecoder(strict=False).raw_decode(text)[0]
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def json_string(text: str) -> str:
    """A JSON string in ASCII, which every locale and line reader leaves alone."""
    try:
        from _json import encode_basestring_ascii
    except ImportError:
        from json.encoder import encode_basestring_ascii
    return encode_basestring_ascii(text)
