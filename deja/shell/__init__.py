"""Shell commands, their errors and their outcomes. Nothing here runs one. Fast zone, except for `reads`."""
