"""Change the archive's tables. Only the holder of the ingester's lock may, and the caller owns the transaction."""
