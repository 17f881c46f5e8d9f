"""Put text on the clipboard."""

from __future__ import annotations

import base64
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

_TOOLS = (["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"])


def copy(text: str, write: Callable[[str], None]) -> bool:
    """Whether it is known to be there. Over SSH, or without a tool, the terminal is asked, which does not answer."""
    quiet = subprocess.DEVNULL
    for tool in () if os.environ.get("SSH_TTY") else _TOOLS:
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(tool, input=text.encode(), stdout=quiet, stderr=quiet, timeout=3, check=True)
            return True
    write(f"\x1b]52;c;{base64.b64encode(text.encode()).decode()}\a")
    return False
