"""One module for each agent: bytes in, common records out."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from deja.sources.base import Source

# Each has a `SOURCE`.
MODULES = ("claude", "codex", "gemini", "opencode", "qwen", "copilot", "pi", "aider", "cursor", "cline", "roo", "goose")


@cache
def all_sources() -> dict[str, Source]:
    """Every source, by the agent's name."""
    sources: list[Source] = [import_module(f"deja.sources.{module}").SOURCE for module in MODULES]
    return {source.name: source for source in sources}
