"""Whether the agent's own instruction files already say what a lesson says."""

from __future__ import annotations

from deja.index.lessons import table
from deja.recall.lessons.current import Told
from deja.store.folders import ancestors, user_home
from deja.store.repos import find_repository, small_text
from deja.system.host import variable
from deja.text.english.orders import WARNINGS, is_negated
from deja.text.terms import whole_terms

SHARED = "AGENTS.md"
COVERED = 0.75  # of an instruction's terms, on one line

# For each agent that does not read the shared file alone: its files in a project, and the user's own.
_FILES = {
    "claude": (("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), "CLAUDE_CONFIG_DIR", ".claude", "CLAUDE.md"),
    "codex": ((SHARED, "AGENTS.override.md"), "CODEX_HOME", ".codex", SHARED),
    "gemini": (("GEMINI.md",), "", ".gemini", "GEMINI.md"),
    "qwen": (("QWEN.md", SHARED), "QWEN_HOME", ".qwen", "QWEN.md"),
    "copilot": ((SHARED, ".github/copilot-instructions.md"), "COPILOT_HOME", ".copilot", "copilot-instructions.md"),
}


class Written:
    """The instruction files that an agent reads in a directory."""

    def __init__(self, cwd: str, agent: str) -> None:
        names, moved_by, folder, own = _FILES.get(agent, ((SHARED,), "", "", ""))
        repository = find_repository(cwd)
        folders = [above for above in ancestors(cwd) if above.startswith(repository.checkout if repository else cwd)]
        texts = [_with_imports(above, name) for above in folders for name in names]
        if own:
            texts.append(_with_imports((moved_by and variable(moved_by)) or f"{user_home()}/{folder}", own))
        self.text = "\n".join(texts)
        self._lines = [line for line in self.text.split("\n") if line.strip()]

    def says(self, told: Told) -> bool:
        if told.lesson.kind == table.INSTRUCTION:
            return self._orders(told.texts[table.WORDS])
        failed, remedy = (told.texts.get(part, "").split() for part in (table.COMMAND, table.REMEDY))
        shape = [word for word in failed[:2] if word.isalpha()] + [w for w in failed[2:] if w.strip("-") in told.error]
        change = [word for word in remedy[:4] if word not in failed]
        for line in [line for line in self._lines if all(word in line for word in shape or failed[:1])]:
            if (change and all(word in line for word in change)) or is_negated(line, WARNINGS):
                return True
        return False

    def _orders(self, words: str) -> bool:
        wanted = whole_terms(words)
        rough = max(wanted, key=len, default="")[:4]  # analysing every line would take longer than all else
        return any(
            len(wanted & whole_terms(line)) >= COVERED * len(wanted) and (is_negated(line) or not is_negated(words))
            for line in self._lines
            if rough in line.lower()
        )


def _with_imports(folder: str, name: str) -> str:
    """A file, and those that it takes in with `@path`."""
    text = small_text(f"{folder}/{name}")
    imported = [word[1:] for word in text.split() if word.startswith("@") and word.endswith(".md")][:10]
    beside = f"{folder}/{name}".rpartition("/")[0]
    paths = [
        user_home() + path[1:] if path[0] == "~" else path if path[0] == "/" else f"{beside}/{path}"
        for path in imported
    ]
    return "\n".join([text, *map(small_text, paths)])
