"""Classic cooperative games."""
