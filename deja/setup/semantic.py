"""Add the semantic extra, keep it through an upgrade, or remove it."""

from __future__ import annotations

import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

from deja.errors import DejaError
from deja.index import vectors
from deja.semantic import extra, models
from deja.setup import environments, files
from deja.store.home import Home
from deja.store.reader import Store

Say = Callable[[str], None]

_LIBRARIES = (*extra.LIBRARIES, "huggingface_hub", "onnx", "safetensors")


def add(home: Home, source: Path | None, say: Say, *, dry_run: bool) -> None:
    """Only what is missing is fetched. `source` is a folder that holds the models, in place of the model hub."""
    if sys.version_info < (3, 11):
        raise DejaError("it needs Python 3.11 or newer; set DEJA_PYTHON to one, and run install.sh")
    needs_libraries, needs_models = not all(map(importlib.util.find_spec, _LIBRARIES)), not models.is_sound(home)
    if needs_libraries:
        if not (dry_run or environments.is_private()):  # any other environment is its owner's to change
            raise DejaError(f"it needs its libraries. Install them, then run this again:\n{shlex.join(_installer())}")
        say(f"{'Would install' if dry_run else 'Installing'} the libraries that run the models (about 200 MB).")
        if not dry_run:
            _install_libraries()
    if needs_models:
        origin = files.short(source) if source else "the model hub (115 MB)"
        say(f"{'Would get' if dry_run else 'Getting'} two models from {origin}.")
        if not dry_run:
            models.install(home, source)
    if not dry_run:
        extra.start_embedding(home)
        say("Search by meaning is on. History is embedded in the background, newest first; `deja index` waits for it.")


def remove(home: Home, say: Say, *, dry_run: bool) -> None:
    folder = Path(home.semantic)
    if folder.is_dir():
        if not dry_run:
            shutil.rmtree(folder)
        say(f"{'Would remove' if dry_run else 'Removed'} the models and vectors in {files.short(folder)}.")


def state(home: Home) -> tuple[bool, str] | None:
    """Whether it works, and a sentence on it; nothing if it was not asked for."""
    if not extra.is_wanted(home):
        return None
    if not (extra.is_usable(home) and models.is_sound(home)):
        return False, "the semantic extra is incomplete, so search goes by words alone; run `deja install --semantic`"
    with Store(home) as store:
        done, total = vectors.progress(home, store.db)
    rest = "" if done == total else "; the rest follow in the background, and `deja index` waits for them"
    return True, f"{done:,} of {total:,} passages can be searched by meaning{rest}"


def _installer() -> list[str]:
    """The command that adds the libraries to this environment."""
    wanted = [each.partition(";")[0].strip() for each in metadata.requires("deja-recall") or () if _is_ours(each)]
    pip = [sys.executable, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-user"]
    uv = [shutil.which("uv") or "uv", "pip", "install", "--quiet", "--python", sys.executable]
    return [*(pip if importlib.util.find_spec("pip") else uv), *wanted]


def _install_libraries() -> None:
    command = _installer()
    if not shutil.which(command[0]) or subprocess.run(command, cwd=sys.prefix, check=False).returncode:
        raise DejaError(f"its libraries could not be installed with:\n{shlex.join(command)}")
    importlib.invalidate_caches()


def _is_ours(requirement: str) -> bool:
    return bool(re.search(r"extra == .semantic.", requirement))
