"""The importance command."""


def importance() -> None:
    """Not built yet."""
    raise NotImplementedError
