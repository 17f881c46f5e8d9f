"""Add a lesson to an instruction file of the project, which agents then read by themselves."""

from __future__ import annotations

from pathlib import Path

from deja.errors import DejaError
from deja.index.lessons import table
from deja.recall.lessons.current import Told
from deja.recall.lessons.written import SHARED
from deja.store.repos import find_repository
from deja.text.markdown import plain
from deja.text.safe import quoted


def instruction_file(cwd: str) -> Path:
    """AGENTS.md, unless the project has only a CLAUDE.md."""
    repository = find_repository(cwd)
    root = Path(repository.checkout if repository else cwd)
    return root / "CLAUDE.md" if (root / "CLAUDE.md").exists() and not (root / SHARED).exists() else root / SHARED


def as_item(told: Told) -> str:
    """One item of a Markdown list."""
    texts = {part: quoted(text) for part, text in told.texts.items()}
    if told.lesson.kind == table.INSTRUCTION:
        words = texts[table.WORDS]
        return f"- {words[0].upper()}{words[1:]}."
    where = f" in `{quoted(told.folder)}/`" if told.folder else ""
    outcome = "is refused" if told.lesson.kind == table.REFUSAL else "fails"
    parts = [f"- `{told.brief(texts[table.COMMAND])}` {outcome}{where}"]
    parts[0] += f' with "{texts[table.ERROR]}".' if told.error else "."
    parts += [plain(texts[table.REASON])] if table.REASON in texts else []
    parts += [f"What worked: `{told.brief(texts[table.REMEDY])}`."] if table.REMEDY in texts else []
    return " ".join(parts)


def append(path: Path, item: str) -> None:
    """At the end, with the file's own line ends. Nothing that is there changes."""
    before = path.read_bytes() if path.exists() else b""
    if b"\0" in before:
        raise DejaError(f"{path} is not UTF-8 text; save it as UTF-8, or add the line by hand")
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    last = before.rstrip().rpartition(b"\n")[2]
    wanted = 0 if not last else 1 if last.lstrip().startswith(b"- ") else 2
    present = before[len(before.rstrip()) :].count(b"\n")
    with path.open("ab") as file:
        file.write(newline * (wanted - present) + item.encode() + newline)
