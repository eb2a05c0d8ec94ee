"""What can be said of a game or a finished result."""
