"""Notes and a progress bar on standard error."""

import sys
import time
from typing import TYPE_CHECKING

from shapcli.cli.boundary import say
from shapcli.core.runtime import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

#: Work that ends sooner than this gets no bar.
PATIENCE_SECONDS = 0.7


class TerminalReporter(Reporter):
    def __init__(self, quiet: bool) -> None:
        self.quiet, self.started = quiet, time.monotonic()
        self.bar: Progress | None = None

    def note(self, text: str) -> None:
        if not self.quiet:
            say(f"Note: {text}")

    def warn(self, text: str) -> None:
        if not self.quiet:
            say(f"Warning: {text}")

    def progress(self, done: float, total: float | None) -> None:
        if total is not None and done >= total:
            self.close()
        elif self.bar is not None:
            self.bar.update(self.bar.task_ids[0], completed=done, total=total)
        elif not self.quiet and sys.stderr.isatty() and time.monotonic() - self.started > PATIENCE_SECONDS:
            self.bar = _start_bar(done, total)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.stop()
            self.bar = None


def _start_bar(done: float, total: float | None) -> "Progress":
    from rich import progress
    from rich.console import Console

    columns = (
        "Working",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        "left",
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", completed=int(done), total=total)
    bar.start()
    return bar
