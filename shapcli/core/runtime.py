"""What long work needs from its surroundings: someone to tell, and somewhere to run."""

import gc
import io
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from shapcli.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
#: In words. The block is rounded up to a power of two, which leaves about as many free.
ROOMY_FRAME = 1 << 16


def keep_freed_memory() -> None:
    """Stops a model's temporary arrays from going back to the system after each call, only to be faulted in again.

    Once glibc has freed a block this large, it keeps smaller ones for reuse.
    """
    bytes(31 << 20)


def on_a_roomy_stack(function: Callable[[], Result]) -> Result:
    """Calls it below a frame so large that CPython takes one block of memory for it and for all the frames to come.

    Its usual blocks are small, and it maps and unmaps one whenever a call crosses their edge. Where that edge happens
    to fall within a busy loop, as in the import of scipy.stats, it doubles the time.
    """

    def call() -> Result:
        return function()

    call.__code__ = call.__code__.replace(co_stacksize=ROOMY_FRAME)
    return call()


def collect_less_often() -> None:
    """Importing the libraries would set off several full collections, which find nothing."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)


@contextmanager
def no_collections() -> Iterator[None]:
    """While libraries and a model load. What they make stays, so even the collections of young objects are wasted."""
    gc.disable()
    try:
        yield
    finally:
        # This moves everything to the oldest generation.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def skip_last_collection() -> None:
    """Taking the libraries apart at exit costs a tenth of a short run. Only a file that a model left open needs it."""
    writers = {io.BufferedWriter, io.BufferedRandom}
    standard = [getattr(stream, "buffer", None) for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)]
    if all(each in standard or each.raw is None or each.closed for each in gc.get_objects() if type(each) in writers):
        gc.freeze()


def forgive_stderr() -> None:
    """From now on, what cannot be written to standard error is dropped: a lost note is no reason to lose a result."""
    encoding = sys.stderr.encoding if sys.stderr else "utf-8"
    file = io.BufferedWriter(_ForgivingFile(2, "w", closefd=False))
    sys.stderr = io.TextIOWrapper(file, encoding, "backslashreplace", line_buffering=True)


class _ForgivingFile(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def unexpected_exit(stop: SystemExit) -> InputError:
    return InputError(f"The model's code called sys.exit({stop.code!r}).", "Make it return, or raise an error.")


class Reporter:
    """Hears of progress. This one keeps quiet."""

    def note(self, text: str) -> None:
        """Something that the user should know now, and that the result does not record."""

    def progress(self, done: float, total: float | None) -> None:
        """How much of the work is done, in any unit."""


class Workers:
    """Runs independent tasks. This one runs them in the calling process."""

    count = 1
    #: The workers are on other machines.
    remote = False

    def map(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item], total: int | None
    ) -> Iterator[Result]:
        """`function(shared, item)` for each of `total` items, in order. `shared` travels once per worker."""
        return (function(shared, item) for item in items)
