"""What to say. Each feature chooses and ranks its own evidence, and returns it as entries."""
