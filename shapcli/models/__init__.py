"""Adapters that let any model predict on a scale, show its structure and be refitted."""
