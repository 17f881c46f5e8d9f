"""Asking by hand or over MCP. It may spend far more than the hook, and has no gate."""
