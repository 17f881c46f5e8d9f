"""Load deja's modules from one file of bytecode. The import system would take longer over them than a query takes.

`deja install` writes the file beside the other bytecode. It only ever saves time: a module whose source has changed
since, or that it lacks, is imported as usual. The file is the length of its contents, in four bytes; the contents;
and each module's code. The contents give for each module's name one text, which loads sooner than a tuple would: its
source's path below ROOT and `stamp`, and its code's start and length.
"""

import builtins
import marshal
import sys

# This module is imported in the slow way, so it does without `__future__`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

os = __import__("nt" if sys.platform == "win32" else "posix")
ROOT = __file__[: -len("/deja/preload.py")]  # the folder that holds the package
FILE = f"{ROOT}/deja/__pycache__/modules.{sys.hexversion:x}.bundle"


def stamp(path: str) -> str:
    status = os.stat(f"{ROOT}/{path}")
    return f"{status.st_mtime_ns}:{status.st_size}"


class Bundle:
    """Serves the imports of a `with` block, which must not fork or start a thread."""

    def __enter__(self) -> "Bundle":
        self.usual, self.file = builtins.__import__, None
        self.contents: dict[str, str] = {}
        try:
            self.file = open(FILE, "rb", buffering=0)
            length = int.from_bytes(self.file.read(4), "big")
            self.start, self.contents = 4 + length, dict(marshal.loads(self.file.read(min(length, 1 << 20))))
            builtins.__import__ = self.load
        except (OSError, EOFError, TypeError, ValueError):
            pass
        return self

    def __exit__(self, *_: object) -> None:
        builtins.__import__ = self.usual
        if self.file:
            self.file.close()

    def load(
        self, name: str, globals: "Any" = None, locals: "Any" = None, fromlist: "Any" = (), level: int = 0
    ) -> "Any":
        """In place of `__import__`, down to its arguments' names. deja imports from its modules by whole names."""
        if level or not (fromlist and name.startswith("deja.")):
            return self.usual(name, globals, locals, fromlist, level)
        module = self.module(name)
        for part in fromlist if "__path__" in module.__dict__ else ():
            if not hasattr(module, part):
                self.module(f"{name}.{part}")
        return module

    def module(self, name: str) -> "ModuleType":
        if name in sys.modules:
            return sys.modules[name]
        above, _, last = name.rpartition(".")
        package = self.module(above)
        path, code = self._code(name)
        if code is None or name in sys.modules:  # its package may have imported it
            self.usual(name)
            return sys.modules[name]
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = f"{ROOT}/{path}"
        if path.endswith("/__init__.py"):
            module.__path__ = [module.__file__.rpartition("/")[0]]
        try:
            exec(code, module.__dict__)
        except BaseException:
            del sys.modules[name]
            raise
        setattr(package, last, module)
        return module

    def _code(self, name: str) -> "tuple[str, Any]":
        try:
            path, stamped, start, length = self.contents[name].split()
            if self.file and stamp(path) == stamped:
                self.file.seek(self.start + int(start))
                return path, marshal.loads(self.file.read(int(length)))
        except (KeyError, OSError, EOFError, TypeError, ValueError):
            pass
        return "", None
