"""What memory costs and where the context goes, measured from the archive and the log of retrievals."""
