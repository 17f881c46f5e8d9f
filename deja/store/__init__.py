"""The data directory: the archive's tables, who may read what, and the small files beside them."""
