"""From transcripts to the store: scan, read, distil, redact, archive, index."""
