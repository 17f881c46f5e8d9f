"""Whether the extra is there, and what the rest of deja does about it. Without it, each of these costs one stat."""

from __future__ import annotations

import os

from deja.store.home import Home
from deja.system import host

LIBRARIES = ("numpy", "onnxruntime", "tokenizers")  # that run the models
EMBEDDER, RERANKER, TOKENIZER = "embedder.onnx", "reranker.onnx", "tokenizer.json"

_EMBEDDING = "from deja.semantic.embedding import main; main()"


def models(home: Home) -> str:
    """The folder, which comes into being whole."""
    return f"{home.semantic}/models"


def lock(home: Home) -> str:
    return f"{home.semantic}/embedding.lock"


def is_wanted(home: Home) -> bool:
    return os.path.isdir(models(home))


def is_usable(home: Home) -> bool:
    from importlib.util import find_spec

    return is_wanted(home) and all(map(find_spec, LIBRARIES))


def start_embedding(home: Home) -> None:
    """In a process of its own at low priority, under a lock of its own, so that indexing never waits for it."""
    if is_usable(home) and (held := host.try_lock(lock(home))) is not None:
        try:
            host.start_detached(_EMBEDDING, [home.data, home.config], held)
        finally:
            os.close(held)
