"""The lessons that hold in a project, and how each is told. Fast zone."""
