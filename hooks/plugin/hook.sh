# shellcheck shell=sh
# The plugin's hook, which the command in hooks.json reads into its own shell. It hands each event to the one
# installation that a machine has, and has that made in the background if there is none.

state=${CLAUDE_PLUGIN_DATA:?}
lib=$HOME/.local/lib/deja

# Show the user a line at a prompt, once for each name. The text holds nothing to escape.
tell() {
    [ ! -e "$state/told-$1" ] && [ "${CLAUDE_CODE_SESSION_ATTENDED-}" != 0 ] || return
    sed q | grep -q '"hook_event_name": *"UserPromptSubmit"' && : >"$state/told-$1" || return
    printf '{"systemMessage":"%s"}\n' "$2"
}

# The folder is the lock, and one that a failure leaves behind puts off the next attempt.
start_setting_up() (
    umask 077
    mkdir -p "$state"
    find "$state/attempt" -prune -mmin +15 -exec rmdir {} \;
    mkdir "$state/attempt" && cd / || exit
    set -- nice sh "$CLAUDE_PLUGIN_ROOT/hooks/plugin/set-up.sh"
    # It has to outlive the agent. macOS has no setsid, but job control also makes a new process group.
    if command -v setsid >/dev/null; then set -- setsid "$@"; else set -m; fi
    "$@" </dev/null >"$state/set-up.log" 2>&1 &
)

wired_by_install() {
    grep -qsF /.local/lib/deja/hook. "${CLAUDE_CONFIG_DIR:-$HOME/.claude}/settings.json"
}

if [ "${OS-}" = Windows_NT ]; then
    wired_by_install || tell windows "On Windows, set deja up with hooks/windows/install.ps1 instead of its plugin."
    exit 0
fi

# A new version of the plugin has its own folder or, if it is served from a local clone, a newer manifest.
IFS= read -r set_up_from <"$state/set-up-from"
manifest=$CLAUDE_PLUGIN_ROOT/.claude-plugin/plugin.json
if [ "$set_up_from" != "$CLAUDE_PLUGIN_ROOT" ] || [ "$manifest" -nt "$state/set-up-from" ]; then
    start_setting_up
fi

if [ -r "$lib/hook.sh" ]; then
    wired_by_install && exit 0
    set -- "$lib/hook.sh" "$state/launcher.log" claude # the arguments that every release's launcher takes
    # shellcheck source=/dev/null
    . "$1"
elif [ -n "$set_up_from" ]; then
    tell uninstalled "deja was uninstalled, so its plugin does nothing. Uninstall the plugin, or reinstall it to go on."
elif [ "${DEJA_DISABLE:-0}" != 0 ]; then # the mark of deja/store/disabled.py, for the first indexing to find
    umask 077
    set -- "$lib/disabled/"*".claude.${CLAUDE_CODE_SESSION_ID:?}"
    [ -e "$1" ] || { mkdir -p "$lib/disabled" && : >"$lib/disabled/$(date +%s).now.claude.$CLAUDE_CODE_SESSION_ID"; }
elif [ -e "$state/failed" ]; then
    tell failed "deja could not set itself up, and will try again. /deja:doctor says why."
else
    tell started "deja is setting itself up in the background, and will then index your earlier conversations."
fi
