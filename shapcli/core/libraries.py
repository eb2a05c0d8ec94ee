"""Facts about the libraries that are installed."""

from importlib import import_module


def release(library: str) -> tuple[int, ...]:
    """Its major and minor version, by the name under which it is imported."""
    return tuple(map(int, import_module(library).__version__.split(".")[:2]))
