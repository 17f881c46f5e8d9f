"""From a prompt to a block, or to silence: plan, search, rank, gate, pack. Fast zone."""
