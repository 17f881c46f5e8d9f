#!/bin/sh
# Install or upgrade deja from this clone, for this user alone.
#
# Each run builds a new environment beside the old one. `deja install` then switches the hook and the command over,
# each in one rename, so whatever is running is never disturbed and a failed build changes nothing.
set -eu

usage() {
    cat <<'END'
Usage: sh install.sh [OPTIONS]

Installs deja in ~/.local/lib/deja, puts the command in ~/.local/bin, wires it into the coding
agents on this machine and indexes their history. Run it again to upgrade.

Options:
  --agent NAME     Wire only this agent, such as claude or codex, or all; may be repeated.
  --mcp, --no-mcp  Register the MCP server (the default), or not. Remembered.
  --semantic       Also search by meaning, with two small local models. Remembered.
  --models FOLDER  Take those models from a folder, not from the model hub.
  --no-semantic    Remove them.
  --no-index       Leave existing history to be indexed in the background.
  --fresh          Begin a new store if the last one is gone for good.
  --dry-run        Show what would change, and change nothing.
  --plugin         Wire no agent, and index in the background. The Claude Code plugin runs this.
  -h, --help       Show this message.

Set DEJA_PYTHON to choose the Python that deja runs on.
END
}

fail() {
    printf 'Error: %s\n' "$1" >&2
    shift
    [ $# -eq 0 ] || printf '%s\n' "$@" >&2
    exit 2
}

# Prints "ok" and the interpreter's path outside any virtual environment, or what the interpreter lacks.
examine() {
    "$1" -I - "$uv" 2>/dev/null <<'END'
import sys
if sys.version_info < (3, 10):
    sys.exit()
if "t" in getattr(sys, "abiflags", ""):
    print("threads")
    sys.exit()
try:
    import sqlite3
    sqlite3.connect(":memory:").execute("CREATE VIRTUAL TABLE proof USING fts5(words)")
except Exception:
    print("fts5")
    sys.exit()
try:
    if not sys.argv[1]:
        import ensurepip, venv
except ImportError:
    print("venv")
    sys.exit()
print("ok " + (sys.executable if sys.prefix == sys.base_prefix else sys._base_executable))
END
}

choose_python() {
    if [ -n "${DEJA_PYTHON-}" ]; then
        set -- "$DEJA_PYTHON"
    else
        set -- python3 python3.15 python3.14 python3.13 python3.12 python3.11 python3.10 python
    fi
    lacks='' lacking=''
    for candidate; do
        verdict=$(examine "$candidate") || continue
        case $verdict in
            "ok "*) python=${verdict#ok } && return ;;
            threads | fts5 | venv) [ -n "$lacks" ] || lacks=$verdict lacking=$(command -v "$candidate") ;;
        esac
    done
    if [ -n "$uv" ] && [ -z "${DEJA_PYTHON-}" ]; then
        python='>=3.10' # uv finds or fetches one; `deja install` checks it for FTS5
        [ -z "$lacks" ] || export UV_PYTHON_PREFERENCE=only-managed
        return
    fi
    case $lacks in
        venv) fail "$lacking cannot create virtual environments." \
            "Install its venv module (Debian, Ubuntu: sudo apt install python3-venv) or uv, and run this again." ;;
        threads) fail "$lacking is a free-threaded build, for which deja's library orjson has no wheel." \
            "Install an ordinary Python 3.10 or newer, or uv, or set DEJA_PYTHON to one." ;;
        fts5) fail "$lacking has no SQLite with FTS5, which deja searches with." \
            "The Pythons from Debian, Ubuntu, Fedora, Homebrew and python.org have it: set DEJA_PYTHON to one." ;;
        *) fail "deja needs Python 3.10 or newer, and ${DEJA_PYTHON:-what is on PATH} is not that." \
            "Install one (sudo apt install python3 python3-venv; brew install python) or uv, or set DEJA_PYTHON." ;;
    esac
}

build() (
    cd "$clone" || exit
    unset PYTHONPATH PYTHONHOME PIP_TARGET PIP_PREFIX
    [ -z "$dry_run" ] || export UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 UV_PYTHON_INSTALL_DIR="$new.python"
    if [ -n "$uv" ]; then
        "$uv" venv --quiet --no-project --python "$python" "$new" &&
            "$uv" pip install --quiet --compile-bytecode --reinstall-package deja-recall --python "$new/bin/python" .
    else
        "$python" -I -m venv "$new" &&
            "$new/bin/python" -I -m pip install --quiet --disable-pip-version-check --no-user .
    fi && "$new/bin/python" -I -c 'import deja.hook.main, deja.ingest.worker'
)

# An environment that was never switched to is of no use.
tidy() {
    grep -qsF "/envs/${new##*/}/" "$lib/deja" "$lib/hook.sh" || rm -rf "$new" "$new.python"
    [ -n "$dry_run" ] || rmdir "$lib/envs" "$lib" 2>/dev/null || :
}

dry_run='' label=$(date +%Y%m%d)
for argument; do
    case $argument in
        -h | --help) usage && exit 0 ;;
        --dry-run) dry_run=1 ;;
        --plugin) label=plugin ;; # by which the plugin knows that it may upgrade this environment
    esac
done

[ "$label" != plugin ] || [ $# -eq 1 ] || fail "--plugin takes no other option."
[ -d "${HOME-}" ] || fail "HOME has to name your home folder."
clone=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
[ -f "$clone/deja/__init__.py" ] || fail "install.sh has to be run from a clone of deja: sh path/to/deja/install.sh"
lib=$HOME/.local/lib/deja
uv=$(command -v uv) || uv=''
unset __PYVENV_LAUNCHER__ PYTHONEXECUTABLE # with either, a Python takes another environment for its own
choose_python

if [ -n "$dry_run" ]; then
    echo "Would build an environment in ~/.local/lib/deja/envs, and put the command in ~/.local/bin."
    echo "Building a temporary one, to show the rest..."
    new=$(mktemp -d "${TMPDIR:-/tmp}/deja.XXXXXX")
else
    echo "Building deja's environment with ${uv:-venv}, on Python $python..."
    (umask 077 && mkdir -p "$lib/envs") || fail "cannot create $lib."
    new=$(mktemp -d "$lib/envs/$label.XXXXXX")
fi
trap tidy EXIT
trap 'exit 130' HUP INT TERM

build || fail "the environment could not be built, and nothing was changed." \
    "The cause is above. Building needs to reach a Python package index."
if [ "$label" = plugin ]; then
    "$new/bin/python" -I -c 'from deja.setup.install import install_for_plugin; install_for_plugin()'
else
    "$new/bin/python" -I -c 'from deja.cli import main; main()' install "$@"
fi
