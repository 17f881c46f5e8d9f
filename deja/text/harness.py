"""Tell what a person typed from what the harness, or deja itself, wrapped around it."""

from __future__ import annotations

MARKER = "deja-recall"  # the tag around every block that deja injects

# A message that opens with one of these comes from a machine, whatever follows the closing tag.
_NOTIFICATIONS = tuple(
    """task-notification cross-session-message teammate-message agent-message heartbeat subagent_notification
    codex_delegation codex_internal_context goal_context hook_prompt turn_aborted""".split()
)
_PEER = "Another Claude session sent a message"  # and then what it sent
_INSERTED = _NOTIFICATIONS[:4]  # also turn up inside a person's message; the others could be XML that they pasted
_WRAPPERS = tuple(
    """system-reminder local-command-stdout local-command-stderr local-command-caveat bash-stdout bash-stderr
    user-prompt-submit-hook ide_opened_file ide_selection ide_diagnostics""".split()
)
# Agents escape the block in their own ways before they write it into a transcript.
_BRACKETS = (("<", ">"), ("&lt;", "&gt;"), ("\\u003c", "\\u003e"), ("&amp;lt;", "&amp;gt;"))


def is_notification(prompt: str) -> bool:
    """Whether a prompt was sent by the harness rather than typed."""
    start = prompt.lstrip()
    return _opens_notification(start) or (start.startswith("<") and start[1:40].startswith(_WRAPPERS))


def _opens_notification(text: str) -> bool:
    """Whether a text opens with a machine's tag, and not with a sentence about that tag."""
    if text.startswith(_PEER):
        line, _, rest = text.partition("\n")
        return line.rstrip().endswith(":") or rest.lstrip().startswith("<")
    for tag in _NOTIFICATIONS if text.startswith("<") else ():
        if text.startswith((f"<{tag}>", f"<{tag} ")):
            return tag in _INSERTED or f"</{tag}>" in text
    return False


def wrapped(text: str, tag: str) -> str:
    """What lies between <tag> and </tag>."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def typed_text(text: str) -> str:
    """A user-role message without its complete harness wrappers. One that only names such a tag is kept."""
    text = text.strip()
    if "</" not in text and not text.startswith(_PEER):
        return text
    for tag in _WRAPPERS:
        if f"</{tag}>" in text:
            text = _without(text, f"<{tag}", f"</{tag}>").strip()
    if _opens_notification(text):
        return ""
    for tag in _INSERTED:
        if f"</{tag}>" in text:
            text = _without(text, f"<{tag}", f"</{tag}>")
    for paste_tag in ("<pasted_content", "</pasted_content"):
        text = _without(text, paste_tag, ">")
    return text.strip()


def without_own_blocks(text: str) -> str:
    """Text without the blocks that deja injected, plain or escaped."""
    if MARKER in text:
        for left, right in _BRACKETS:
            text = _without(text, f"{left}{MARKER}{right}", f"{left}/{MARKER}{right}")
    return text


def _without(text: str, opening: str, closing: str) -> str:
    """Remove each complete span, from the last opening before its closing, in one pass."""
    kept = []
    position = 0
    while (first := text.find(opening, position)) >= 0 and (end := text.find(closing, first)) >= 0:
        kept.append(text[position : text.rfind(opening, first, end)])
        position = end + len(closing)
    return "".join(kept) + text[position:]
