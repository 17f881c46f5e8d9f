"""The man page, put where `man` looks for the page of a command in ~/.local/bin."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from deja.setup import files, program
from deja.setup.receipt import Receipt
from deja.system import host


def put(receipt: Receipt) -> None:
    """Never over another program's page. Where it cannot be written, `--help` says the same."""
    with suppress(OSError):
        text, page = files.read(_path()), program.shipped("deja.1")
        if not host.WINDOWS and text != page and (text is None or program.SIGNATURE in text):
            receipt.make_parents(_path())
            files.write(_path(), page, 0o644)


def installed() -> list[Path]:
    with suppress(OSError):
        if program.SIGNATURE in (files.read(_path()) or ""):
            return [_path()]
    return []


def _path() -> Path:
    return Path.home() / ".local/share/man/man1/deja.1"
