"""Runs the kernels, from machine code that is kept on disk.

Importing Numba and its own cache takes longer than explaining a row, so Numba only compiles. Later runs load
the object code with llvmlite alone and call it through ctypes, which also releases the interpreter's lock.
"""

import ctypes
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from shapcli.core.runtime import Reporter

ENTRY = "shapcli_kernel"
#: Numba's convention: where to put the result, where to put an exception, then the arguments. 0 is success.
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


class Kernels:
    """The kernels that this process has loaded."""

    def __init__(self) -> None:
        self.loaded: dict[tuple[str, str], tuple[Any, Callable[..., int]]] = {}
        self.lock = threading.Lock()
        self.reporter: Reporter | None = None
        self.compiled = self.announced = False

    def report_to(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._announce()

    def run(self, name: str, *arguments: Any) -> None:
        """Calls "module:function" on integers, contiguous arrays, and named tuples of them."""
        leaves = list(_leaves(arguments))
        key = name, " ".join(leaf.dtype.char if isinstance(leaf, np.ndarray) else "int" for leaf in leaves)
        with self.lock:
            if key not in self.loaded:
                self.loaded[key] = _link(self._object_code(key, arguments))
        words = np.array([0, 0, *map(_word, leaves)], np.int64)
        start = words.ctypes.data
        if self.loaded[key][1](start, start + 8, start + 16):
            raise RuntimeError(f"The kernel {name} failed.")

    def _object_code(self, key: tuple[str, str], arguments: tuple[Any, ...]) -> bytes:
        path = _cache_folder() / hashlib.sha256(repr((key, _build_identity())).encode()).hexdigest()[:32]
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == hashlib.sha256(stored[32:]).digest():
                return stored[32:]
        self.compiled = True
        self._announce()
        from shapcli.solvers.tree.kernels.build import to_module

        target = _target()
        code = target.emit_object(to_module(key[0], arguments, ENTRY, target))
        with suppress(OSError):  # with nowhere to write, every run compiles
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                Path(folder, "new").write_bytes(hashlib.sha256(code).digest() + code)
                Path(folder, "new").replace(path)
        return code

    def _announce(self) -> None:
        if self.compiled and self.reporter and not self.announced:
            self.announced = True
            self.reporter.note(f"Compiling the tree kernels, which takes a few seconds. Cache: {_cache_folder()}")


KERNELS = Kernels()


def scratch(size: int, kind: Any = float) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector in them straddles two."""
    padded = np.zeros(size * np.dtype(kind).itemsize + 64, np.uint8)
    start = -padded.ctypes.data % 64
    return padded[start : start + len(padded) - 64].view(kind)


def _leaves(thing: Any) -> Iterator[Any]:
    for item in thing:
        yield from _leaves(item) if isinstance(item, tuple) else (item,)


def _word(leaf: Any) -> int:
    if not isinstance(leaf, np.ndarray):
        return leaf.__index__()
    assert leaf.flags.c_contiguous
    return leaf.ctypes.data


def _cache_folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(chosen or os.path.expanduser("~/.cache"), "shapcli")


@cache
def _processor() -> tuple[str, str]:
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


@cache
def _build_identity() -> tuple[object, ...]:
    """All that the code depends on: its sources, the tuples that it is handed, the compiler and the processor."""
    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in [*sorted(here.rglob("*.py")), here.parents[1] / "core/trees.py"])
    return hashlib.sha256(sources).hexdigest(), llvmlite.__version__, binding.get_process_triple(), _processor()


def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target, (cpu, features) = binding.Target.from_triple(binding.get_process_triple()), _processor()
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)


def _link(code: bytes) -> tuple[Any, Callable[..., int]]:
    """The function, and the engine that owns its memory."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, SIGNATURE(engine.get_function_address(ENTRY))
