"""Compile the package ahead of its first use, and write the file that `deja.preload` reads."""

from __future__ import annotations
import __future__

import ast
import compileall
import marshal
import os
from contextlib import suppress
from pathlib import Path
from types import CodeType

from deja import preload
from deja.system.files import move

PACKAGE = Path(preload.ROOT, "deja")
# Where the hook's modules are, and those that searches and the worker add. Each process reads only what it imports.
FAST_ZONE = ("errors.py", *(f"{name}/**/*.py" for name in "evidence hook recall records shell system text".split()))
FAST_ZONE += ("store/*.py", "index/*.py", "index/lessons/*.py")
OTHERS = (
    *("config.py", "cli/*.py", "cli/commands/*.py", "mcp/*.py", "semantic/*.py", "notes/*.py", "ingest/*.py"),
    *("sources/*.py", "sources/formats/*.py", "redact/*.py", "store/write/*.py", "index/derive/*.py"),
)


class _WithoutTypes(ast.NodeTransformer):
    """Takes out what only a type checker reads, which is a tenth of the time to unmarshal. Fields keep their types."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "__future__" else node  # the compiler's flag does its work


def compile_package() -> None:
    """Spare the first prompt the compiling, which uv leaves undone."""
    compileall.compile_dir(PACKAGE, quiet=2)
    with suppress(OSError):  # the package may be read-only
        _write_bundle()


def modules(globs: tuple[str, ...]) -> dict[str, str]:
    """The path of each module, from the folder that holds the package, by its name."""
    paths = (source.relative_to(PACKAGE.parent).as_posix() for glob in globs for source in PACKAGE.glob(glob))
    return {path.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path for path in sorted(paths)}


def _write_bundle() -> None:
    # Stamped before they are read, so that an edit in between makes the entry stale.
    sources = {name: f"{path} {preload.stamp(path)} " for name, path in modules(FAST_ZONE + OTHERS).items()}
    if _is_current(sources):
        return
    contents, codes = {}, bytearray()
    for name, source in sources.items():
        code = marshal.dumps(_compiled(source.split()[0]))
        contents[name] = f"{source}{len(codes)} {len(code)}"
        codes += code
    head = marshal.dumps(contents)
    draft = Path(f"{preload.FILE}.{os.getpid()}")
    draft.write_bytes(len(head).to_bytes(4, "big") + head + codes)
    move(str(draft), preload.FILE)


def _is_current(sources: dict[str, str]) -> bool:
    with preload.Bundle() as bundle:
        if not all(bundle.contents.get(name, "").startswith(source) for name, source in sources.items()):
            return False
    lengths = [int(entry.split()[-1]) for entry in bundle.contents.values()]
    return os.path.getsize(preload.FILE) == bundle.start + sum(lengths)


def _compiled(path: str) -> CodeType:
    """Without docstrings, but for those that are a command's help, or that `dataclass` would slowly make up."""
    source = PACKAGE.parent / path
    tree = _WithoutTypes().visit(ast.parse(text := source.read_bytes()))
    level = 0 if b"import click" in text or b"@dataclass" in text else 2
    code: CodeType = compile(tree, source, "exec", __future__.annotations.compiler_flag, True, level)
    return code
