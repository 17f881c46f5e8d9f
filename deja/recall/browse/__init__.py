"""Looking through history without a question: what is recent, how it ended, and a search as it is typed."""
