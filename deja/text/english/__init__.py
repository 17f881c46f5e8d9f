"""What deja knows of English: a module for each use, so that a prompt loads only its own. Fast zone."""
