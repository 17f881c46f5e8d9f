"""From a prompt to a block, or to silence: candidates, rank, gate. Fast zone, except for `explain`."""
