"""Compiles a kernel to LLVM code that needs nothing of Numba to run."""

from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
from llvmlite import binding
from numba import extending, types

#: No reference counts and no checks that raise: both would call into Numba's runtime.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "boundscheck": False}
OPTIONS |= {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
compiled: Any = extending.register_jitable(forceinline=True, **OPTIONS)
intrinsic: Any = extending.intrinsic


def to_module(name: str, arguments: tuple[Any, ...], entry_name: str) -> Any:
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

    with patch.object(numba.config, "DISABLE_JIT", False):
        function: Any = numba.njit((types.voidptr,), **OPTIONS)(entry)
    (result,) = function.overloads.values()
    module = binding.parse_assembly(result.library.get_llvm_str())
    module.get_function(result.fndesc.mangled_name).name = entry_name
    return module


def _type_of(thing: Any) -> Any:
    if isinstance(thing, np.ndarray):
        return types.CPointer(types.uint8 if thing.dtype == bool else numba.from_dtype(thing.dtype))
    if isinstance(thing, tuple):
        return types.BaseTuple.from_types(list(map(_type_of, thing)), type(thing))
    return types.int64
