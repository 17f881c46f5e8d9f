"""Seeded damage to text, to JSON and to files. Most of a sample stays, so that a reader gets far enough to trip."""

import copy
import json
import sqlite3
from contextlib import closing, suppress

import zstandard

LONG = 60_000  # characters to which a piece is repeated: enough for quadratic work to pass the cap on time

PIECES = [
    *"\0\t\r\n \"'`\\/|&;<>()[]{}$#*-=:,.~%?!_@",
    *("\ud800", "\ufeff", "\u2028", "\x85", "\xa0", "\x1b[31m", "İ", "ß", "²", "٣", "語", "😀", "e\u0301", "\r\n"),
    *("```", "---", "\n# ", "\n- ", "<!--", "<<EOF\n", "$(", "&&", "2>&1", "../", "error: ", "Exit code ", "://"),
    *("9" * 5000, "-1", "0", "password=", "<deja-recall>", "<system-reminder>", "*** Update File: ", "@@"),
]
VALUES = [
    *(None, True, False, 0, 1, -1, 1.5, 2**31, 2**63 - 1, 2**63, -(2**63), 10**30, 1e308, float("nan")),
    *("", " ", "x", "/", "\0", "\ud800", "{", "[]", "null", "0000-00-00T00:00:00Z", "9999-12-31T23:59:59-23:00"),
    *([], [[]], [None], [""], [{}], {}, {"": ""}, {"text": 3}, {"type": "text"}),
]


def of_text(text, chance):
    start = chance.choice((0, len(text), *[chance.randint(0, len(text))] * 4))
    end = min(len(text), start + chance.choice((1, 2, 5, 20, 200)))
    piece, span = chance.choice(PIECES), text[start:end]
    which = chance.random()
    if which < 0.08:
        unit = chance.choice((piece, span or piece, piece + chance.choice(PIECES), span[:3] + piece))
        return text[:start] + unit * (LONG // len(unit)) + text[start:]
    if which < 0.16:
        return chance.choice((text[:start], text[start:]))
    return text[:start] + chance.choice(("", piece, piece + span, span * 2)) + text[end:]


def of_value(value, chance):
    """One node of a JSON value is changed, dropped, doubled, or swapped for another of the same value's."""
    root = [copy.deepcopy(value)]
    slots = list(_slots(root))
    holder, key = chance.choice(slots)
    old, which = holder[key], chance.random()
    if isinstance(old, str) and which < 0.45:
        holder[key] = _of_string(old, chance)
    elif which < 0.75 or holder is root:
        holder[key] = copy.deepcopy(chance.choice(VALUES))
    elif which < 0.85:
        other, its = chance.choice([slot for slot in slots if slot[1] == key] * 20 + slots)
        holder[key] = copy.deepcopy(other[its])
    elif isinstance(holder, list) and which < 0.93:
        holder.insert(key, copy.deepcopy(old))
    else:
        del holder[key]
    return root[0]


def of_bytes(data, chance):
    """As a crash, a bad disk or a careless merge leaves a file."""
    lines, at = data.splitlines(True) or [b""], chance.randint(0, len(data))
    one, other = chance.randrange(len(lines)), chance.randrange(len(lines))
    swapped = [lines[{one: other, other: one}.get(n, n)] for n in range(len(lines))]
    return chance.choice(
        (
            data[:at],
            data[:at] + chance.choice((bytes(64), chance.randbytes(8), b"[" * 5000)) + data[at + 8 :],
            b"".join(lines[:one] + lines[other:]),
            b"".join(lines[:one] + lines[one + 1 :]),
            b"".join(swapped),
            _encoded(of_text(data.decode(errors="replace"), chance)),
        )
    )


def of_content(data, chance):
    """JSON, lines of it, either of them compressed, or any text."""
    if data.startswith(zstandard.FRAME_HEADER) and chance.random() < 0.9:
        with suppress(zstandard.ZstdError):
            return zstandard.compress(of_content(zstandard.ZstdDecompressor().stream_reader(data).read(), chance))
    if chance.random() < 0.85:
        with suppress(ValueError, RecursionError):
            return _dumped(of_value(json.loads(data), chance))
        with suppress(ValueError, RecursionError, IndexError):
            lines = data.splitlines(True)
            at = chance.choices(range(len(lines)), [min(len(line), 2000) for line in lines])[0]
            return b"".join([*lines[:at], _dumped(of_value(json.loads(lines[at]), chance)), *lines[at + 1 :]])
        return _encoded(of_text(data.decode(errors="replace"), chance))
    return of_bytes(data, chance)


def several(mutate, sample, chance):
    for _ in range(chance.choice((1, 2, 4))):
        sample = mutate(sample, chance)
    return sample


def damage(path, chance):
    """Change a file, or some cells of a database."""
    if not (data := path.read_bytes()).startswith(b"SQLite format"):
        path.write_bytes(several(of_content, data, chance))
        return
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        # A row's number is its primary key, which some dumps leave undeclared.
        cells = [cell for cell in _cells(db) if not (cell[1] == "id" and isinstance(cell[2], int))]
        for table, column, old in chance.choices(cells, [min(len(str(cell[2])), 300) for cell in cells], k=3):
            new = chance.choice((None, 0, -1, 2**63 - 1, 1e308, "", "x", b"\xff"))
            if isinstance(old, (str, bytes)) and chance.random() < 0.8:
                new = of_content(old, chance) if isinstance(old, bytes) else of_content(old.encode(), chance)
            cast = "CAST(? AS TEXT)" if isinstance(old, str) and isinstance(new, bytes) else "?"
            with suppress(sqlite3.Error):  # the agent's own constraints forbid it
                db.execute(f'UPDATE "{table}" SET "{column}" = {cast} WHERE "{column}" IS ?', (new, old))


def _cells(db):
    for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        rows = db.execute(f'SELECT * FROM "{table}"')
        yield from ((table, name, old) for row in rows for (name, *_), old in zip(rows.description, row, strict=True))


def _of_string(text, chance):
    """Agents keep JSON in strings too."""
    if text[:1] in ("{", "[") and chance.random() < 0.7:
        with suppress(ValueError, RecursionError):
            return json.dumps(of_value(json.loads(text), chance))
    return of_text(text, chance)


def _slots(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], (dict, list)):
            yield from _slots(holder[key])


def _dumped(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def _encoded(text):
    return text.encode(errors="surrogatepass")
