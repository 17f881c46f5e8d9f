"""One analyser for indexing and for queries. Fast zone: nothing here imports `re`."""
