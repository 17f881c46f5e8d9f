"""Load the hook's modules from one file of bytecode. The import system would take longer over them than the query.

`deja install` writes the file beside the other bytecode. It only ever saves time: a module whose source has changed
since, or that it lacks, is imported as usual. The file is the length of its contents, in four bytes; the contents;
and each module's code.
"""

from __future__ import annotations

import builtins
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

os = __import__("nt" if sys.platform == "win32" else "posix")
ROOT = __file__[: -len("/deja/hook/preload.py")]  # the folder that holds the package
FILE = f"{ROOT}/deja/__pycache__/hook.{sys.hexversion:x}.bundle"

Entry = tuple[str, tuple[int, int], int, int]  # the source's path below ROOT, its stamp, its code's start and length


def stamp(path: str) -> tuple[int, int]:
    status = os.stat(f"{ROOT}/{path}")
    return status.st_mtime_ns, status.st_size


class _Bundle:
    def __init__(self) -> None:
        self.file = open(FILE, "rb", buffering=0)  # noqa: SIM115 - open for as long as the process lasts
        length = int.from_bytes(self.file.read(4), "big")
        self.entries: dict[str, Entry] = dict(marshal.loads(self.file.read(min(length, 1 << 20))))
        self.start, self.usual = 4 + length, builtins.__import__

    def __call__(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """In place of `__import__`, down to its arguments' names. deja imports from its modules by whole names."""
        if name not in self.entries or not fromlist or level:
            return self.usual(name, globals, locals, fromlist, level)
        module = self.module(name)
        for part in fromlist if hasattr(module, "__path__") else ():
            if not hasattr(module, part):
                self.module(f"{name}.{part}")
        return module

    def module(self, name: str) -> ModuleType:
        if name in sys.modules:
            return sys.modules[name]
        above, _, last = name.rpartition(".")
        package = self.module(above)
        try:
            path, stamped, start, length = self.entries[name]
            self.file.seek(self.start + start)
            code = marshal.loads(self.file.read(length)) if stamp(path) == stamped else None
        except (KeyError, OSError, EOFError, TypeError, ValueError):
            code = None
        if code is None:
            self.usual(name)
            return sys.modules[name]
        module = sys.modules[name] = type(sys)(name)
        if path.endswith("/__init__.py"):
            module.__path__ = [f"{ROOT}/{path.rpartition('/')[0]}"]
        try:
            exec(code, vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        setattr(package, last, module)
        return module


def install() -> None:
    try:
        builtins.__import__ = _Bundle()
    except (OSError, EOFError, TypeError, ValueError):
        pass
