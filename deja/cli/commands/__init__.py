"""A module for each command, which is its `command`. A name that is a Python keyword ends in an underscore."""
