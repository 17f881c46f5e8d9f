"""What another conversation needs in order to go on with this one's work."""
