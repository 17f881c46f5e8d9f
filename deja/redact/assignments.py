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
    (?P<sign>(?:\??:\ ?[&A-Za-z][\w\[\]|'.\ ]{{1,24}}?|\ string|\[\d{{0,4}}\])\ =\ (?=["'`])  # after a type
      | [ \t]{{0,24}}(?:(?:===?|!==?|\|\||\?\?)(?=\ ?["'])|=>|:=|%3D|\?=|:-(?=\w)|=(?!=)|:(?!:)|：))
    (?:\*\*(?=\s)|__(?=\s))?(?P<gap>[ \t]{{0,24}})
    (?: [|>][-+]?\r?\n[ \t]{{1,24}} | \r?\n\ {{1,24}}value:\x20  # on the next line
      | \r?\n[ \t]{{1,24}}(?=["'][^\n:]{{1,200}}(?:\n|$)) )?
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
_GROUPS = Lazy(r"[a-z]{4}(?: [a-z]{4}){3}(?=[ \t]{0,8}(?:$|[\r\n#]))")  # an app password, as it is shown
_NEXT_FIELD = Lazy(r"[,;]? {1,8}(?:\(|\w{1,20}[:=] ?\w)")
_DOTTED = Lazy(r"(?!(?:self|this|env|process|config|cfg|settings|args|var|os)\.)[a-z\d]+(?:\.[a-z\d]+)+$")
_SETTER = Lazy(
    r"(?i)(?:^|\.)(?:set|with|hash|check|verify|compare)?_?"
    r"(?:password|passwd|api_?key|secret|(?:access|auth|api)?_?token)$"
)
_LOOKUP = Lazy(
    r"(?i)(?:env|get|fetch|define|set|put|add|fill|type|config|property|header|default)\w*\(\s*\\?[\"'][#\w.-]*$"
)
_TABLE_RULE = Lazy(r"[^\n]{1,200}\n *\|[-:| ]{3,400}(?=\n)")


def _assigned(text: str, start: int, end: int) -> Iterator[Span]:
    if not (found := _ASSIGNMENT.re.match(text, end)):
        return
    name = names.around(text, start, found.end("tail"))
    start = found.end("tail") - len(name)
    hint = names.hint_in_sentence(text, start, name)
    if not hint or not (value := values.read(text, found.end())):
        return
    tight = found["sign"] == "=" and not found["gap"]
    if tight and not value.quoted:
        value = _shell_value(text, start, name, value)
    hint = _weighed(hint, name, text[max(0, start - 3) : start], found, value)
    if not values.fits(value, hint) or (hint is Hint.TOKEN and _is_setting(name, value)):
        return
    word = value.text
    if value.quoted or hint < Hint.SECRET:
        stand_in = _repeats(name, word) or (not value.quoted and _is_variable(word))
        if (
            not stand_in
            or (value.quoted and word == "password")
            or (name.isupper() and word.islower() and word.isalpha())
        ):
            yield values.span(text, value)
    elif hint is Hint.PASSWORD and (groups := _GROUPS.re.match(text, value.start)):
        yield groups.span()
    elif _is_literal(text, name, value, tight):
        yield values.span(text, value)
    elif hint is Hint.PASSWORD and (phrase := values.phrase(text, value)):
        yield phrase


def _weighed(hint: Hint, name: str, before: str, found: re.Match[str], value: Value) -> Hint:
    """The name's hint, corrected for syntax that only looks like an assignment."""
    sign, gap, closers = found["sign"], found["gap"], found["closers"]
    opener = found.string[found.end() : found.end() + 1]
    # The value's quote closes the string that holds the name: `input("Password: ")`, `"token=" + token`.
    closes = value.text[:1] in " ),;]}+" or (sign == ":" and before.endswith(opener))
    if opener in "\"'`" and not closers and closes:
        return Hint.NONE
    if sign == " :" and before.startswith("? "):  # one arm of a conditional
        return Hint.NONE
    if name == "PASS":  # a test's verdict, unless it is an env line
        return Hint.PASSWORD if sign == "=" and not gap and not value.text.isdigit() else Hint.NONE
    if sign == ":" and (before.endswith("/") or not (gap or closers or value.quoted)):  # /etc/passwd:12, secret:read
        return min(hint, Hint.KEY if before.endswith(("/", ":")) else Hint.TOKEN)
    if "==" in sign or "!=" in sign or (sign == "=" and gap):  # a comparison, or an empty value and the next word
        return min(hint, Hint.TOKEN)
    if name == "token" and value.quoted and len(value.text) > 13 and " " not in value.text:
        return Hint.SECRET
    return hint


def _shell_value(text: str, start: int, name: str, value: Value) -> Value:
    """In an env line, dots make no attribute, and the quotes of `-e "PASS=two words"` hold the value too."""
    if text.endswith(('-e "', "-e '", '--env "', '- "'), 0, start):
        rest, closed, _ = text[value.start : value.start + 100].partition(text[start - 1])
        if closed and "\n" not in rest:
            return Value(rest, value.start, value.start + len(rest), quoted=True)
    return value._replace(quoted=True) if name.isupper() and _DOTTED.re.match(value.text) else value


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
        return not _repeats(name, word) and not _is_variable(word) and (word == "secret" or not values.is_remark(word))
    if name.isupper() and word in ("password", "secret", "example", "pass"):
        return bool(_END_OF_LINE.re.match(text, value.end))
    if _is_variable(word) or _repeats(name, word) or (values.is_remark(word) and word != "secret"):
        return False
    if len(word) < 4 or (word == "secret" and word in name.lower()):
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
    hint, form, position = names.hint(name), found.lastgroup, found.end()
    if not hint or name == "PASS":
        return
    line = line_before(text, start, 80)
    value = values.read(text, position)
    if form == "element":
        content = text[position : position + 204].partition("<")[0].removesuffix("]]>")
        value = Value(content, position, position + len(content), quoted=True) if "<" in line else None
    elif form == "cell":
        hint = min(hint, Hint.TOKEN) if "|" in line else Hint.NONE
    elif found["argument"] == "(":
        if not _SETTER.re.search(name):
            hint = Hint.KEY
        elif name.lower().endswith(("token", "secret")):
            hint = min(hint, Hint.TOKEN)
    elif form == "argument" and not (name.startswith("-") or _LOOKUP.re.search(line) or found[form].endswith("(")):
        hint = Hint.KEY  # the next item of a list of names
    if not value or not values.fits(value, hint) or value.text.startswith("-") or _repeats(name, value.text):
        return
    if form == "pair" and found[form][1:] == ">" and not values.is_mixed(value.text):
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
            alone = value and text[value.end : value.end + 40].lstrip("`* ").startswith("|")
            if value and alone and values.fits(value, Hint.PASSWORD) and not values.is_ordinary(value.text):
                yield value.start, value.end


RULES = (
    Rule(
        (*names.STEMS, *words.FOREIGN),
        rf"{_TAIL}{_CLOSERS}(?:[ \t]{{0,24}}(?:[:=：]|%3d|[!?|][=?|])|\?:| string =|\[\d{{0,4}}\] =)",
        _assigned,
    ),
    Rule(
        names.STEMS,
        rf"""{_TAIL}(?:[\\"'>]|</key>|\(["']|,?\s{{0,40}}[\\"']{{0,2}}(?:value|content|\\n)|[`*]{{0,2}} {{1,24}}\|)""",
        _beside,
    ),
    Rule(("password",), r"\*{0,2} {0,40}\|", _column),
)
