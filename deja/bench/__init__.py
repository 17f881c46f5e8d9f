"""Seeded benchmarks that run the production path on generated history, in a temporary home."""
