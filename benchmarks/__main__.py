"""Runs the benchmark suites: python -m benchmarks [--data FOLDER] [--threads N] [SUITE ...]"""

import argparse
import compileall
import importlib
import os
import pkgutil
import warnings
from pathlib import Path

SUITES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE[:PART]", help=f"any of {', '.join(SUITES)}; default: all")
parser.add_argument("--data", type=Path, help="a folder with adult.csv and the like; default: generated data")
parser.add_argument("--threads", type=int, default=1, help="for shapcli and its peers alike")
options = parser.parse_args()

# Thread pools read these when their library loads.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = str(options.threads)
warnings.simplefilter("ignore")
# As pip does for the peers. A checkout may otherwise be compiled anew by every process.
compileall.compile_dir(Path(__file__).parent.parent / "shapcli", quiet=1)

bench = importlib.import_module("benchmarks.harness").Bench(options.data, options.threads)
print(bench.describe())
for choice in options.suites or SUITES:
    name, _, only = choice.partition(":")
    suite = importlib.import_module(f"benchmarks.suites.{name}")
    print(f"\n## {name}: {suite.__doc__.splitlines()[0]}", flush=True)
    for part in suite.PARTS:
        if only in ("", part.__name__):
            part(bench)
