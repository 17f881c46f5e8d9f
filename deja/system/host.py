"""This machine's operating system. Callers import this module, so that only it names the implementation. Fast zone."""

import sys

if sys.platform == "win32":
    from deja.system.windows import *  # noqa: F403
else:
    from deja.system.posix import *  # noqa: F403
