"""The show command."""


def show() -> None:
    """Not built yet."""
    raise NotImplementedError
