"""Asking by hand: ranked conversations, and reading one. It may spend far more than the hook, and has no gate."""
