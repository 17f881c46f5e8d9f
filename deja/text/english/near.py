"""Words that are near in meaning, from a table that is read a few bytes at a time. Fast zone.

`deja.bench.near_words` makes the table. Its cosines are those of sentence-transformers/all-MiniLM-L6-v2 (Apache-2.0).

    the number of stems   4 bytes
    each stem, in order   STEM bytes, padded with spaces; then where its links begin in the file, in 4 bytes
    one more of those     for where the last stem's links end
    each link             the place of a stem, in 2 bytes; then the cosine in hundredths, in 1
"""

from __future__ import annotations

from deja.system.host import open_promptly, os, read_at
from deja.text import english

TABLE = f"{english.__path__[0]}/near.bin"
STEM, ROW, LINK, HEADER = 14, 18, 3, 4


def neighbours(stem: str) -> list[tuple[str, float]]:
    """The stems nearest to one, each with its cosine, best first. Known opposites are not among them."""
    if len(stem) > STEM or not stem.isascii():
        return []
    table = open_promptly(TABLE)
    try:
        links = _links(table, stem.encode().ljust(STEM))
        return [
            (read_at(table, HEADER + ROW * (high * 256 + low), STEM).decode().rstrip(), cosine / 100)
            for high, low, cosine in zip(links[::LINK], links[1::LINK], links[2::LINK], strict=True)
        ]
    finally:
        os.close(table)


def _links(table: int, wanted: bytes) -> bytes:
    low, high = 0, int.from_bytes(read_at(table, 0, HEADER), "big")
    while low < high:
        middle = (low + high) // 2
        rows = read_at(table, HEADER + ROW * middle, 2 * ROW)
        if rows[:STEM] == wanted:
            start, end = int.from_bytes(rows[STEM:ROW], "big"), int.from_bytes(rows[ROW + STEM :], "big")
            return read_at(table, start, end - start)
        low, high = (middle + 1, high) if rows[:STEM] < wanted else (low, middle)
    return b""
