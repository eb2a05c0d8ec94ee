"""Compiles a kernel: to LLVM code that needs nothing of Numba to run, or else as an ordinary Numba function.

Either takes the address of the kernel's arguments, laid out as consecutive 64-bit words.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import extending, types

#: No checks that raise, which would call into Numba's runtime.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "boundscheck": False}
#: Nor reference counts, nor a way in from Python. These options are not documented.
STANDALONE: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
compiled: Any = extending.register_jitable(**OPTIONS)
intrinsic: Any = extending.intrinsic


def to_function(name: str, arguments: tuple[object, ...]) -> Callable[[int], object]:
    """This route uses only what Numba documents."""
    with _settings(DISABLE_JIT=False):
        return numba.njit((types.intp,), nogil=True, **OPTIONS)(_entry(name, arguments))


def to_module(
    name: str, arguments: tuple[object, ...], entry_name: str, target: binding.TargetMachine
) -> binding.ModuleRef:
    from numba.core.registry import cpu_target

    entry = _entry(name, arguments)
    cpu_target.target_context.refresh()
    # Numba would optimise each helper again for each caller, and unroll loops that are too short to gain from it.
    with _settings(DISABLE_JIT=False, OPT=0):
        function: Any = numba.njit((types.intp,), **OPTIONS, **STANDALONE)(entry)
    (result,) = function.overloads.values()
    module = binding.parse_assembly(result.library.get_llvm_str())
    for each in module.functions:
        if each.name == result.fndesc.mangled_name:
            each.name = entry_name
        elif not each.is_declaration:
            each.linkage = "internal"
            each.add_function_attribute("alwaysinline")  # only now, or Numba would compile it again in each caller
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = binding.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    # Such code would run now, and crash in a later run that has not imported Numba.
    if needed := [each.name for each in module.functions if each.is_declaration and not each.name.startswith("llvm.")]:
        raise LookupError(f"The kernel {name} calls {needed}.")
    return module


def _entry(name: str, arguments: tuple[object, ...]) -> Callable[[int], int]:
    kernel = resolve_name(name)
    argument_types = _type_of(arguments)

    @intrinsic
    def unpack(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(builder.inttoptr(values[0], context.get_value_type(argument_types).as_pointer()))

        return argument_types(address), generate

    def entry(address: int) -> int:
        kernel(*unpack(address))
        return 0

    return entry


@contextmanager
def _settings(**changed: object) -> Iterator[None]:
    """Changes Numba's configuration for a while. The user's own model may use Numba too."""
    before = {name: getattr(numba.config, name) for name in changed}
    vars(numba.config).update(changed)
    try:
        yield
    finally:
        vars(numba.config).update(before)


def _type_of(thing: Any) -> Any:
    if isinstance(thing, np.ndarray):
        return types.CPointer(types.uint8 if thing.dtype == bool else numba.from_dtype(thing.dtype))
    if isinstance(thing, tuple):
        return types.BaseTuple.from_types(list(map(_type_of, thing)), type(thing))
    return types.int64
