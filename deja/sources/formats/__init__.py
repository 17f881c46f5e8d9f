"""Ways of storing a conversation that several agents share."""
