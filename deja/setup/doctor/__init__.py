"""`deja doctor`: look at everything between a transcript and a recall, and change nothing."""
