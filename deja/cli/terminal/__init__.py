"""Reports laid out for a terminal. They load rich, which `--json` and the status line never wait for."""
