"""One extractive page on a project or a subject, made afresh. Fast zone, except for `subjects`."""
