#!/bin/sh
# Written by `deja install`, which overwrites any change.
#
# The `deja` command, at a path that stays the same when an upgrade replaces the environment behind it.

python=@PYTHON@
data=@DATA@
config=@CONFIG@

if [ ! -x "$python" ]; then
    printf 'Error: %s is missing, perhaps since Python was upgraded. Install deja again; its data is kept.\n' "$python" >&2
    exit 2
fi

# Some agents start an MCP server with few variables, and it has to find the store that the hook uses.
if [ "${1-}" = mcp ]; then
    export DEJA_DATA_DIR="${DEJA_DATA_DIR:-$data}" DEJA_CONFIG="${DEJA_CONFIG:-$config}"
fi

# Neither PYTHONPATH nor the current folder may supply modules. -I would also hide a `pip install --user`.
# A framework build on macOS replaces argv[0], so -X shows an upgrade which environment is in use.
unset __PYVENV_LAUNCHER__ PYTHONEXECUTABLE
exec "$python" -E -X "deja=$python" -c 'import sys; del sys.path[0]
try:
    from deja.cli import main
    main()
except ImportError as error:
    print(f"Error: {error}, perhaps since Python was upgraded. Install deja again; its data is kept.", file=sys.stderr)
    sys.exit(2)' "$@"
