"""Data, timing and reporting for the suites. A suite lists functions of a Bench in PARTS."""

import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
#: Stand-ins for the public data sets: rows, continuous columns, integer columns, text columns, binary target.
SHAPES = {
    "adult": (32_561, 0, 5, 7, True),
    "bike": (17_379, 4, 6, 2, False),
    "california": (20_640, 8, 0, 0, False),
    "crime": (1_994, 101, 0, 0, False),
    "nhanes": (9_932, 16, 2, 0, False),
}


@dataclass(frozen=True)
class Bench:
    folder: Path | None
    threads: int

    def describe(self):
        versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scikit-learn", "shap", "shapiq"))
        data = "public data" if self.folder else "generated data"
        return f"Python {platform.python_version()}, {versions}; {self.threads} thread(s); {data}"

    def data(self, name):
        """The features and the target."""
        table = pd.read_csv(self.folder / f"{name}.csv") if self.folder else _generate(*SHAPES[name])
        return table.iloc[:, :-1], table.iloc[:, -1]


def _generate(rows, continuous, integer, text, binary):
    rng, width = np.random.default_rng(0), continuous + integer + text
    latent = rng.normal(size=(rows, width)) + 0.6 * rng.normal(size=(rows, 3)) @ rng.normal(size=(3, width))
    table = pd.DataFrame(latent).add_prefix("x")
    for at, name in enumerate(table.columns[continuous:]):
        levels = np.exp(table[name] / 2).clip(0, 12).astype(int)
        table[name] = levels if at < integer else "level" + levels.astype(str)
    target = (
        np.tanh(latent) @ (1 / np.arange(1, width + 1)) + 0.3 * latent[:, 0] * latent[:, 1] + rng.normal(0, 0.3, rows)
    )
    return table.assign(target=target > 0.5 if binary else target - target.min())


def timed(work, repeats=3):
    """The shortest time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def process(*arguments, repeats=3, **environment):
    """The shortest time of `python ARGUMENTS`, in seconds, and its peak memory in MiB."""

    def run():
        env = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        # A small parent in between keeps this process's memory out of the child's figure.
        command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return tuple(map(float, done.stdout.split()))

    return min(run() for _ in range(repeats))


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def relative_error(estimate, truth):
    return float(np.sqrt(np.mean((np.asarray(estimate) - truth) ** 2) / np.mean(np.square(truth))))


def report(workload, *figures):
    print(f"{workload:<46} " + "; ".join(figures), flush=True)
