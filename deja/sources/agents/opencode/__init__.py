"""opencode."""

from deja.sources.agents.opencode.sweep import read
from deja.sources.base import Source

__all__ = ["SOURCE", "read"]

SOURCE = Source(
    "opencode",
    "opencode",
    ["{data}/opencode/$OPENCODE_DB | {data}/opencode"],
    ["opencode*.db"],  # one for each release channel
    has_log=True,
    version=2,
    resumes="opencode --session {}",
    starts="opencode --prompt {}",
)
