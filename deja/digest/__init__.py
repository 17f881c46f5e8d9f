"""One extractive page on a project or a subject, made afresh from the store. Fast zone, except for `subjects`."""
