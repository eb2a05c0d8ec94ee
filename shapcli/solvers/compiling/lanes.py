"""Eight floats that are worked on at once. LLVM maps them onto whatever vector registers the processor has.

The loops here are too short for automatic vectorisation to pay. A set of lanes is the low bits of an integer.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from shapcli.solvers.compiling.build import intrinsic
from shapcli.solvers.compiling.sizes import LANE_BITS, LANES, STEP, WORD

VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


lanes = LanesType()


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes `emit(builder, *values)` a function that kernels can call. Integers reach it as 64 bits."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            made = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else made

        def typer(*kinds: Any) -> Any:
            return result(*(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)), generate

        # Numba reads the number of arguments from the signature.
        by_count = {
            2: lambda _, a: typer(a),
            3: lambda _, a, b: typer(a, b),
            4: lambda _, a, b, c: typer(a, b, c),
        }
        return intrinsic(by_count[emit.__code__.co_argcount])

    return define


def _spread(builder: Any, value: Any, count: int = LANES) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    vector = ir.VectorType(value.type, count)
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


def _flags(builder: Any, bits: Any, count: int) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(ir.IntType(1), count))


def _compare_step(builder: Any, compare: Any, array: Any, limit: Any) -> Any:
    """No more at once: without AVX-512, LLVM gathers the results of a wider comparison byte by byte."""
    values = builder.load(builder.bitcast(array, ir.VectorType(ir.DoubleType(), STEP).as_pointer()), align=8)
    holds = compare("<=", values, _spread(builder, limit, STEP))
    return builder.zext(builder.bitcast(holds, ir.IntType(STEP)), ir.IntType(WORD))


@_instruction(lanes)
def spread(builder: Any, value: Any) -> Any:
    return _spread(builder, value)


@_instruction(lanes)
def load(builder: Any, array: Any, at: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(array, [at]), VECTOR.as_pointer()), align=8)


@_instruction(lanes)
def gather(builder: Any, array: Any, places: Any) -> Any:
    """`places` is a tuple, with one for each lane."""
    found = VECTOR(None)
    for lane in range(LANES):
        value = builder.load(builder.gep(array, [builder.extract_value(places, lane)]))
        found = builder.insert_element(found, value, ir.IntType(32)(lane))
    return found


@_instruction(types.none)
def store(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(_spread(builder, value), builder.bitcast(builder.gep(array, [at]), VECTOR.as_pointer()), align=8)


@_instruction(lanes)
def choose(builder: Any, bits: Any, chosen: Any, other: Any) -> Any:
    return builder.select(_flags(builder, bits, LANES), _spread(builder, chosen), _spread(builder, other))


@_instruction(types.int64)
def at_most(builder: Any, array: Any, limit: Any) -> Any:
    """A bit for each of the first STEP values."""
    return _compare_step(builder, builder.fcmp_ordered, array, limit)


@_instruction(types.int64)
def at_most_or_missing(builder: Any, array: Any, limit: Any) -> Any:
    return _compare_step(builder, builder.fcmp_unordered, array, limit)


@_instruction(types.float64)
def total(builder: Any, values: Any) -> Any:
    count = LANES
    while count := count // 2:
        indices = ir.VectorType(ir.IntType(32), count)
        halves = (indices(list(range(start, start + count))) for start in (0, count))
        values = builder.fadd(*(builder.shuffle_vector(values, values, half) for half in halves))
    return builder.extract_element(values, ir.IntType(32)(0))


@_instruction(types.none)
def transpose(builder: Any, array: Any, at: Any) -> None:
    """In place, a square of vectors."""
    square = builder.bitcast(builder.gep(array, [at]), VECTOR.as_pointer())
    places = [builder.gep(square, [ir.IntType(32)(row)]) for row in range(LANES)]
    rows = [builder.load(place, align=8) for place in places]
    indices = ir.VectorType(ir.IntType(32), LANES)
    # Each round exchanges one bit of an element's row for that bit of its lane.
    for bit in (1 << power for power in range(LANE_BITS)):
        lower = indices([LANES + lane - bit if lane & bit else lane for lane in range(LANES)])
        upper = indices([LANES + lane if lane & bit else lane + bit for lane in range(LANES)])
        rows = [
            builder.shuffle_vector(rows[row & ~bit], rows[row | bit], upper if row & bit else lower)
            for row in range(LANES)
        ]
    for row, place in zip(rows, places, strict=True):
        builder.store(row, place, align=8)


@_instruction(types.none)
def intersect(builder: Any, target: Any, one: Any, other: Any) -> None:
    """The bits that the first eight words of two arrays have in common."""
    words = ir.VectorType(ir.IntType(WORD), LANES).as_pointer()
    one, other = (builder.load(builder.bitcast(array, words), align=8) for array in (one, other))
    builder.store(builder.and_(one, other), builder.bitcast(target, words), align=8)


@_instruction(types.int64)
def lowest_bit(builder: Any, word: Any) -> Any:
    """Its position; WORD if no bit is set."""
    return builder.cttz(word, ir.IntType(1)(0))


@intrinsic
def shifted(_: Any, array: Any, at: Any) -> Any:
    """`array[at:]`."""
    return array(array, types.int64), lambda _, builder, signature, values: builder.gep(values[0], [values[1]])


@intrinsic
def copy_marked(_: Any, target: Any, source: Any, bits: Any, mark: Any) -> Any:
    """Copies STEP patterns, and sets `mark` in those that `bits` selects."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), STEP)
        target, source = (builder.bitcast(array, vector.as_pointer()) for array in values[:2])
        patterns = builder.load(source, align=2)
        marked = builder.or_(patterns, _spread(builder, values[3], STEP))
        builder.store(builder.select(_flags(builder, values[2], STEP), marked, patterns), target, align=2)
        return context.get_dummy_value()

    return types.none(target, source, types.int64, types.uint16), generate


def _define(operation: Any, instruction: str) -> None:
    def generate(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*(_spread(builder, value) for value in values), flags=["contract"])

    allowed = (lanes, types.float64)
    type_callable(operation)(lambda _: lambda one, other: lanes if one == lanes and other in allowed else None)
    for other in allowed:
        lower_builtin(operation, lanes, other)(generate)


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
