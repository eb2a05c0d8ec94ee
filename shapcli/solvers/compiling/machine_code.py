"""Runs the kernels, from machine code that is kept on disk.

Importing Numba and its own cache takes longer than explaining a row, so Numba only compiles. Later runs load
the object code with llvmlite alone and call it through ctypes, which also releases the interpreter's lock.
That leans on Numba's internals. If it fails, `numba.njit` compiles and calls the same kernels, anew in each run.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding
from numpy.typing import DTypeLike

from shapcli.core.runtime import Reporter
from shapcli.solvers.compiling.code_cache import CodeCache

ENTRY = "shapcli_kernel"
#: Numba's convention: where to put the result, where to put an exception, then the arguments. 0 is success.
SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
CACHE_LINE = 64

#: Takes the address of its arguments, laid out as consecutive 64-bit words.
Kernel = Callable[[int], object]


class Kernels:
    """The kernels that this process has loaded."""

    def __init__(self) -> None:
        self.loaded: dict[str, Kernel] = {}
        self.lock = threading.Lock()
        self.uses_object_code = True
        self.reporter: Reporter | None = None
        self.notes: list[str] = []
        self.notes_given = 0

    def report_to(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self._give_notes()

    def run(self, name: str, *arguments: object) -> None:
        """Calls "module:function" on integers, contiguous arrays, and named tuples of them."""
        leaves = _leaves(arguments)
        key = " ".join([name] + [leaf.dtype.char if isinstance(leaf, np.ndarray) else "int" for leaf in leaves])
        with self.lock:
            if key not in self.loaded:
                self.loaded[key] = self._load(name, arguments, key)
        words = np.array(list(map(_word, leaves)), np.int64)
        self.loaded[key](_address(words))

    def _load(self, name: str, arguments: tuple[object, ...], key: str) -> Kernel:
        if self.uses_object_code:
            try:
                return self._from_object_code(name, arguments, repr((key, _build_identity(name))))
            except Exception as error:  # internals can change in any way; a fault of the kernel's own recurs below
                self.uses_object_code = False
                self._note(
                    f"The kernels cannot be kept as machine code here ({type(error).__name__}), so Numba "
                    "compiles them in every run. The results are the same."
                )
        from shapcli.solvers.compiling.build import to_function

        return to_function(name, arguments)

    def _from_object_code(self, name: str, arguments: tuple[object, ...], key: str) -> Kernel:
        stored = CodeCache()
        if (code := stored.read(key)) is not None:
            return LinkedKernel(code)
        unused = f" is not used: {stored.fault}." if stored.fault else ""
        self._note(f"Compiling the kernels, which takes a few seconds. Cache: {stored.folder}{unused}")
        from shapcli.solvers.compiling.build import to_module

        target = _target()
        code = target.emit_object(to_module(name, arguments, ENTRY, target))
        kernel = LinkedKernel(code)
        stored.write(key, code)
        return kernel

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            self._give_notes()

    def _give_notes(self) -> None:
        """The first kernel runs before there is anyone to tell."""
        if self.reporter:
            for text in self.notes[self.notes_given :]:
                self.reporter.note(text)
            self.notes_given = len(self.notes)


class LinkedKernel:
    def __init__(self, code: bytes) -> None:
        self.engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())  # it owns the code's memory
        self.engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self.engine.finalize_object()
        if not (address := self.engine.get_function_address(ENTRY)):
            raise LookupError(f"The object code has no function {ENTRY}.")
        self.function = SIGNATURE(address)

    def __call__(self, arguments: int) -> None:
        if self.function(ctypes.byref(ctypes.c_int64()), ctypes.byref(ctypes.c_void_p()), arguments):
            raise RuntimeError("A kernel failed.")


KERNELS = Kernels()


def scratch(size: int, kind: DTypeLike = float) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector in them straddles two."""
    padded = np.zeros(size * np.dtype(kind).itemsize + CACHE_LINE, np.uint8)
    start = -_address(padded) % CACHE_LINE
    return padded[start : start + len(padded) - CACHE_LINE].view(kind)


def _leaves(thing: Any) -> list[Any]:
    leaves = []
    for item in thing:
        if isinstance(item, tuple):
            leaves += _leaves(item)
        else:
            leaves.append(item)
    return leaves


def _word(leaf: Any) -> int:
    return _address(leaf) if isinstance(leaf, np.ndarray) else leaf.__index__()


def _address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # three times as fast as `array.ctypes.data`
    except (TypeError, ValueError):  # it is empty or read-only
        assert array.flags.c_contiguous
        return array.ctypes.data


@cache
def _processor() -> tuple[str, str]:
    return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()


@cache
def _build_identity(name: str) -> tuple[object, ...]:
    """All that the code depends on: its sources, the tuples that it is handed, the compiler and the processor."""
    here = Path(__file__).parent
    solver = here.parent / name.removeprefix("shapcli.solvers.").partition(".")[0]
    core = here.parents[1] / "core"
    paths = [*sorted(here.glob("*.py")), *sorted(solver.rglob("*.py")), core / "trees.py", core / "lookups.py"]
    sources = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(sources).hexdigest(), llvmlite.__version__, binding.get_process_triple(), _processor()


def _target() -> binding.TargetMachine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    cpu, features = _processor()
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(cpu, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True)
