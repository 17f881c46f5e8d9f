"""Mask secrets in text before it is cut or stored. docs/secrets.md says what counts as one."""

# Raise this whenever the rules mask more: the ingester then redacts the archive again.
VERSION = 3

_scanner: "Scanner | None" = None

TYPE_CHECKING = False
if TYPE_CHECKING:
    from deja.redact.scan import Scanner


def redact(text: str) -> str:
    """Return `text` with each secret's value replaced by `[redacted]`. Idempotent, and linear in the text's length."""
    return (_scanner or scanner()).redact(text)


def redact_answer(question: str, reply: str) -> str:
    """Redact `reply`, and mask the secret in it if `question`, the agent's message before it, asks for one."""
    from deja.redact import answers
    from deja.redact.scan import mask

    reply = redact(reply)
    spans = list(answers.spans(question, reply))
    return redact(mask(reply, spans)) if spans else reply


def scanner() -> "Scanner":
    """The scanner for all rules, built on first use so that reading VERSION costs nothing."""
    global _scanner
    if _scanner is None:
        from deja.redact import assignments, commands, manifests, places, prose, vendors, web
        from deja.redact.scan import Scanner

        rules = [*vendors.RULES, *assignments.RULES, *commands.RULES, *web.RULES, *prose.RULES, *manifests.RULES]
        _scanner = Scanner(rules, places.find)
    return _scanner
