"""Every call that differs by operating system. Fast zone."""
