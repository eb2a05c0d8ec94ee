"""Reading what users bring: tables, model files, game files and saved results."""
