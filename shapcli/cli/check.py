"""The check command."""


def check() -> None:
    """Not built yet."""
    raise NotImplementedError
