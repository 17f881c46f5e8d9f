"""The commands, files and remarks of past work, as several features read them. Fast zone."""
