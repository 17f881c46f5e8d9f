"""A secret's name beside its value: env lines, config files, JSON, XML, tables and code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from deja.redact import names, values, words
from deja.redact.scan import Lazy, Rule, Span, line_before
from deja.redact.values import Hint, Value

_TAIL = r"[\w-]{0,24}"
_CLOSERS = r"""[\\"'`*\]]{0,8}"""
_ASSIGNMENT = Lazy(
    rf"""(?x)(?P<tail>{_TAIL})(?P<closers>{_CLOSERS})
    (?P<sign>(?:\??:\ ?[&A-Za-z][\w\[\]|'.\ ]{{1,24}}?|\ string|\[\d{{0,4}}\])\ =\ (?=["'`])
      | [ \t]{{0,24}}(?:={{2,3}}(?=\ ?["'])|!==?(?=\ ?["'])|=>|:=|%3D|\?=|:-(?=\w)|=(?!=)|:(?!:)|：|(?:\|\||\?\?)(?=\ ["'])))
    (?:\*\*(?=\s)|__(?=\s))?(?P<gap>[ \t]{{0,24}})
    (?P<below>(?:[|>][-+]?\r?\n[ \t]{{1,24}}|\r?\n\ {{1,24}}value:\ )|\r?\n[ \t]{{1,24}}(?=["'][^\n:]{{1,200}}(?:\n|$)))?
    (?:(?:(?:\[\]byte|SecretStr|Secret|String|Some|Buffer\.from|String::from)\(|\[)(?=["']))?"""
)
# The name and the value are neighbours with no sign between them.
_NEIGHBOUR = Lazy(
    rf"""(?x)(?P<tail>{_TAIL})(?:
      (?P<pair>\\?["']?,?(?:\s|\\n){{1,40}}\\?["']?(?i:value|content)\\?["']?\ ?[:=]\ ?|["']>|</key>\s{{0,24}}<string>
        |"\ \{{\s{{1,12}}(?:(?:type|description|sensitive)\b[^\n]{{1,120}}\s{{1,12}}){{0,3}}default\ {{1,12}}=\ )
    | (?P<element>>(?:<!\[CDATA\[)?(?=[^<>\n]{{1,200}}(?:</|\]\]>)))
    | (?P<argument>\\?["']\)?,\ ?(?:default\ ?=\ ?)?(?=\\?["'])|\((?=["'])|["']\)\.(?:fill|type|send_keys)\()
    | (?P<cell>[`*]{{0,2}}\ {{1,24}}\|\ {{1,24}}(?=[^\s|]{{1,200}}\ {{1,40}}\|))
    )"""
)
_END_OF_LINE = Lazy(r"""\}|[ \t]{0,40}(?:$|[\r\n#"'`]|\\[n"])|\.(?:\s|$)""")
_NEXT_FIELD = Lazy(r"[,;]? {1,8}(?:\(|\w{1,20}[:=] ?\w)")
_DOTTED = Lazy(r"(?!(?:self|this|env|process|config|cfg|settings|args|var|os)\.)[a-z\d]+(?:\.[a-z\d]+)+$")
_SETTER = Lazy(r"(?i)(?:^|\.)(?:set|with|hash|check|verify|compare)?_?(?:password|passwd|api_?key|secret|\w*token)$")
_LOOKUP = Lazy(
    r"(?i)(?:env|get|fetch|define|set|put|add|fill|type|config|property|header|default)\w*\(\s*\\?[\"'][#\w.-]*$"
)
_TABLE_RULE = Lazy(r"[^\n]{1,200}\n *\|[-:| ]{3,400}(?=\n)")


def _assigned(text: str, start: int, end: int) -> Iterator[Span]:
    if not (found := _ASSIGNMENT.re.match(text, end)):
        return
    name = names.around(text, start, found.end("tail"))
    hint = names.hint_in_sentence(text, start, name)
    if not hint or not (value := values.read(text, found.end())):
        return
    sign, tight = found["sign"].strip(), found["sign"] == "=" and not found["gap"]
    before = text[max(0, found.end("tail") - len(name) - 1) : found.end("tail") - len(name)]
    if _is_borrowed(found["closers"], before, sign, value, text[found.end() : found.end() + 1]):
        return
    if found["sign"] == " :" and text.endswith("? ", 0, found.end("tail") - len(name) - 1):
        return  # one arm of a conditional
    if name == "PASS":  # a test's verdict, unless it is an env line
        hint = Hint.PASSWORD if tight and not value.text.isdigit() else Hint.NONE
    elif sign == ":" and (before == "/" or not (found["gap"] or found["closers"] or value.quoted)):
        hint = Hint.KEY if before in ("/", ":") else min(hint, Hint.TOKEN)  # /etc/passwd:12, secret:read
    elif "==" in sign or sign == "!=":
        hint = min(hint, Hint.TOKEN)
    elif sign == "=" and found["gap"] and found["sign"] == "=":  # an empty value, then the next word
        hint = min(hint, Hint.TOKEN)
    if tight and not value.quoted:
        value = _shell_value(text, found.end("tail") - len(name), name, value)
    if name == "token" and value.quoted and len(value.text) > 13 and " " not in value.text:
        hint = Hint.SECRET
    if not values.fits(value, hint) or (hint is Hint.TOKEN and _is_setting(name, value)):
        return
    if value.quoted or hint < Hint.SECRET:
        if not (_repeats(name, value.text) or (not value.quoted and _is_variable(value.text))) or (
            name.isupper() and value.text.islower() and value.text.isalpha()
        ):
            yield values.span(text, value)
    elif _is_literal(text, name, value, tight):
        yield values.span(text, value)
    elif hint is Hint.PASSWORD and (phrase := values.phrase(text, value)):
        yield phrase


def _shell_value(text: str, start: int, name: str, value: Value) -> Value:
    """In an env line, dots make no attribute, and the quotes of `-e "PASS=two words"` hold the value too."""
    if text.endswith(('-e "', "-e '", '--env "', '- "'), 0, start):
        rest, closed, _ = text[value.start : value.start + 100].partition(text[start - 1])
        if closed and "\n" not in rest:
            return Value(rest, value.start, value.start + len(rest), quoted=True)
    return value._replace(quoted=True) if name.isupper() and _DOTTED.re.match(value.text) else value


def _is_borrowed(closers: str, before: str, sign: str, value: Value, opener: str) -> bool:
    """Whether the value's quote closes the string that holds the name, as in `input("Password: ")`."""
    if closers or opener not in ("'", '"', "`"):
        return False
    return value.text[:1] in ("", " ", ")", ",", ";", "]", "}", "+") or (before == opener and sign == ":")


def _is_setting(name: str, value: Value) -> bool:
    """Upper-case `*_KEY` constants also name entries of caches and maps."""
    return name.endswith("KEY") and not values.is_random(value.text) and not value.text.isalnum()


def _repeats(name: str, word: str) -> bool:
    """Whether the value is a name or label for the secret: `"password": "Password"`."""
    letters = "".join(filter(str.isalnum, word.lower()))
    return "".join(filter(str.isalnum, name.lower())).endswith(letters) or (
        values.is_name(word) and word.lower().startswith(("x_", "new", "current", "confirm")) and bool(names.hint(word))
    )


def _is_literal(text: str, name: str, value: Value, tight: bool) -> bool:
    """Whether an unquoted value is the secret itself, rather than a variable, a type or the rest of a sentence."""
    word = value.text
    in_code = text[value.end : value.end + 1] in (",", ")")
    if word.isdigit():
        return len(word) > 3
    if values.is_mixed(word) and not _is_variable(word):
        return True
    if values.is_random(word) or (values.is_favourite(word) and not (tight and in_code and word == "root")):
        return True
    if tight and (name.isupper() or name.startswith("-")):
        return not (name.startswith("-") and word.isupper() and values.is_ordinary(word))
    if tight and not in_code:
        return (
            not _repeats(name, word) and not _is_variable(word) and (word == "secret" or not values.is_ordinary(word))
        )
    if name.isupper() and word in ("password", "secret", "example", "pass"):
        return bool(_END_OF_LINE.re.match(text, value.end))
    if _is_variable(word) or _repeats(name, word) or (values.is_ordinary(word) and word != "secret"):
        return False
    if word.endswith(("Str", "String", "Type", "Field", "Input", "Value", "Hash", "_input", "_value", "_hash")):
        return False
    if values.is_name(word) and not name.isupper() and text.endswith("= ", 0, value.start):
        return False
    return bool(_END_OF_LINE.re.match(text, value.end) or _NEXT_FIELD.re.match(text, value.end))


def _is_variable(word: str) -> bool:
    """A variable that holds a secret is nearly always named for it: `new_password2`."""
    stem = word.rstrip("12")
    return (
        (values.is_name(stem) or stem in ("token", "creds"))
        and bool(names.hint(word))
        and not word.lower().startswith(("my", "super"))
    )


def _beside(text: str, start: int, end: int) -> Iterator[Span]:
    if not (found := _NEIGHBOUR.re.match(text, end)):
        return
    name = names.around(text, start, found.end("tail"))
    hint, form = names.hint(name), found.lastgroup
    if not hint or name == "PASS":
        return
    line = line_before(text, start, 80)
    flag = name.startswith("-") and name[1:2] != "_"
    if form == "element":
        rest = text[found.end() : found.end() + 204].partition("<")[0].removesuffix("]]>")
        value = Value(rest, found.end(), found.end() + len(rest), quoted=True)
        if "<" not in line or not values.fits(value, hint) or _repeats(name, rest):
            return
        yield value.start, value.end
        return
    if not (read := values.read(text, found.end())):
        return
    value = read
    if form == "argument":
        if found[form] == "(":
            hint = hint if _SETTER.re.search(name) else min(hint, Hint.KEY)
            hint = min(hint, Hint.TOKEN) if name.lower().endswith(("token", "secret")) else hint
        elif not flag and not _LOOKUP.re.search(line) and found[form][-1] != "(":
            hint = Hint.KEY
    elif form == "cell":
        hint = min(hint, Hint.TOKEN) if "|" in line else Hint.NONE
    if not values.fits(value, hint) or value.text.startswith("-") or _repeats(name, value.text):
        return
    if form == "pair" and text.startswith(">", found.end() - 1) and not values.is_mixed(value.text):
        return  # the label of a form field
    if value.quoted or value.text == "secret" or not (values.is_ordinary(value.text) or _is_variable(value.text)):
        yield values.span(text, value)


def _column(text: str, start: int, end: int) -> Iterator[Span]:
    """The cells under a `Password` heading in a Markdown table."""
    heading = line_before(text, start, 200)
    if heading.lstrip().startswith("|") and (row := _TABLE_RULE.re.match(text, end)):
        cell = re.compile(rf"\n *(?:\|[^|\n]{{0,200}}){{{heading.count('|') - 1}}}\| *([^\n]{{0,400}})")
        position = row.end()
        for _ in range(50):
            if not (found := cell.match(text, position)) or found[1].startswith(("--", ":-")):
                return
            value, position = values.read(text, found.start(1)), found.end()
            if value and values.fits(value, Hint.PASSWORD) and not values.is_ordinary(value.text):
                if text[value.end : value.end + 40].lstrip("`* ").startswith("|"):
                    yield value.start, value.end


RULES = (
    Rule(
        (*names.STEMS, *words.FOREIGN),
        rf"{_TAIL}{_CLOSERS}(?:[ \t]{{0,24}}(?:[:=：]|%3d|[!?|][=?|])|\?:| string =|\[\d{{0,4}}\] =)",
        _assigned,
    ),
    Rule(
        names.STEMS,
        rf"""{_TAIL}(?:[\\"'>]|</key>|\(["']|,?\s{{0,40}}[\\"']{{0,2}}(?:value|content)|,?\s{{0,40}}\\n|[`*]{{0,2}} {{1,24}}\|)""",
        _beside,
    ),
    Rule(("password",), r"\*{0,2} {0,40}\|", _column),
)
