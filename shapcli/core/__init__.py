"""The types and coalition maths that every other package shares. Needs only NumPy."""
