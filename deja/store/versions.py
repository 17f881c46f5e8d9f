"""What this release writes. The ingester brings a store that is behind up to date. Fast zone."""

FORMAT = 1  # the schema, as `PRAGMA user_version`; one for each migration
DERIVATION = 4  # the analyser and the rules that make passages; search tables of another version are rebuilt
REDACTION = 3  # equal to deja.redact.VERSION, which the fast zone cannot import
