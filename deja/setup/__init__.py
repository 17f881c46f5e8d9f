"""Wiring deja into agents, taking it out again, and checking that it works."""
