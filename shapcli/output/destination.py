"""Where a result goes and in which format. A file appears whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO

from shapcli.core.errors import InputError, listing

#: Format -> "module:function" that takes (result, stream, view).
Writers = Mapping[str, str]
TEXT_FORMATS = ("table", "json", "jsonl", "csv", "markdown")
EXTENSIONS = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".csv": "csv",
    ".md": "markdown",
    ".txt": "table",
    ".parquet": "parquet",
    ".html": "html",
    ".png": "png",
    ".svg": "svg",
}


@dataclass(frozen=True)
class View:
    """How a result is shown."""

    format: str = "table"
    top: int | None = None
    plot: str | None = None
    encoding: str = "utf-8"


def choose_format(requested: str | None, path: str | None, writers: Writers) -> str:
    if path in (None, "-"):
        chosen, known = requested or "table", [name for name in TEXT_FORMATS if name in writers]
        if chosen not in known:
            raise InputError(f"--format cannot be {chosen!r} here.", f"Choose from {listing(known)}, or use -o FILE.")
        return chosen
    named = EXTENSIONS.get(Path(str(path)).suffix.lower())
    if named and requested and named != requested:
        raise InputError(f"--format {requested} contradicts -o {path}.", "Leave out --format, or rename the file.")
    if (named or requested) not in writers:
        endings = [ending for ending, name in EXTENSIONS.items() if name in writers]
        raise InputError(f"Cannot tell what to write to {path}.", f"End its name with one of {' '.join(endings)}.")
    return str(named or requested)


def write(result: Any, stream: BinaryIO, view: View, writers: Writers) -> None:
    resolve_name(writers[view.format])(result, stream, view)


@contextmanager
def whole_file(path: str, inputs: Iterable[str | None]) -> Iterator[BinaryIO]:
    """Written beside `path` and renamed over it at the end, so that a failure leaves it as it was."""
    target = Path(os.path.realpath(path))
    if target.exists() and any(each and os.path.exists(each) and target.samefile(each) for each in inputs):
        raise InputError(f"{path} is one of the input files.", "Write to another file.")
    if target.is_dir():
        raise InputError(f"{path} is a folder.", "Name a file.")
    # Renaming over a device or a pipe would replace it.
    special = target.exists() and not target.is_file()
    draft = target if special else target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "wb" if special else "xb") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            yield file
        if not special:
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}.", "Check the folder and the free space."
        ) from error
    finally:
        if not special and os.path.lexists(draft):
            draft.unlink()
