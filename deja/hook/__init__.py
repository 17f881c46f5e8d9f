"""What runs inside an agent's hook: read the payload, check freshness, answer. Fast zone."""
