"""Runs tasks in this process, and starts others beside it once they would pay for their start."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from shapcli.core.errors import InputError
from shapcli.core.runtime import Item, Result, Workers, forgive_stderr, keep_freed_memory
from shapcli.core.threads import limited_threads

#: Processes are started when about this much work is left, or has been done with no end in sight.
WORTH_SECONDS = 2.0
UNKNOWN_END_SECONDS = 0.6
#: A model that keeps more cores than this busy, with the thread pools held to one, runs its own threads.
OWN_THREADS = 1.4
#: An idle worker leaves after this long, so none outlives a parent that was killed outright.
IDLE_SECONDS = 20
#: More workers than cores help a model that waits; many more only fill the memory.
WORKERS_PER_CORE = 4
#: Results wait their turn in order, and at most this many for each worker.
PENDING_PER_WORKER = 8
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")}


@cache
def count_cores() -> int:
    """Once, since it reads the limits of the process's control group from files."""
    import joblib

    return joblib.cpu_count()


class _Sent(NamedTuple):
    shared: object
    path: str  # of its pickle


class LocalWorkers(Workers):
    """This process is one of the workers, so it loses no time while the others start."""

    def __init__(self, count: int | None) -> None:
        cores = count_cores()
        self.count = min(count or cores, WORKERS_PER_CORE * cores)
        self._resources = ExitStack()
        self._pool: Executor | None = None
        self._started: list[Future[None]] = []
        self._sent: _Sent | None = None
        self._spent = 0.0
        # A daemon, such as a worker of a multiprocessing.Pool, may not have children.
        self._alone = self.count == 1 or multiprocessing.current_process().daemon
        self._cores_busy = float("inf")

    def close(self) -> None:
        self._resources.close()
        self._pool = None

    def map(
        self, function: Callable[[Any, Item], Result], shared: object, items: Iterable[Item], total: int | None
    ) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        spent_before = self._spent
        try:
            for done, item in enumerate(items, 1):
                left = None if total is None else total - done
                outstanding = sum(not each.done() for each in chain[Future[Any]](self._started, pending))
                path = self._send(shared) if self._has_room(outstanding, left) else None
                if self._pool is not None and path:
                    pending.append(self._pool.submit(_call, function, path, item))
                else:
                    pending.append(self._run_here(function, shared, item))
                    seconds_each = (self._spent - spent_before) / done
                    if self._should_start(seconds_each, left):
                        self._start(shared)
                while pending and (pending[0].done() or len(pending) > PENDING_PER_WORKER * self.count):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenExecutor as error:
            raise InputError(
                "A worker process died: it ran out of memory, was killed, or crashed inside the model.",
                "Try again with --jobs 1.",
            ) from error

    def _should_start(self, seconds_each: float, left: int | None) -> bool:
        """`left` counts the tasks to come, if that is known."""
        if self._pool is not None or self._alone:
            return False
        if left is None:
            return self._spent > UNKNOWN_END_SECONDS
        return seconds_each * left > WORTH_SECONDS

    def _run_here(self, function: Callable[[Any, Item], Result], shared: object, item: Item) -> Future[Result]:
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        result: Future[Result] = Future()
        result.set_result(function(shared, item))
        wall = time.perf_counter() - wall_start
        cpu = time.process_time() - cpu_start
        self._spent += wall
        if self._pool is not None:
            self._cores_busy = min(self._cores_busy, cpu / max(wall, 1e-9))
            if self._cores_busy > OWN_THREADS and all(each.done() for each in self._started):
                self._go_alone()
        return result

    def _has_room(self, outstanding: int, left: int | None) -> bool:
        if self._pool is None or self._cores_busy > OWN_THREADS or not any(each.done() for each in self._started):
            return False
        if any(each.done() and isinstance(each.exception(), _CannotTravel) for each in self._started):
            self._go_alone()
            return False
        others = self.count - 1
        # Near the end, a task that waits in the workers' queue would leave this process idle.
        if left is not None and left < self.count:
            return outstanding < others
        # Waiting tasks keep the workers busy while this process runs a long one. loky's queue holds this many, and its
        # thread fails at shutdown if more are waiting.
        return outstanding < 2 * others + 1

    def _go_alone(self) -> None:
        self._alone = True
        self.close()

    def _start(self, shared: object) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        try:
            self._folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="shapcli-"))
            if path := self._send(shared):
                self._resources.enter_context(limited_threads(1))
                others = self.count - 1
                pool = ProcessPoolExecutor(others, timeout=IDLE_SECONDS, env=ONE_THREAD, initializer=_settle)
                self._resources.callback(pool.shutdown, kill_workers=True)
                self._pool = pool
                self._started = [pool.submit(_warm_up, path) for _ in range(others)]
        except (OSError, NotImplementedError):  # a sandbox may allow no temporary files, semaphores or processes
            self._go_alone()

    def _send(self, shared: object) -> str | None:
        """The file from which workers load `shared`, or None if it cannot be pickled."""
        import cloudpickle

        if self._sent is None or self._sent.shared is not shared:
            handle, path = tempfile.mkstemp(dir=self._folder)
            try:
                with open(handle, "wb") as file:
                    cloudpickle.dump(shared, file)
            except Exception:  # a model may hold a lock or a connection; it then runs here only
                self._go_alone()
                return None
            self._sent = _Sent(shared, path)
        return self._sent.path


class _CannotTravel(Exception):
    """The model could be pickled but not loaded again."""


def _settle() -> None:
    # Ctrl-C reaches the whole process group; the parent stops its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    forgive_stderr()
    sys.stdout = sys.stderr
    keep_freed_memory()


@lru_cache(maxsize=1)
def _load(path: str) -> object:
    with open(path, "rb") as file:
        return pickle.load(file)


def _warm_up(path: str) -> None:
    try:
        _load(path)
    except Exception as error:
        raise _CannotTravel from error
    gc.freeze()  # loky collects garbage every second, which would walk every loaded library


def _call(function: Callable[[Any, Item], Result], path: str, item: Item) -> Result:
    return function(_load(path), item)
