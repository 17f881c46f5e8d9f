"""Secrets in URLs, connection strings and HTTP headers."""

from __future__ import annotations

from collections.abc import Iterator

from deja.redact import values
from deja.redact.scan import Lazy, Rule, Span, line_before
from deja.redact.values import Hint

# The password runs to the last `@` that a host follows, since people do not escape `@` or `/`.
_USERINFO = Lazy(r"""([^\s:/"'<>\[\]]{0,100}):([^\s"'`]{1,300})@(?=[\w\[$<{/(%])""")
_TOKEN_USER = Lazy(r"([\w.~%+=-]{16,300})(?::(?:x-oauth-basic)?)?@")
_PORT = Lazy(r"(?:\d{1,5}|\$\{?\w+\}?)[/?#,)\]]")
_NEXT_URL = Lazy(r"@[\w.-]+(?::\d+)?(?:/[\w./-]*)?[?,;)]|@[\w-]+\.[\w.-]+(?::\d+)?/|://")
_GO_DSN = Lazy(r"""[\w.-]:([^\s"'`]{1,100})$""")
_BARE_DSN = Lazy(r"""(?<![^\s"'`=])[\w-]+:([^\s"'`/]+)$""")
_HOST_PORT = Lazy(r"(?!sha)[\w.-]{1,100}:\d{2,5}\b")
_ORACLE = Lazy(r"\w{1,40}/([^\s@]{1,100})@")
_PARAMETER = Lazy(r"[\w%+/=.~-]{16,200}")
_PARAMETER_REST = Lazy(r"[\w%+/=.~-]*")
_HEADER = r"""[\\"'`*\]]{0,4} ?(?:[:=,]|=>)\*{0,2} {0,8}[\\"'`]{0,4}"""
_AUTHORIZATION = Lazy(rf"{_HEADER}(?i:(bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm|ssws|splunk) )?")
_COOKIE_HEADER = Lazy(rf"""{_HEADER}| ["']""")
_COOKIE = Lazy(r""" ?([\w.-]{1,60})=([^\s;"'`\\]{0,200})(;?)""")
_COOKIE_REST = Lazy(r"""[^\s;"'`\\]*(;?)""")
_ATTRIBUTES = ("domain", "path", "expires", "max-age")
_SESSION = Lazy(r"(?i)sess|sid|auth|token|jwt|[cx]srf|login|remember|key|secret")
_PGPASS = Lazy(r"(?:[\w*-]{1,60}):(?:[\w.*-]{1,60}):([^\s:\"']{3,100})(?![^\s\"'])")


def _userinfo(text: str, start: int, end: int) -> Iterator[Span]:
    if (found := _TOKEN_USER.re.match(text, end)) and values.is_random(found[1]):
        yield found.span(1)
    elif found := _USERINFO.re.match(text, end):
        password = found[2]
        if stop := _NEXT_URL.re.search(password):
            password = password[: stop.start()] if stop[0][0] == "@" else ""
        if not _PORT.re.match(password) and not values.is_placeholder(password):
            yield found.start(2), found.start(2) + len(password)


def _go_dsn(text: str, start: int, end: int) -> Iterator[Span]:
    """`bob:hunter2@tcp(db:3306)/shop`."""
    line = line_before(text, start, 120).rpartition("://")[2]
    if (found := _GO_DSN.re.search(line)) and not values.is_placeholder(found[1]):
        yield start - len(found[1]), start


def _bare_dsn(text: str, start: int, end: int) -> Iterator[Span]:
    """`bob:hunter2@db:5432`, but not `app:v2@sha256:12`."""
    found = _BARE_DSN.re.search(line_before(text, start, 120))
    if found and _HOST_PORT.re.match(text, end) and values.is_mixed(found[1]) and not values.is_placeholder(found[1]):
        yield start - len(found[1]), start


def _oracle(text: str, start: int, end: int) -> Iterator[Span]:
    if (found := _ORACLE.re.match(text, end)) and not values.is_placeholder(found[1]):
        yield found.span(1)


def _pgpass(text: str, start: int, end: int) -> Iterator[Span]:
    if (found := _PGPASS.re.match(text, end)) and not values.is_placeholder(found[1]):
        yield found.span(1)


def _parameter(text: str, start: int, end: int) -> Iterator[Span]:
    """Names that are secret only in a URL or a cookie."""
    if (found := _PARAMETER.re.match(text, end)) and values.is_random(found[0].replace("%", "")):
        rest = _PARAMETER_REST.re.match(text, found.end())
        yield end, (rest or found).end()


def _authorization(text: str, start: int, end: int) -> Iterator[Span]:
    if (found := _AUTHORIZATION.re.match(text, end)) and (value := values.read(text, found.end())):
        word = value.text
        plain = (
            values.is_ordinary(word)
            or (word.isupper() and word.isalpha())
            or (values.is_name(word) and word.lower().endswith("token"))
        )
        if values.fits(value, Hint.SECRET if found[1] else Hint.TOKEN) and not plain:
            yield values.span(text, value)


def _bearer(text: str, start: int, end: int) -> Iterator[Span]:
    if (value := values.read(text, end)) and values.fits(value, Hint.TOKEN):
        yield values.span(text, value)


def _cookies(text: str, start: int, end: int) -> Iterator[Span]:
    found = _COOKIE_HEADER.re.match(text, end - text.startswith(" ", end - 1))
    for _ in range(40):
        if not found or not (found := _COOKIE.re.match(text, found.end())):
            return
        name, value, more = found.groups()
        secret = _SESSION.re.search(name) or values.is_random(value) or (len(value) > 5 and values.is_mixed(value))
        if secret and name.lower() not in _ATTRIBUTES and not (values.is_placeholder(value) or values.is_code(value)):
            first = found.start(2)
            if not more and (found := _COOKIE_REST.re.match(text, found.end())):
                yield first, found.start(1)
                more = found[1]
            else:
                yield first, first + len(value)
        if not more:
            return


RULES = (
    Rule(("://", ":\\/\\/"), r"(?=[^\s/]{0,300}[:@])\S{0,401}@", _userinfo),
    Rule(("@tcp(", "@unix("), "", _go_dsn),
    Rule(("@",), _HOST_PORT.source, _bare_dsn),
    Rule(("jdbc:oracle:thin:", "sqlplus "), "", _oracle),
    Rule((":5432:", ":5433:", ":6432:"), "", _pgpass),
    Rule("sig= signature= ?key= &key= ?code= &code= appid= jsessionid= session_id= phpsessid=".split(), "", _parameter),
    Rule(("authorization",), r"""[\\"'`*\]]{0,4} ?[:=,]""", _authorization),
    Rule(("bearer ",), "", _bearer),
    Rule(("cookie", " -b "), r"""[\\"'`*\]:=, ]""", _cookies),
)
