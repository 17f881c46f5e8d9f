"""Memory for coding agents. Every module here is internal; the README lists what is public."""

__version__ = "0.2.0"
