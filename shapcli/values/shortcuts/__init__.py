"""Shortcuts: attributions from the structure of a model, for the games that allow it."""
