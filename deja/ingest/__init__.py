"""From transcripts to the store: scan, read, distil and redact, and when to."""
