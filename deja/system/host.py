"""This machine's operating system. Callers import this module, so that only it names the implementation. Fast zone."""

from deja.system.posix import *  # noqa: F403
