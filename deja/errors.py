"""The errors that a user is meant to read."""


class DejaError(Exception):
    """Something that the user can mend. The message says what is wrong and what to do."""


class NoStoreError(DejaError):
    """Nothing has been indexed yet."""


class StoreBehindError(DejaError):
    """The store was written by an older deja, and the ingester has yet to upgrade it."""


class StoreDamagedError(DejaError):
    """The store cannot be read."""


class IndexDamagedError(StoreDamagedError):
    """The search tables cannot be read, though the archive may be sound."""

    def __init__(self, message: str = "the search index is damaged; run `deja doctor --repair`") -> None:
        super().__init__(message)


class NotFoundError(DejaError):
    """A well-formed reference that names nothing."""


class CannotWriteError(DejaError):
    """The store cannot take more for now. What it holds can still be read."""
