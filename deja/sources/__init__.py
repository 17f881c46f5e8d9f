"""The agents' own files in, common records out."""

from __future__ import annotations

from functools import cache

from deja.errors import DejaError
from deja.records import kinds
from deja.sources.base import Source
from deja.sources.catalog import added, built_in


@cache
def all_sources() -> dict[str, Source]:
    """Every source, by the agent's name."""
    return {source.name: source for source in (*built_in(), *added()[0])}


def check_agent(name: str) -> str:
    known = [*all_sources(), kinds.NOTES]
    agent = name.lower().removesuffix("-code").removesuffix("-cli")
    if agent not in known:
        raise DejaError(f"unknown agent {name!r}; the agents are {', '.join(known)}")
    return agent
