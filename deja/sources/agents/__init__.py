"""A module or package for each agent, named as in `catalog`, whose `read(path, cursor)` gives a `Batch`."""
