"""The stdio MCP server. It speaks the protocol itself, because an SDK would cost every agent's start a second."""
