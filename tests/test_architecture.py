"""Each idea has one owner. docs/architecture.md says why; import-linter holds the layers (pyproject.toml)."""

import ast
import graphlib
import re
from functools import cache

import pytest

from deja.setup import bytecode
from tests.machine import REPOSITORY

STATEMENT = re.compile(
    r"\b(SELECT .*FROM|SELECT \w+\(|INSERT (OR \w+ )?INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA \w|(CREATE|DROP) TABLE"
    r"|ORDER BY|BETWEEN \?|IN \(\?)|\b[a-z_.]+ [<>!]?= \?(?!\w)",
    re.DOTALL,
)
SEARCH_TABLE = re.compile(r"\b(FROM|JOIN|INTO|UPDATE|TABLE) (passages|postings|frequencies|marks)\b")
POSIX_MODULES = {"posix", "fcntl", "signal", "_signal", "pwd", "grp", "resource", "termios", "msvcrt", "_winapi", "nt"}
POSIX_CALLS = set(
    "fork posix_spawn setsid nice getuid geteuid chown fchown fchmod umask statvfs killpg getpgid sched_getaffinity "
    "setpriority O_NOFOLLOW O_DIRECTORY O_CLOEXEC O_NONBLOCK pread mkfifo getxattr setxattr listxattr uname".split()
)


@cache
def modules():
    paths = sorted((REPOSITORY / "deja").rglob("*.py"))
    return {path.relative_to(REPOSITORY / "deja").as_posix(): ast.parse(path.read_text()) for path in paths}


def strings(tree):
    """Every string but the docstrings. The pieces of an f-string are joined."""
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            yield node, "".join(part.value if isinstance(part, ast.Constant) else "x" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in prose:
            yield node, node.value


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node, f"{node.module}.{alias.name}") for alias in node.names)


def sql(tree):
    yield from (node for node, text in strings(tree) if STATEMENT.search(text))
    for node in ast.walk(tree):
        called = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func
        if called and (
            called.attr.startswith("execute") or ast.unparse(called).endswith(("store.rows", "store.value"))
        ):
            yield node


def search_tables(tree):
    return (node for node, text in strings(tree) if SEARCH_TABLE.search(text))


def id_bits(tree):
    for node in ast.walk(tree):
        shift = isinstance(node, ast.BinOp) and isinstance(node.op, (ast.LShift, ast.RShift))
        if (
            shift
            and not isinstance(node.left, ast.Constant)
            and ast.unparse(node.right) in ("8", "16", "28", "36", "49")
        ):
            yield node
        if isinstance(node, ast.Slice) and node.step and ast.unparse(node.step) == "4":
            yield node


def system_calls(tree):
    yield from (node for node, name in imported(tree) if name.partition(".")[0] in POSIX_MODULES)
    for node in ast.walk(tree):
        name = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
        if name in ("sys.platform", "os.name") or (name.startswith("os.") and name[3:] in POSIX_CALLS):
            yield node


def wording(tree):
    """The frame of a block, or a label that says who spoke."""
    yield from (node for node, name in imported(tree) if name.endswith(("block.OPENING", "block.CLOSING")))
    yield from (node for node, text in strings(tree) if re.match(r"(user|note|ran ok|then ran ok): x?$", text))


def unscoped(tree):
    """A scope that hides nothing."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Scope", "Scope.whole", "Stored", "Conversation"):
            yield node


RULES = {
    # `sources` query the agents' own databases.
    sql: ("store/", "index/", "sources/"),
    search_tables: ("index/", "store/schema.py"),
    id_bits: ("store/", "index/"),
    # The preloader runs before `system` is loaded, and the benchmarks are for developers.
    system_calls: ("system/", "preload.py", "bench/"),
    wording: ("evidence/",),
    # These count, copy or delete history, and quote none of it.
    unscoped: ("store/", "archive/", "ingest/", "setup/doctor/", "bench/"),
}
EXAMPLES = {
    sql: 'scope.conversations("session = ?", name)',
    search_tables: 'QUERY = f"SELECT {x} FROM passages"',
    id_bits: "turn = passage >> 8",
    system_calls: "os.setsid()",
    wording: 'line = f"user: {text}"',
    unscoped: "Scope.whole(store).turns(1)",
}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.__name__)
def test_only_its_owner_does_it(rule):
    assert list(rule(ast.parse(EXAMPLES[rule])))
    others = {path: tree for path, tree in modules().items() if not path.startswith(RULES[rule])}
    found = sorted({f"{path}:{node.lineno}" for path, tree in others.items() for node in rule(tree)})
    assert not found, " ".join(found)


def test_no_imports_go_in_a_circle_even_for_types():
    names = {f"deja.{path[:-3].replace('/', '.')}".removesuffix(".__init__"): tree for path, tree in modules().items()}
    graph = {
        name: {target if target in names else target.rpartition(".")[0] for _, target in imported(tree)} - {name}
        for name, tree in names.items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= names.keys()


def test_the_packages_that_a_prompt_enters_load_nothing_by_themselves():
    packages = [
        path.removeprefix("deja/")
        for path in bytecode.modules(bytecode.FAST_ZONE).values()
        if path.endswith("/__init__.py")
    ]
    assert packages
    assert [path for path in packages if list(imported(modules()[path]))] == []
