"""The C halves of standard modules, whose Python halves would double the hook's run time. Fast zone.

These names are private to CPython, so each has the public one to fall back on.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    import sqlite3
    from typing import Any
else:
    try:
        import _signal as signal
        import _sqlite3 as sqlite3
    except ImportError:
        import signal
        import sqlite3

__all__ = ["json_string", "parse_json", "signal", "sqlite3"]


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
