# shellcheck shell=sh
# Written by `deja install`, which overwrites any change.
#
# The command that agents register reads this file into its own shell, with the arguments LAUNCHER LOG AGENT [EVENT].
# That command discards stderr and turns every exit into 0. Python is never exec'd: its status would reach the agent.

python=@PYTHON@
package=@PACKAGE@
data=@DATA@
config=@CONFIG@
log=$2
shift 2

# Log a cause, unless it is the last one logged. The cap is the one in deja/store/log.py.
note() (
    umask 077
    case $(tail -n 1 "$log") in *" launcher: $1") return ;; esac
    [ ! -f "$log" ] || [ "$(wc -c <"$log")" -lt 131072 ] || mv -f "$log" "$log.1"
    printf '%s launcher: %s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$1" >>"$log"
)

if [ ! -f "$package/deja/__init__.py" ]; then
    note "deja is missing from $package; install it again"
    exit 0
fi

# Recall needs only the standard library, so it can outlive the Python that deja was installed with. Indexing cannot.
if [ ! -x "$python" ]; then
    note "$python is missing, so nothing new is indexed; install deja again"
    python=
    # shellcheck disable=SC2043 # the placeholder becomes a list
    for spare in @SPARES@; do
        if "$spare" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 10))' </dev/null >/dev/null; then
            python=$spare
            break
        fi
    done
    [ -n "$python" ] || exit 0
fi

"$python" -I -S -c 'import sys; sys.path.append(sys.argv[1]); from deja.hook.main import main; main(*sys.argv[2:])' \
    "$package" "$data" "$config" "$@" || note "the hook ended with status $?; run deja doctor"
exit 0
