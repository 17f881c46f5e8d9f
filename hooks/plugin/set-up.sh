#!/bin/sh
# Install deja for the plugin, or upgrade what the plugin installed. hook.sh starts this in the background.

state=$CLAUDE_PLUGIN_DATA
launcher=$HOME/.local/lib/deja/hook.sh

if [ -f "$launcher" ] && ! grep -qF /envs/plugin. "$launcher"; then
    echo "deja was installed in another way, and is upgraded in that way."
elif [ ! -f "$launcher" ] && [ -f "$state/set-up-from" ]; then
    echo "deja was uninstalled, and stays so until the plugin is reinstalled."
elif ! sh "$CLAUDE_PLUGIN_ROOT/install.sh" --plugin; then
    : >"$state/failed"
    exit 1
fi
printf '%s\n' "$CLAUDE_PLUGIN_ROOT" >"$state/set-up-from"
touch -r "$CLAUDE_PLUGIN_ROOT/.claude-plugin/plugin.json" "$state/set-up-from"
rm -rf "$state/failed" "$state/attempt"
