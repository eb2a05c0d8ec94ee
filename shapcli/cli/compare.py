"""The compare command."""


def compare() -> None:
    """Not built yet."""
    raise NotImplementedError
