"""The full-screen browser. `session` holds its state, `screen` draws it, and `app` ties them to the keys."""
