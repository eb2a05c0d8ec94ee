"""One module per command, wiring the other packages together."""
