#!/bin/sh
# The plugin's MCP server. While deja is being set up, or if `deja install` has registered the server already, it
# answers as one without tools. So the agent neither waits for it, nor reports a failure, nor gets each tool twice.

deja=$HOME/.local/lib/deja/deja

is_needed() {
    [ -x "$deja" ] && ! grep -qsE "/lib/deja/deja(\"|' mcp)" "${CLAUDE_CONFIG_DIR:-$HOME}/.claude.json"
}

announce_tools() {
    for _ in $(seq 600); do
        sleep 1 >/dev/null 2>&1
        [ ! -x "$deja" ] || { echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}' && return; }
    done
}

is_needed && exec "$deja" mcp
if [ ! -x "$deja" ]; then
    announce_tools &
    trap 'kill "$!" 2>/dev/null' EXIT
fi

# The number or string that a key has in the request.
value_of() {
    printf '%s\n' "$request" | sed -nE "s/.*\"$1\": *(-?[0-9]+|\"[^\"]*\").*/\1/p"
}

while IFS= read -r request; do
    if is_needed; then
        { printf '%s\n' "$request" && exec cat; } | "$deja" mcp
        exit
    fi
    id=$(value_of id)
    case $(value_of method) in
        '"initialize"') reply='"result":{"protocolVersion":'$(value_of protocolVersion)',"serverInfo":'
            reply=$reply'{"name":"deja","version":"0"},"capabilities":{"tools":{"listChanged":true}}}' ;;
        '"tools/list"') reply='"result":{"tools":[]}' ;;
        '"ping"') reply='"result":{}' ;;
        *) reply='"error":{"code":-32601,"message":"unknown method"}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
