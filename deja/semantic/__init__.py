"""Search by meaning, an optional extra. Only `networks` and `conversion` import its libraries as they are loaded."""
