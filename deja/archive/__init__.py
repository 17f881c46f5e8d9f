"""The user's control of the archive: forget, export, import and repair."""
