"""Secrets that are known by their shape alone: vendors' tokens, webhook URLs and private keys."""

from __future__ import annotations

from collections.abc import Iterator

from deja.redact.scan import Lazy, Rule, Span

_B62 = "[A-Za-z0-9]"
_B64 = "[A-Za-z0-9_-]"
_HEX = "[0-9a-f]"

# Prefixes as the vendor writes them, and the least that follows. The mask then runs to the end of the word.
TOKENS = (
    ("AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}\b"),  # AWS
    ("AIza", f"{_B64}{{30}}"),  # Google
    ("ya29. GOCSPX-", f"{_B64}{{20}}"),
    ("dop_v1_ doo_v1_ dor_v1_ dapi", f"{_HEX}{{32}}"),  # DigitalOcean, Databricks
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"\w{16}"),
    ("glpat- glptt- glrt- gldt- glcbt- gloas- glsa_ glc_", f"{_B64}{{16}}"),  # GitLab, Grafana
    ("ATATT ATBB ATCTT", f"{_B64}{{24}}"),  # Atlassian
    ("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-", f"{_B64}{{12}}"),
    ("sk-", rf"{_B64}{{0,12}}?{_B62}{{16}}"),
    ("hf_ gsk_ r8_ xai- pplx- nvapi- tvly- pcsk_ lsv2_pt_ lsv2_sk_ sk_", f"{_B62}{{24}}"),  # other model providers
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", f"{_B62}{{10}}"),  # Stripe
    ("sq0atp- sq0csp- shpat_ shpss_ shpca_ shppa_", f"{_B64}{{20}}"),  # Square, Shopify
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xapp-", f"{_B64}{{10}}"),  # Slack
    ("SG.", rf"{_B64}{{16,32}}\.{_B64}{{16}}"),  # SendGrid
    ("key- xkeysib-", f"{_HEX}{{32}}"),  # Mailgun, Brevo
    ("SK", rf"{_HEX}{{32}}\b"),  # Twilio
    ("npm_ rubygems_", f"{_B62}{{30}}"),
    ("pypi-Ag dckr_pat_ AKCp", f"{_B64}{{20}}"),
    ("hvs. hvb. dp.pt. dp.st. AGE-SECRET-KEY-1 ops_eyJ", r"[\w.-]{20}"),  # secret stores
    ("lin_api_ ntn_ secret_ sbp_ nfp_ rnd_ napi_ vcp_ pul- bkua_ sqp_ squ_ phx_ fo1_ fm2_", f"{_B62}{{26}}"),
    ("sb_secret_ pscale_pw_ pscale_tkn_ sntrys_ sntryu_ figd_ PMAK- NRAK- CCIPAT_ tskey-", f"{_B64}{{20}}"),
    ("eyJ", rf"{_B64}{{8,400}}\.{_B64}{{8}}"),  # JWT
    ("LS0tLS1CRUdJTiBSU0EgUFJJVkFURS LS0tLS1CRUdJTiBQUklWQVRF b3BlbnNzaC1rZXktdjE", ""),  # private keys in base64
)
# The host and path that stay, and what lies between them and the secret.
WEBHOOKS = (
    ("hooks.slack.com/", r"(?:services|workflows|triggers)/"),
    ("/api/webhooks/", r"\d{8,24}/"),
    (".webhook.office.com/", r"webhookb2/"),
    ("hooks.zapier.com/", r"hooks/catch/\d{1,12}/"),
)

_REST = Lazy(r"[A-Za-z0-9_-]*(?:[.+/][A-Za-z0-9_-]+)*=*")
_WORD_REST = Lazy(r"[A-Za-z0-9_-]*(?:\.[A-Za-z0-9_-]{6,})*=*")
_ESCAPE = Lazy(r"(?:\\[nrt]|%[0-9A-F]{2}| -[a-z])$")
_NOT_TOKEN = Lazy(r"[^\w.-]")
_IDENTIFIER = Lazy(r"[a-z]{1,14}(?:[_.-][a-z]{1,14})+[_.-]?|(?:[a-z]{3,14})?(?:[A-Z][a-z]{2,14}){2,}")
_PATH = Lazy(r"[\w@-]{5}[\w/@-]*")
_KEY_HEADER = Lazy(r"(?: BLOCK)? ?-{3,5}")
_BREAK = r"(?:[\s\"',+>#]|\\{1,4}[nr\"]|\d{1,5}[\t→]){0,40}"
_KEY_FIELD = Lazy(rf"{_BREAK}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}")
_KEY_LINE = Lazy(rf"{_BREAK}((?:[A-Za-z0-9+/=]|\\/)+)")
_KEY_END = Lazy(rf"{_BREAK}-{{3,5}} ?END|\.\.\.|…|$")
_BOT = Lazy(r"(?<!\d)\d{8,12}:AA[\w-]{30,40}")
_DISCORD = Lazy(r"(?<![\w-])[MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,40}")
_AZURE = Lazy(r"[\w~.-]{3}[78]Q~[\w~.-]{31,34}")


def _token(prefixes: str, least: str) -> Rule:
    spellings = tuple(prefixes.split())
    body = Lazy(least)
    rest = _WORD_REST if least else _REST

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        if text[start:end] not in spellings or not (found := body.re.match(text, end)):
            return
        before = text[max(0, start - 3) : start]
        if before[-1:].isascii() and before[-1:].isalnum() and not _ESCAPE.re.search(before):
            return
        if least and not _is_issued(text[end : max(found.end(), end + 60)]):
            return
        yield start, (rest.re.match(text, found.end()) or found).end()

    # Two letters are in many words, so there the gate looks at the whole body.
    gate = f"(?i:{least})" if len(prefixes) < 3 else r"[\w.-]{10}" if least else ""
    return Rule([prefix.lower() for prefix in spellings], gate, find)


def _is_issued(body: str) -> bool:
    """Documentation writes `ghp_xxxxxxxx` and `sk-ant-your-key-here`, and identifiers share some prefixes."""
    word = _NOT_TOKEN.re.split(body, maxsplit=1)[0].lower()
    if "your" in word or word.endswith("here") or (len(set(word[-12:])) < 3 and word[-1] in "x."):
        return False
    return not _IDENTIFIER.re.fullmatch(body[: len(word)])


def _webhook(anchor: str, between: str) -> Rule:
    pattern = Lazy(between)

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        if (found := pattern.re.match(text, end)) and (path := _PATH.re.match(text, found.end())):
            yield path.span()

    return Rule((anchor,), "", find)


def _inner(anchors: tuple[str, ...], gate: str, shape: Lazy) -> Rule:
    """A token whose only fixed part lies within it."""

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        if found := shape.re.search(text, max(0, start - 30), end + 60):
            yield found.span()

    return Rule(anchors, gate, find)


def _private_key(text: str, start: int, end: int) -> Iterator[Span]:
    """The body after a BEGIN line, to the END line or to wherever it was cut."""
    if "BEGIN" not in text[max(0, start - 24) : start] or not (header := _KEY_HEADER.re.match(text, end)):
        return
    position = header.end()
    for _ in range(4):
        if field := _KEY_FIELD.re.match(text, position):
            position = field.end()
    first = last = 0
    short = 0
    while short < 3 and (line := _KEY_LINE.re.match(text, position)):
        position = line.end()
        whole = len(line[1]) >= 16
        short = 0 if whole else short + 1
        closing = _KEY_END.re.match(text, position) and (short == 1 or "END" in text[position : position + 50])
        first = first or line.start(1)
        if whole or closing or line[1].endswith("=") or line[1].startswith("MI"):
            last = position
    if last:
        yield first, last


RULES = (
    *(_token(*shape) for shape in TOKENS),
    *(_webhook(*shape) for shape in WEBHOOKS),
    _inner((":aa",), r"[\w-]{30}", _BOT),
    _inner((".g",), r"[\w-]{5}\.[\w-]{27}", _DISCORD),
    _inner(("q~",), "", _AZURE),
    Rule(("private key",), "", _private_key),
)
