"""The agents' own files in, common records out."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from deja.errors import DejaError
from deja.records import kinds
from deja.sources.base import Source

# Each has a `SOURCE`.
MODULES = ("claude", "codex", "gemini", "opencode", "qwen", "copilot", "pi", "aider", "cursor", "cline", "roo", "goose")


@cache
def all_sources() -> dict[str, Source]:
    """Every source, by the agent's name."""
    sources: list[Source] = [import_module(f"deja.sources.agents.{module}").SOURCE for module in MODULES]
    return {source.name: source for source in sources}


def check_agent(name: str) -> str:
    known = [*all_sources(), kinds.NOTES]
    agent = name.lower().removesuffix("-code").removesuffix("-cli")
    if agent not in known:
        raise DejaError(f"unknown agent {name!r}; the agents are {', '.join(known)}")
    return agent
