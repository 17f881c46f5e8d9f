"""Secrets known by their place: after flags, in pipes, and as arguments of known programs and functions."""

from __future__ import annotations

from collections.abc import Iterator

from deja.redact import names, values
from deja.redact.scan import Lazy, Rule, Span, line_before
from deja.redact.values import Hint, Value

_WORD = r"""(?:"[^"\n]{1,100}"|'[^'\n]{1,100}'|[^\s"'|;]{1,100})"""
_OPTIONS = r"(?: +-[-\w=]{1,30}){0,6}"
_SQL_VALUE = r"""(?:password )?(?=\\?["']|\w{0,30}\d\w{0,30};)"""
# `auth=("bob", "hunter2")`, `smtp.login("bob", "hunter2")`
_USER_ARGUMENT = r"""s?(?:\(| ?[=:] ?[(\[])["'][^"'\n]{1,80}["'], ?(?=["'][^"'\n]{1,100}["'][)\]])"""
_MYSQL = Lazy(r"\b(?:mysql\w*|mariadb[-\w]*|7za?|unrar|rar)\b")
_HTTP = r"curl|wget|https?|xh"
# By flag, the programs for which it takes a password.
_SHORT_FLAGS = {
    "-p": Lazy(
        r"\bsshpass(?: -[ve])* ?$|\b(?:(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc|cf|fly|crane)"
        r"(?: \S+)? login|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|rabbitmqadmin|twine|evil-winrm|"
        r"unlock-keychain|create-keychain|useradd|rdesktop)\b"
    ),
    "-P": Lazy(r"\b(?:sqlcmd|bcp|[iot]sql|mosquitto_[ps]ub|ipmitool|zip|unzip|ssh-keygen|security import)\b"),
    "-a": Lazy(r"\b(?:redis|valkey|keydb)-(?:cli|benchmark)\b"),
    "-w": Lazy(r"\b(?:ldap[a-z]+|add-(?:generic|internet)-password)\b"),
    "-k": Lazy(r"\bopenssl (?:enc|aes)"),
}
_TAKES_USER = Lazy(rf"\b(?:{_HTTP}|smbclient|rpcclient|lftp|etcdctl)\b")
_AFTER_USER = Lazy(r" (?:-[uU]|--user(?:name)?) ?[\w.@\"'-]+ ?$")
_PASSWORD_LIKE = Lazy(r"[A-Za-z][^\s:/]*")
_USER = Lazy(r"""[ =]{0,4}(\\?["']?)[^\s:%"']{0,100}[:%,]""")
_SECRET_FLAG = Lazy(r"(?=[a-z])[\w.-]{0,40}(?:pass|pw|secret|token|key|auth|cred|psk)")
_LONG_FLAG = Lazy(r"([A-Za-z][\w.-]{1,40})[ \t]{1,8}(?:\\\n {0,24})?(?![-=:|>])")
_SETTING = Lazy(rf"{_OPTIONS} {{1,8}}([\w./:@-]{{1,80}}) {{1,24}}(?:(?:--body|--value|-b)[ =])?(?![-=:|>])")
_GAP = Lazy(r"[ =]{0,8}")
_ECHO = Lazy(rf"""\b(?:echo(?: -[ne])?|printf(?: ["']%s(?:\\n)?["'])?) +({_WORD}) *\| *[^|\n]*$""")
_PIPE = Lazy(rf"""(?:-[ne] |["']%s(?:\\n)?["'] )?({_WORD}) {{0,4}}\| {{0,4}}([^|;&\n]{{1,120}})""")
_READS_SECRET = Lazy(
    r"^(?!(?:sudo )?(?:grep|rg|tee|sed|awk|jq|cat|wc)\b)(?:[\w./-]+ ){0,4}?"
    r"(?:secrets?|login|kinit|cryptsetup|unlock|(?!ch)\w*passwd|env add)(?: |$)"
)
_ENCODES = Lazy(r"base64(?: -w ?0)?\W*$")
_PIN = Lazy(r"(?i)(?:[ _]?code| number)?[\"']? ?(?:is|[:=]) ?[\"']?(\d{4,8})(?![\w.-]\w)\b")


def _command(text: str, position: int) -> str:
    """The simple command up to `position`."""
    command = text[max(0, position - 240) : position].replace("\\\n", " ")
    for separator in ("\n", "&&", "| ", "; "):
        command = command.rpartition(separator)[2]
    return command


def _argument(text: str, position: int, hint: Hint = Hint.PASSWORD) -> Iterator[Span]:
    value = values.read(text, position)
    if not value or not values.fits(value, hint) or value.text.startswith("-"):
        return
    word = value.text
    if value.quoted or word in ("secret", "password", "pass", "test", "example") or not values.is_remark(word):
        yield values.span(text, value)


def _short_flag(text: str, start: int, end: int) -> Iterator[Span]:
    if text.startswith(("-", " -"), end):
        return
    flag, command = text[start + 1 : end], _command(text, start)
    gap = _GAP.re.match(text, end)
    position = gap.end() if gap else end
    if flag == "-p" and position == end and _MYSQL.re.search(command):
        if not text[end : end + 9].partition(":")[0].isdigit() or "docker" not in command:
            yield from _argument(text, end)
    elif flag in _SHORT_FLAGS and _SHORT_FLAGS[flag].re.search(command):
        if not command.lstrip().startswith(("docker run", "docker compose", "podman run", "mkdir", "ssh ")):
            yield from _argument(text, position)
    elif flag == "-p" and _AFTER_USER.re.search(command):
        # Whatever the program, this is a password unless it is a port or a name.
        if (value := values.read(text, position)) and _PASSWORD_LIKE.re.fullmatch(value.text):
            yield from _argument(text, position, Hint.TOKEN)
    elif flag in ("-u", "-U", "-a"):
        yield from _user_flag(text, start, end)


def _user_flag(text: str, start: int, end: int) -> Iterator[Span]:
    """`curl -u bob:hunter2`."""
    if not (user := _USER.re.match(text, end)) or not _TAKES_USER.re.search(_command(text, start)):
        return
    if values.is_random(name := text[user.end(1) : user.end() - 1]) and not text[user.end() : user.end() + 1].isalnum():
        yield user.end(1), user.end(1) + len(name)  # an API key as the user
    quoted = values.read(text, user.start(1)) if user[1] else None
    if quoted and quoted.quoted:
        value = Value(text[user.end() : quoted.end], user.end(), quoted.end, quoted=True)
        if values.fits(value, Hint.PASSWORD):
            yield value.start, value.end
    elif (bare := values.read(text, user.end())) and values.fits(bare, Hint.PASSWORD):
        yield values.span(text, bare)


def _long_flag(text: str, start: int, end: int) -> Iterator[Span]:
    """`--password hunter2`, `-storepass changeit`. With `=` it is an assignment like any other."""
    if (text[start] == "-" and text[max(0, start - 1) : start].isalnum()) or not (
        found := _LONG_FLAG.re.match(text, end)
    ):
        return
    if _SECRET_FLAG.re.match(found[1].lower()):
        yield from _named(text, text[start:end].strip() + found[1], found.end())


def _dockerfile(text: str, start: int, end: int) -> Iterator[Span]:
    """`ENV DB_PASS hunter2`."""
    line = line_before(text, start, 60)
    if line.lstrip().startswith("ENV ") and (
        found := _SETTING.re.match(text, start - len(line) + line.index("ENV") + 3)
    ):
        yield from _named(text, found[1], found.end())


def _setting(text: str, start: int, end: int) -> Iterator[Span]:
    """`npm config set _authToken x`."""
    if (found := _SETTING.re.match(text, end - 1)) and not text[max(0, start - 1) : start].isalpha():
        name = found[1].rpartition("/")[2]
        # "set password rules" is a sentence.
        if not (name.isalpha() and name.islower()) or text.endswith(("config ", "configure "), 0, start):
            yield from _named(text, name, found.end())


def _named(text: str, name: str, position: int) -> Iterator[Span]:
    for start, end in _argument(text, position, names.hint(name)):
        word = text[start:end]
        # Help texts name the argument, and secret stores take a secret's name.
        if not (word.isupper() and word.isalpha()) and not word.startswith("id="):
            yield start, end


def _positional(anchor: str, between: str, gate: str = "") -> Rule:
    """The secret is the argument that follows the anchor and the pattern `between`."""
    pattern = Lazy(f"(?i)(?={gate}){between}")

    def find(text: str, start: int, end: int) -> Iterator[Span]:
        if found := pattern.re.match(text, end):
            yield from _argument(text, found.end())

    return Rule((anchor,), gate, find)


def _piped(text: str, start: int, end: int) -> Iterator[Span]:
    """`echo hunter2 | sudo -S`."""
    offset = max(0, start - 240)
    if text[start:end] != "sudo -s" and (found := _ECHO.re.search(text[offset:start])):
        word = found[1].strip("\"'")
        user = word.partition(":")[0] + ":" if text[start:end] == "chpasswd" else ""
        if not values.is_placeholder(word[len(user) :]):
            position = offset + found.start(1) + found[1].index(word)
            yield position + len(user), position + len(word)


def _piped_to_store(text: str, start: int, end: int) -> Iterator[Span]:
    """`printf hunter2 | docker secret create db -`: whatever the program, its words say that it reads a secret."""
    if not (found := _PIPE.re.match(text, end)):
        return
    word = found[1].strip("\"'").removesuffix("\\n")
    if values.is_placeholder(word) or values.is_remark(word) or word.startswith(("{", "-")):
        return
    if _READS_SECRET.re.search(found[2]) or (_ENCODES.re.match(found[2]) and values.is_mixed(word) and " " not in word):
        position = found.start(1) + found[1].index(word)
        yield position, position + len(word)


def _pin(text: str, start: int, end: int) -> Iterator[Span]:
    if not text[max(0, start - 1) : start].isalpha() and (found := _PIN.re.match(text, end)):
        yield found.span(1)


RULES = (
    Rule((" -p", " -a", " -u", " -w", " -k"), "(?! ?-)", _short_flag),
    _positional("ssh-keygen ", r"[^\n]{0,200}?(?-i:-N) ?"),
    Rule(("--user", "--proxy-user", "--auth", " -su", " -ku", " -sku"), "[ =]", _user_flag),
    Rule(("--", " -"), _SECRET_FLAG.source, _long_flag),
    Rule(
        ("config set ", "configure set ", "secret set ", "set -x ", "set -gx ", "#define "),
        "",
        _setting,
    ),
    Rule(("sudo -s", "chpasswd", "--password-stdin", "--with-token", "--stdin", "--passphrase-fd"), "", _piped),
    Rule(("echo ", "printf "), r"[^|\n]{1,120}\|", _piped_to_store),
    Rule(("_pass", "_password", "_pw", "_secret", "_token", "_key"), " ", _dockerfile),
    Rule(("pin",), r"[ _a-z\"':=]{1,16}\d{4}", _pin),
    _positional("htpasswd", rf"{_OPTIONS}(?: +-\w{{0,4}}n\w{{0,4}}| +-\w{{0,4}}b\w{{0,4}} +{_WORD}) +{_WORD} +"),
    _positional("rabbitmqctl ", rf"(?:add_user|change_password) {_WORD} "),
    _positional("mysqladmin ", r"(?:\S{1,40} ){0,6}?password "),
    _positional("redis-cli ", r"(?:\S{1,40} ){0,6}?auth "),
    _positional("auth ", r"(?-i:(?<=AUTH ))", r"\w{0,30}\d\S{0,30}(?:\n|$)"),
    _positional("getconnection(", r'[^,\n]{1,200}, ?"[^"\n]{1,60}", ?(?=")'),
    _positional("bcrypt.", r"(?:hash|compare|hashpw|checkpw)(?:Sync)?\((?=b?[\"'])"),
    _positional("jwt.", r"(?:sign|verify|encode|decode)\((?:\w{1,40}|\{[^{}\n]{0,200}\}), ?(?=[\"'])"),
    *(_positional(call, _USER_ARGUMENT, r"s?(?:\(| ?[=:] ?[(\[])[\"']") for call in ("auth", "login", "credential")),
    _positional("freerdp ", r"(?:\S{1,60} ){0,8}?/p:"),
    _positional("sudo -s ", r"[^\n<]{1,120}<<< ?"),
    _positional("wpa_passphrase ", rf"{_WORD} "),
    _positional("net user ", rf"{_WORD} (?![/*])(?={_WORD} /|\S{{0,60}}\d)"),
    _positional("/user:", rf"{_WORD} (?![/*])"),
    _positional("-passwd /users/", rf"{_WORD} "),
    _positional("mc alias set ", rf"{_WORD} https?://{_WORD} {_WORD} "),
    _positional("passwd", rf"(?: {_WORD})? <<< ?", r"[^\n<]{1,60}<<<"),
    _positional("vault login ", ""),
    _positional("requirepass ", ""),
    _positional("masterauth ", ""),
    _positional("rootpw", r"[ \t]{1,24}"),
    _positional("sqlplus", rf"{_OPTIONS} \w{{1,30}}/(?=[^@\s]{{1,60}}(?:\s|$))"),
    _positional("convertto-securestring ", r"(?:-String )?(?=[\"'])"),
    _positional("-pass", r"(?:in|out|word)? pass:"),
    _positional("identified by ", _SQL_VALUE),
    _positional("identified with ", rf"\w{{1,40}} by {_SQL_VALUE}"),
)
