"""Opens the files that users name."""

import hashlib
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from shapcli.core.errors import InputError


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def open_input(path: str) -> Iterator[BinaryIO]:
    """A seekable binary file; `-` is standard input."""
    try:
        file = sys.stdin.buffer if path == "-" else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    with file:
        yield file if file.seekable() else io.BytesIO(file.read())


def sha256(file: BinaryIO) -> str:
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest
