"""The values of a Kubernetes Secret, whatever their keys are called."""

from __future__ import annotations

from collections.abc import Iterator

from deja.redact import values
from deja.redact.scan import Lazy, Rule, Span, line_before

_DOCUMENT = 2000  # how far from its data a document's kind is looked for
_BLOCK = 20_000
_KIND = Lazy(r"""kind"?: ?["']?(\w+)""")
_OPENS = Lazy(r" {0,8}(?:\{|\r?\n)")
_JSON_ENTRY = Lazy(r'[\s,:{"]{1,60}[\w.-]{1,100}": ?"((?:[^"\\]|\\.)*)"')
_YAML_ENTRY = Lazy(r"""(?m)^( *)(?:[\w."-]{1,100}:(?: +[|>][-+]?$| +|$))?["']?(.*[^\s"'])?""")


def _data(text: str, start: int, end: int) -> Iterator[Span]:
    lead = line_before(text, start, 80).removesuffix("string")
    if lead[-1:].isalnum() or not (opens := _OPENS.re.match(text, end)):
        return
    above = _KIND.re.findall(text[max(0, start - _DOCUMENT) : start].rpartition("\n---")[2])
    below = None if above else _KIND.re.search(text, end, end + _BLOCK)
    if above[-1:] == ["Secret"] or (below and below[1] == "Secret" and "\n---" not in text[end : below.start()]):
        spans = _json(text, end) if opens[0][-1] == "{" else _yaml(text, opens.end(), len(lead))
        yield from (span for span in spans if not values.is_placeholder(text[span[0] : min(span[1], span[0] + 200)]))


def _json(text: str, position: int) -> Iterator[Span]:
    limit = position + _BLOCK
    while entry := _JSON_ENTRY.re.match(text, position, limit):
        yield entry.span(1)
        position = entry.end()


def _yaml(text: str, position: int, indent: int) -> Iterator[Span]:
    for entry in _YAML_ENTRY.re.finditer(text, position, position + _BLOCK):
        if len(entry[1]) <= indent:
            return
        if entry[2] and not entry[2].startswith("#"):
            yield entry.span(2)


RULES = (Rule(("data:", 'data":'), _OPENS.source, _data),)
