"""The one place where errors become messages and exit codes."""

import os
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

import typer

from shapcli.core.errors import InputError


class Exit(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    FAULT = 70
    INTERRUPTED = 130


def say(text: str) -> None:
    """To standard error, with nothing in it that a terminal would obey."""
    from shapcli.output.text import printable

    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def fail_efficiency(where: str = "") -> NoReturn:
    say(f"The efficiency check failed{where}.")
    raise typer.Exit(Exit.CHECK_FAILED)


@contextmanager
def boundary(show_traceback: bool) -> Iterator[None]:
    # A terminated run then cleans up as an interrupted one does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            if not show_traceback:  # libraries' warnings speak to programmers; what matters to users is in the result
                warnings.simplefilter("ignore")
            yield
    except typer.Exit:
        raise
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        raise typer.Exit(Exit.DONE) from None
    except (Exception, KeyboardInterrupt) as error:
        if show_traceback:
            say(traceback.format_exc())
        code, message = _judge(error)
        say(message)
        raise typer.Exit(code) from None
    finally:
        signal.signal(signal.SIGTERM, previous)


def _judge(error: BaseException) -> tuple[Exit, str]:
    if isinstance(error, KeyboardInterrupt):
        return Exit.INTERRUPTED, "Interrupted."
    if isinstance(error, InputError):
        return Exit.BAD_INPUT, f"Error: {error}"
    if isinstance(error, MemoryError):
        return (
            Exit.BAD_INPUT,
            "Error: Out of memory.\nUse --reference-size, fewer --jobs, or a CSV or Parquet output.",
        )
    if isinstance(error, OSError) and error.strerror:
        return Exit.BAD_INPUT, f"Error: {error.filename or 'Input or output failed'}: {error.strerror}."
    return (
        Exit.FAULT,
        f"Fault in shapcli: {type(error).__name__}: {error}\nPlease report it, with --traceback.",
    )
