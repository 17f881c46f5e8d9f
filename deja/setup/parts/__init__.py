"""What deja adds to each agent's settings: a function for each, from its profile to a list of parts."""
