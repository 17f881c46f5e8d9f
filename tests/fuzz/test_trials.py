"""The caps hold, or the other tests here would prove little."""

import re
import sys
from contextlib import suppress

import pytest

from tests.fuzz import trials


def test_endless_backtracking_is_stopped_inside_a_reader_that_catches_everything(monkeypatch):
    def reader(_):
        with suppress(Exception):
            re.fullmatch(r"(a+)+b", "a" * 64)

    monkeypatch.setattr(trials, "SECONDS", 0.02)
    with pytest.raises(AssertionError, match="Overrun"):
        trials.fuzz(1, reader)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_too_much_memory_is_refused():
    with pytest.raises(AssertionError, match="MemoryError"):
        trials.fuzz(1, lambda _: bytes(2 * trials.MEMORY))
