"""Value functions: each turns a model and data into a game."""
