"""Get the two models, once. Both are under the Apache-2.0 licence, and are named here by their content."""

from __future__ import annotations

import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import orjson

from deja.errors import DejaError
from deja.semantic import extra
from deja.store.home import Home
from deja.system.files import make_folder, read

SUMS = "sha256.json"  # of the files as they were installed


class Published(NamedTuple):
    repository: str
    revision: str
    path: str
    sha256: str


_EMBEDDING = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_RERANKING = "cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"
FILES = {  # the two models have one vocabulary
    extra.TOKENIZER: Published(
        *_EMBEDDING, "tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
    ),
    extra.EMBEDDER: Published(
        *_EMBEDDING, "onnx/model_quantized.onnx", "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
    ),
    extra.RERANKER: Published(
        *_RERANKING, "model.safetensors", "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"
    ),
}


def is_sound(home: Home) -> bool:
    folder = Path(extra.models(home))
    return all((folder / name).is_file() for name in FILES) and read(str(folder / SUMS)) == _sums(folder)


def install(home: Home, source: Path | None) -> None:
    """From the model hub, or from anywhere below a folder. Until all is there and checked, nothing changes."""
    from deja.semantic.conversion import convert

    draft, downloads = Path(home.semantic, "draft"), Path(home.semantic, "downloads")
    found = {name: _find(file, source) for name, file in FILES.items()} if source else {}
    make_folder(home.semantic)
    found = found or {name: _download(file, downloads) for name, file in FILES.items()}
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    for name, path in found.items():
        (convert if name == extra.RERANKER else shutil.copyfile)(path, draft / name)
    (draft / SUMS).write_bytes(_sums(draft))
    shutil.rmtree(extra.models(home), ignore_errors=True)
    draft.rename(extra.models(home))
    shutil.rmtree(downloads, ignore_errors=True)


def _find(file: Published, source: Path) -> Path:
    named = sorted(path for path in source.rglob(Path(file.path).name) if path.is_file())
    if found := _matching(file, named):
        return found
    problem = f"{named[0]} is not" if named else f"{source} does not hold"
    raise DejaError(f"{problem} {file.path} of {file.repository} at {file.revision} (SHA-256 {file.sha256})")


def _download(file: Published, downloads: Path) -> Path:
    """What has arrived whole is kept for the next try."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "0" if sys.stderr.isatty() else "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("HF_XET_CACHE", str(downloads / "xet"))
    from huggingface_hub import hf_hub_download

    folder = downloads / file.repository
    try:
        path = Path(hf_hub_download(file.repository, file.path, revision=file.revision, local_dir=folder, token=False))
    except Exception as error:  # the client's errors have no common base
        cause = str(error).strip().partition("\n")[0]
        advice = "Try again, or give --models a folder that holds the files"
        raise DejaError(f"{file.path} of {file.repository} cannot be downloaded: {cause}\n{advice}") from error
    if not _matching(file, [path]):
        shutil.rmtree(folder)
        raise DejaError(f"{file.path} of {file.repository} arrived with the wrong SHA-256, and was deleted")
    return path


def _matching(file: Published, paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if _sha256(path) == file.sha256), None)


def _sums(folder: Path) -> bytes:
    """With those of their origins, so that a release which names other models replaces these."""
    return orjson.dumps({name: [file.sha256, _sha256(folder / name)] for name, file in FILES.items()})


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
