"""Where each agent keeps its history. Every search by hand looks there for news, so no reader is imported here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from deja.sources.base import Source
from deja.system import host

CLINE_MESSAGES = ".messages.json"
CURSOR_TRANSCRIPTS = "/agent-transcripts"
_TASK_HISTORY = "/api_conversation_history.json"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")


class Claude(Source):
    name = "claude"
    label = "Claude Code"
    version = 2
    depth = 5
    endings = (".jsonl",)
    resumes = "claude --resume {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        usual, xdg = _folder_from(env, "CLAUDE_CONFIG_DIR", ".claude"), _folder_from(env, "XDG_CONFIG_HOME", ".config")
        return [os.path.join(usual, "projects"), os.path.join(xdg, "claude", "projects")]

    def enters(self, folder: str) -> bool:
        return not folder.endswith(("/tool-results", "/model-calls", "/memory"))


class Codex(Source):
    name = "codex"
    label = "Codex"
    version = 2
    depth = 3
    endings = (".jsonl", ".jsonl.zst")
    resumes = "codex resume {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        home = _folder_from(env, "CODEX_HOME", ".codex")
        return [os.path.join(home, "sessions"), os.path.join(home, "archived_sessions")]


class Gemini(Source):
    name = "gemini"
    label = "Gemini CLI"
    version = 2
    depth = 3
    resumes = "gemini --resume {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return [os.path.join(_folder_from(env, "GEMINI_CLI_HOME", ""), ".gemini", "tmp")]

    def enters(self, folder: str) -> bool:
        above = os.path.dirname(folder)
        return above.endswith((".gemini/tmp", "/chats")) or folder.endswith("/chats")

    def wants(self, path: str) -> bool:
        return path.endswith((".jsonl", ".json")) and "chats" in path.split("/")[-3:-1]


class Opencode(Source):
    name = "opencode"
    label = "opencode"
    version = 2
    has_log = True
    resumes = "opencode --session {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        folder = os.path.join(_folder_from(env, "XDG_DATA_HOME", ".local/share"), "opencode")
        named = env.get("OPENCODE_DB", "")
        return [os.path.join(folder, named) if named and named != ":memory:" else folder]

    def wants(self, path: str) -> bool:
        return os.path.basename(path).startswith("opencode") and path.endswith(".db")  # one for each release channel


class Qwen(Source):
    name = "qwen"
    label = "Qwen Code"
    version = 2
    depth = 3
    resumes = "qwen --resume {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        variable = "QWEN_RUNTIME_DIR" if env.get("QWEN_RUNTIME_DIR") else "QWEN_HOME"
        return [os.path.join(_folder_from(env, variable, ".qwen"), "projects")]

    def enters(self, folder: str) -> bool:
        above = os.path.dirname(folder)
        return above.endswith(("/projects", "/chats", "/subagents")) or folder.endswith(("/chats", "/subagents"))

    def wants(self, path: str) -> bool:
        *folders, name = path.split("/")[-3:]
        return name.partition(".")[2] == "jsonl" and ("chats" in folders or "subagents" in folders)


class Copilot(Source):
    name = "copilot"
    label = "Copilot CLI"
    version = 2
    depth = 1
    resumes = "copilot --resume={}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return [os.path.join(_folder_from(env, "COPILOT_HOME", ".copilot"), "session-state")]

    def wants(self, path: str) -> bool:
        is_flat = os.path.dirname(path).endswith("/session-state")  # as the first versions kept them
        return path.endswith(".jsonl" if is_flat else "/events.jsonl")


class Pi(Source):
    name = "pi"
    label = "pi"
    version = 2
    depth = 1
    endings = (".jsonl",)
    resumes = "pi --session {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        if env.get("PI_CODING_AGENT_SESSION_DIR"):
            return [_folder_from(env, "PI_CODING_AGENT_SESSION_DIR", "")]
        return [os.path.join(_folder_from(env, "PI_CODING_AGENT_DIR", ".pi/agent"), "sessions")]


class Aider(Source):
    name = "aider"
    label = "aider"
    version = 2
    endings = (".md",)
    resumes = "aider --restore-chat-history"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        named = os.path.expanduser(env.get("AIDER_CHAT_HISTORY_FILE") or ".aider.chat.history.md")
        return list(dict.fromkeys(os.path.join(folder, named) for folder in (*checkouts, _user_home(env))))


class Cursor(Source):
    name = "cursor"
    label = "Cursor"
    version = 2
    depth = 4
    resumes = "cursor-agent --resume {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return [cursor_database(env), os.path.join(_folder_from(env, "CURSOR_DATA_DIR", ".cursor"), "projects")]

    def enters(self, folder: str) -> bool:
        return os.path.dirname(folder).endswith("/projects") or f"{CURSOR_TRANSCRIPTS}/" in f"{folder}/"

    def wants(self, path: str) -> bool:
        return path.endswith("/state.vscdb") or (path.endswith(".jsonl") and f"{CURSOR_TRANSCRIPTS}/" in path)

    def companions(self, path: str) -> Sequence[str]:
        return () if path.endswith(".jsonl") else (path + "-wal",)


class Cline(Source):
    name = "cline"
    label = "Cline"
    version = 2
    depth = 1
    endings = (CLINE_MESSAGES, _TASK_HISTORY)

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        data = _folder_from(env, "CLINE_DATA_DIR", os.path.join(_folder_from(env, "CLINE_DIR", ".cline"), "data"))
        sessions = _folder_from(env, "CLINE_SESSION_DATA_DIR", os.path.join(data, "sessions"))
        return [sessions, os.path.join(data, "tasks"), *_task_roots(env, "saoudrizwan.claude-dev")]

    def resume(self, session: str) -> list[str]:
        return [] if session.isdecimal() else ["cline", "--id", session]  # a task is reopened in the editor


class Roo(Source):
    name = "roo"
    label = "Roo Code"
    version = 2
    depth = 1
    endings = (_TASK_HISTORY,)

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        return _task_roots(env, "rooveterinaryinc.roo-cline")


class Goose(Source):
    name = "goose"
    label = "Goose"
    version = 2
    has_log = True
    endings = ("/sessions.db",)
    resumes = "goose session --resume --session-id {}"

    def roots(self, env: Mapping[str, str], checkouts: Sequence[str]) -> list[str]:
        data = os.path.join(_folder_from(env, "XDG_DATA_HOME", ".local/share"), "goose")
        if env.get("GOOSE_PATH_ROOT"):
            data = os.path.join(_folder_from(env, "GOOSE_PATH_ROOT", ""), "data")
        return [os.path.join(data, "sessions", "sessions.db")]


def _user_home(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def _folder_from(env: Mapping[str, str], variable: str, default: str) -> str:
    """The folder that a relocation variable names, or `default` under the user's home."""
    return os.path.abspath(os.path.expanduser(env.get(variable) or os.path.join(_user_home(env), default)))


def _editor_folder(env: Mapping[str, str], editor: str) -> str:
    """Where VS Code, or an editor derived from it, keeps one user's state."""
    return os.path.join(_folder_from(env, *host.settings_folder()), editor, "User")


def cursor_database(env: Mapping[str, str]) -> str:
    return os.path.join(_editor_folder(env, "Cursor"), "globalStorage", "state.vscdb")


def _task_roots(env: Mapping[str, str], extension: str) -> list[str]:
    remote = os.path.join(_user_home(env), ".vscode-server/data/User")
    users = [*(_editor_folder(env, name) for name in _EDITORS), remote]
    return [os.path.join(user, "globalStorage", extension, "tasks") for user in users]


SOURCES = (Claude, Codex, Gemini, Opencode, Qwen, Copilot, Pi, Aider, Cursor, Cline, Roo, Goose)
