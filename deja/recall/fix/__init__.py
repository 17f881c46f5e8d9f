"""What fixed an error before. Fast zone."""
