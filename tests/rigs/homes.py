"""Lay out and compare the files of a test's home."""

import os

AWKWARD = "it's $HOME é"  # a folder name that breaks careless quoting


def put(machine, name, content):
    path = machine.root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def snapshot(machine, skip=(".local", "Library")):
    """Every file, link and folder with its mode and content. By default deja's own folders are left out."""
    found = {}
    for path in machine.root.rglob("*"):
        name = path.relative_to(machine.root)
        if name.parts[0] not in skip:
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[str(name)] = (path.lstat().st_mode, content)
    return found
