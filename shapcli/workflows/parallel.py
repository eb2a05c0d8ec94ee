"""Runs tasks in this process, and moves to worker processes once they would pay for their start."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from shapcli.core.options import check_at_least
from shapcli.core.runtime import Item, Result, Workers

#: About what it costs to start workers and load the libraries in them.
START_SECONDS = 2.0


class LocalWorkers(Workers):
    def __init__(self, count: int | None) -> None:
        import joblib

        self.count = count or joblib.cpu_count()
        self.started = False

    def map(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item], total: int | None
    ) -> Iterator[Result]:
        remaining, spent = iter(items), 0.0
        for done, item in enumerate(remaining, 1):
            start = time.perf_counter()
            result = function(shared, item)
            spent += time.perf_counter() - start
            yield result
            ahead = spent if total is None else spent / done * (total - done)
            if self.count > 1 and ahead * (1 - 1 / self.count) > (0.1 if self.started else START_SECONDS):
                yield from self._in_processes(function, shared, remaining)

    def _in_processes(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterator[Item]
    ) -> Iterator[Result]:
        import cloudpickle
        import joblib

        self.started = True
        with tempfile.TemporaryDirectory(prefix="shapcli-") as folder:
            path = os.path.join(folder, "shared.pkl")
            with open(path, "wb") as file:
                cloudpickle.dump(shared, file)
            with joblib.parallel_config("loky", inner_max_num_threads=1):
                run = joblib.Parallel(self.count, return_as="generator")
                yield from run(joblib.delayed(_call)(function, path, item) for item in items)


@lru_cache(maxsize=1)
def _load(path: str) -> Any:
    import pickle

    with open(path, "rb") as file:
        return pickle.load(file)


def _call(function: Callable[[Any, Item], Result], path: str, item: Item) -> Result:
    return function(_load(path), item)


@contextmanager
def open_workers(jobs: int | None) -> Iterator[Workers]:
    check_at_least("--jobs", jobs, 1)
    with ExitStack() as stack:
        if jobs is not None:
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(jobs))
        yield LocalWorkers(jobs)
