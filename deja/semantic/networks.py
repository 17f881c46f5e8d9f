"""Run the two models, on the CPU: one turns a text into a vector, and one reads a query beside a text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from deja.semantic import extra

DIMENSIONS = 384
TOKENS = 192  # that are read of a text, or of a pair
BATCH = 64
SCALE = 400  # of a packed number: few of a vector's lie beyond 0.3
COMPARED = 4096  # at once


class _Network:
    FILE: str

    def __init__(self, models: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(models / self.FILE, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        specification = Tokenizer.from_file(str(models / extra.TOKENIZER))
        specification.padding, specification.truncation = None, Truncation(TOKENS)
        self._tokenizer = specification.compile()

    def _run(self, inputs: Sequence[str | tuple[str, str]]) -> Iterator[tuple[list[int], np.ndarray]]:
        """The output for each batch, after its places among the inputs. A batch is of one length, so needs no mask."""
        encoded = [self._tokenizer.encode(each, encode_special_tokens=True) for each in inputs]
        by_length = defaultdict(list)
        for place, encoding in enumerate(encoded):
            by_length[len(encoding.ids)].append(place)
        for alike in by_length.values():
            for start in range(0, len(alike), BATCH):
                places = alike[start : start + BATCH]
                tokens = np.array([encoded[place].ids for place in places], np.int64)
                sides = np.array([encoded[place].type_ids for place in places], np.int64)
                given = {"input_ids": tokens, "token_type_ids": sides, "attention_mask": np.ones_like(tokens)}
                yield places, self._session.run(None, {name: given[name] for name in self._inputs})[0]


class Embedder(_Network):
    FILE = extra.EMBEDDER

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """A row of length 1 for each text."""
        found = np.empty((len(texts), DIMENSIONS), np.float32)
        for places, states in self._run(texts):
            found[places] = states.mean(axis=1)
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    def packed(self, texts: Sequence[str]) -> bytes:
        """Their vectors, in a byte for each number."""
        return bytes(np.clip(np.round(self.vectors(texts) * SCALE), -127, 127).astype(np.int8))

    def cosines(self, vector: np.ndarray, packed: Sequence[bytes]) -> list[float]:
        """For each of some results of `packed`, none of them empty, the cosine of its vector that is nearest."""
        found: list[float] = []
        for start in range(0, len(packed), COMPARED):
            part = packed[start : start + COMPARED]
            each = np.einsum("ij,j->i", np.frombuffer(b"".join(part), np.int8).reshape(-1, DIMENSIONS), vector / SCALE)
            found += np.maximum.reduceat(each, np.cumsum([0, *map(len, part[:-1])]) // DIMENSIONS).tolist()
        return found


class Reranker(_Network):
    FILE = extra.RERANKER

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """The log odds that each text answers a query: from about -11 to 11."""
        found = np.empty(len(texts), np.float32)
        for places, odds in self._run([(query, text) for text in texts]):
            found[places] = odds[:, 0]
        return list(map(float, found))
