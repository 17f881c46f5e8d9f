"""What may be said of another project's fix: its commands, and the sentences that name the error or the remedy.

Whatever could tell whose work it was is left out of both, unless the asker's own text has it already.
"""

from __future__ import annotations

from deja.shell.outcomes import resolution, worked
from deja.store import aliases, history, ids
from deja.store.scope import Scope
from deja.text.english.stems import stem
from deja.text.english.vocabulary import GENERIC, is_ordinary, listed
from deja.text.terms import terms

LEFT_OUT = "…"
LONG_LITERAL = 32  # characters in a word, or between quotes
TURNS = 3  # from the error on, in which the remedy is looked for

_EDGES = "\"'`()[]{}<>,;:.!?*“”‘’"
_JOINTS = ("|", "&&", "||", ";")
_SYSTEM_FOLDERS = ("/dev/", "/proc/", "/sys/")
_TOOL_FILES = frozenset("cfg conf ini js json lock mod toml txt yaml yml".split())  # any other may be data, or a domain
_LOCAL_DOMAINS = ("internal", "local", "localdomain", "cloud")
_NO_HOSTS = ("localhost", "zsh", "eval)")  # before a colon and a number. The last two open the errors of zsh.
_BEFORE_HOST = frozenset("-h -H --host --hostname --server ssh sftp mosh ping telnet".split())


class Lender:
    def __init__(self, scope: Scope, project: int, record: int, error: str, asked: str) -> None:
        """`record` is where the lender met the `error`; `asked` is the text in which it has come again."""
        self._asked, self._error_words = asked.lower(), set(_parts(error))
        self._error = {term for term in terms(error) if not (term.isdigit() or listed(term, GENERIC))}
        conversation, turn, _ = ids.locate_record(record)
        ahead = (record, ids.record_range(conversation, turn, turn + TURNS - 1)[1])
        work = history.earliest(scope, ahead, history.WORK, 400)
        self.commands: set[int] = set()  # the records of those that ended a failure, other than its mere repeat
        if work and work[0].id == record and (ended := resolution(work, 0))[1] is not None:
            trouble, *work = work[ended[0] : ended[1] + 1]
            self.commands = {step.id for step in work if worked(step) and step.text != trouble.text}
        self._remedy = set(_parts(" ".join(step.text[:600] for step in work if not step.outcome)))
        labels = [name.partition("/")[2] for name in aliases.names(scope.store.db, project, "remote")]
        labels += [path.rpartition("/")[2] for path in aliases.names(scope.store.db, project, *aliases.PATH_KINDS)]
        labels.append(scope.store.project(project).name)
        parts = {part for label in labels for part in _parts(label) if len(part) > 2 and not is_ordinary(part)}
        self._names = {" ".join(_parts(label)) for label in labels if _parts(label)}
        self._names |= parts.difference(_parts(asked[:20_000]))

    def said(self, text: str) -> str:
        """The part of some speech, on one line, that may cross; often none."""
        return " ".join(self._masked(sentence) for sentence in _sentences(text) if self._is_about_the_fix(sentence))

    def ran(self, command: str) -> str:
        for quote in "\"'":
            pieces = command.split(quote)
            pieces[1::2] = [LEFT_OUT if len(piece) > LONG_LITERAL else piece for piece in pieces[1::2]]
            command = quote.join(pieces)
        return self._masked(command)

    def form_of(self, command: str) -> str:
        """A command less what it worked on: its programs, subcommands and flags, and what the error names."""
        kept, leading, quote = [], True, ""
        for word in self.ran(command).split():
            name, equals, value = word.partition("=")
            if not (word[0] == "-" or (equals and name.isupper())) or quote:
                name, equals, value = "", "", word
            plain = not quote and value.islower() and all(map(str.isalnum, value.split("-")))
            leading = word in _JOINTS or (leading and (plain or name.isupper()))
            is_form = plain and not equals and (leading or is_ordinary(stem(value)))
            kept.append(word if is_form or self._error_words.issuperset(_parts(value)) else name + equals + LEFT_OUT)
            for mark in [character for character in word if character in "\"'"]:
                quote = "" if mark == quote else quote or mark
        return " ".join(kept)

    def _is_about_the_fix(self, sentence: str) -> bool:
        shared = self._error.intersection(terms(sentence))
        if len(shared) > 1 or not all(map(is_ordinary, shared)):
            return True
        return any((code := _parts(span)) and self._remedy.issuperset(code) for span in sentence.split("`")[1::2])

    def _masked(self, text: str) -> str:
        words = text.split()
        for i, (before, word) in enumerate(zip(["", *words], words, strict=False)):
            name, equals, value = word.partition("=")
            if not equals or self._is_private(name.strip(_EDGES)):
                name, value = "", word
            core = value.strip(_EDGES).lstrip("…")
            is_host = before.strip(_EDGES) in _BEFORE_HOST or name.lower().endswith(("host", "hostname"))
            called = f"{core}(" in value and core.replace(".", "_").isidentifier() and not self._is_a_name(core)
            if core and not called and (self._is_private(core) or (is_host and core[0] != "-" and core != "localhost")):
                words[i] = f"{name}=" * bool(name) + value.replace(core, LEFT_OUT)
        return " ".join(words)

    def _is_a_name(self, word: str) -> bool:
        spaced = f" {' '.join(_parts(word))} "
        return any(f" {name} " in spaced for name in self._names)

    def _is_private(self, word: str) -> bool:
        """A project's name, a path, a host or a long literal."""
        if self._is_a_name(word):
            return True
        if not word or word.lower() in self._asked or word.startswith(_SYSTEM_FOLDERS):
            return False
        if "/" in word or "\\" in word or "@" in word.rstrip("0123456789.^~").removesuffix("latest")[1:-1]:
            return True
        digits = sum(map(str.isdigit, word))
        if len(word) > LONG_LITERAL or (digits > 5 and len(word) > 11):
            return True
        host, _, port = word.partition(":")
        if port.isdigit() and not host.isdigit() and host not in _NO_HOSTS:
            return True
        *labels, last = host.lower().split(".")
        if last.isdigit():
            return len(labels) == 3 and host not in ("127.0.0.1", "0.0.0.0")
        dotted = len(labels) > 1 or 1 < len(last) < 5 or last in _LOCAL_DOMAINS
        return bool(labels) and last.isalpha() and dotted and last not in _TOOL_FILES


def _parts(text: str) -> list[str]:
    return "".join(character if character.isalnum() else " " for character in text.lower()).split()


def _sentences(text: str) -> list[str]:
    found = [""]
    for word in text.split():
        found[-1] += f" {word}"
        if word.rstrip("\"')").endswith((".", "!", "?", "。")) and not found[-1].count("`") % 2:
            found.append("")
    return [sentence.strip() for sentence in found if sentence]
