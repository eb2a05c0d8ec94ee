"""Compiles a kernel to LLVM code that needs nothing of Numba to run."""

from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from llvmlite import binding
from numba import extending, types
from numba.core.registry import cpu_target

#: No reference counts and no checks that raise: both would call into Numba's runtime.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "boundscheck": False}
OPTIONS |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
compiled: Any = extending.register_jitable(forceinline=True, **OPTIONS)
intrinsic: Any = extending.intrinsic


def to_module(name: str, arguments: tuple[Any, ...], entry_name: str, target: Any) -> Any:
    """Its entry takes the address of the arguments, laid out as consecutive 64-bit words."""
    kernel, layout = resolve_name(f"{__package__}.{name}"), _type_of(arguments)

    @intrinsic
    def unpack(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.load(builder.bitcast(values[0], context.get_value_type(layout).as_pointer()))

        return layout(address), generate

    def entry(address: Any) -> int:
        kernel(*unpack(address))
        return 0

    # Numba would optimise each helper again for each caller, and unroll loops that are too short to gain from it.
    cpu_target.target_context.refresh()
    with patch.multiple(numba.config, DISABLE_JIT=False, OPT=0):
        function: Any = numba.njit((types.voidptr,), **OPTIONS)(entry)
    (result,) = function.overloads.values()
    module = binding.parse_assembly(result.library.get_llvm_str())
    for each in module.functions:
        if each.name == result.fndesc.mangled_name:
            each.name = entry_name
        elif not each.is_declaration:
            each.linkage = "internal"
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = binding.create_pass_builder(target, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def _type_of(thing: Any) -> Any:
    if isinstance(thing, np.ndarray):
        return types.CPointer(types.uint8 if thing.dtype == bool else numba.from_dtype(thing.dtype))
    if isinstance(thing, tuple):
        return types.BaseTuple.from_types(list(map(_type_of, thing)), type(thing))
    return types.int64
