# shellcheck shell=sh
# Written by `deja install`, which overwrites any change.
#
# The command that agents register reads this file into its own shell, with the arguments AGENT [EVENT].
# That command discards stderr and turns every exit into 0. Python is never exec'd: its status would reach the agent.

python=@PYTHON@
package=@PACKAGE@
data=@DATA@
config=@CONFIG@
folder=@FOLDER@
log=$data/deja.log
case $1 in /*) shift 2 ;; esac # Codex's command passes the launcher and the log first
agent=$1
event=${2-}
unset __PYVENV_LAUNCHER__ PYTHONEXECUTABLE # with either, even -I takes another environment for its own
reinstall="run \`sh install.sh\` in a clone of deja, or reinstall the package and run \`deja install\`"

# Log a cause, unless it is the last one logged. The cap is the one in deja/store/log.py.
note() (
    umask 077
    case $(tail -n 1 "$log") in *" launcher: $1") return ;; esac
    [ ! -f "$log" ] || [ "$(wc -c <"$log")" -lt 131072 ] || mv -f "$log" "$log.1"
    printf '%s launcher: %s\n' "$(date -u +%Y-%m-%dT%H:%M:%SZ)" "$1" >>"$log"
)

# The first text that a field has in the payload.
field() {
    printf '%s\n' "$payload" | LC_ALL=C grep -aoE "\"($1)\" *: *\"[^\"]*" | sed 's/.*"//;q'
}

# Python cannot run, so stand in for deja/store/disabled.py and outage.py. The cause holds nothing to escape.
stopped() {
    umask 077
    payload=$(LC_ALL=C sed '/}[[:space:]]*$/q')
    [ -n "$payload" ] || exit 0
    if [ "${DEJA_DISABLE:-0}" != 0 ]; then
        name=$agent.$(field 'session_id|sessionId' | tr / %)
        mkdir -p "$folder/disabled"
        set -- "$1" "$folder/disabled/"*".$name"
        [ -e "$2" ] || touch "$folder/disabled/$(date +%s).now.$name"
    fi
    case ${event:-$(field hook_event_name)} in '' | UserPromptSubmit | BeforeAgent | userPromptSubmitted) ;; *) exit 0 ;; esac
    told=$folder/told
    [ "${CLAUDE_CODE_SESSION_ATTENDED-}" != 0 ] && [ "${DEJA_QUIET:-0}${DEJA_DISABLE:-0}" = 00 ] || told=$told-script
    [ -z "$(find "$told" -mtime -3)" ] || exit 0
    touch "$told"
    member='"systemMessage"'
    [ "$agent" != copilot ] || member='"type":"progress","message"'
    printf '{%s:"deja has stopped indexing: %s; %s."}\n' "$member" "$1" "$reinstall"
    exit 0
}

# An upgrade to another Python moves the package within its environment. The next worker writes down where to.
if [ ! -f "$package/deja/__init__.py" ]; then
    for moved in "${package%/python3.*}"/python3.*/site-packages; do
        [ ! -f "$moved/deja/__init__.py" ] || package=$moved
    done
fi
if [ ! -f "$package/deja/__init__.py" ]; then
    note "deja is missing from $package; install it again"
    stopped "its package is missing"
fi

# Recall needs only the standard library, so it can outlive the Python that deja was installed with. Indexing cannot.
if [ ! -x "$python" ]; then
    note "$python is missing, so nothing new is indexed; install deja again"
    export _DEJA_STOPPED="its Python is missing; $reinstall"
    python=
    # shellcheck disable=SC2043 # the placeholder becomes a list
    for spare in @SPARES@; do
        if "$spare" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 10))' </dev/null >/dev/null; then
            python=$spare
            break
        fi
    done
    [ -n "$python" ] || stopped "its Python is missing"
fi

"$python" -I -S -c 'import sys; sys.path.append(sys.argv[1]); from deja.preload import Bundle
with Bundle(): from deja.hook.main import main; main(*sys.argv[2:])' "$package" "$data" "$config" "$@" && exit 0
note "the hook ended with status $?; run deja doctor"
stopped "its Python or its package is broken"
