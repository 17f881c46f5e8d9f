"""Load the hook's modules from one file of bytecode. Finding and opening each takes longer than the query.

`deja install` writes the file beside the other bytecode. It only ever saves time: a module whose source has changed
since, or that it lacks, is imported as usual.
"""

from __future__ import annotations

import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

os = __import__("nt" if sys.platform == "win32" else "posix")
ROOT = __file__[: -len("/deja/hook/preload.py")]  # the folder that holds the package
FILE = f"{ROOT}/deja/__pycache__/hook.{sys.hexversion:x}.preload"

Entry = tuple[str, tuple[int, int], bytes]  # the source's path below ROOT, its stamp, and its marshalled code


def stamp(path: str) -> tuple[int, int]:
    status = os.stat(f"{ROOT}/{path}")
    return status.st_mtime_ns, status.st_size


class _Importer:
    def __init__(self, entries: dict[str, Entry]) -> None:
        self.entries = entries

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        entry = self.entries.get(name)
        try:
            if entry is None or stamp(entry[0]) != entry[1]:
                return None
        except OSError:
            return None
        spec: ModuleSpec = type(__spec__)(name, self)  # type: ignore[arg-type]
        if entry[0].endswith("/__init__.py"):
            spec.submodule_search_locations = [f"{ROOT}/{entry[0].rpartition('/')[0]}"]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(self.entries[module.__name__][2]), vars(module))


def install() -> None:
    try:
        with open(FILE, "rb", buffering=0) as file:
            sys.meta_path.insert(0, _Importer(dict(marshal.loads(file.readall()))))
    except (OSError, EOFError, TypeError, ValueError):
        pass
