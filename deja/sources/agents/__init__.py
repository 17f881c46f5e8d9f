"""A module or package for each agent, with a `SOURCE`."""
