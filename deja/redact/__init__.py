"""Mask secrets in text before it is cut or stored."""

import re

VERSION = 1


def redact(text: str) -> str:
    """Return `text` with each secret's value replaced by `[redacted]`."""
    return re.sub(r"(?i)((?:password|secret|token|api_key)=)[^\s\"']+", r"\1[redacted]", text)
