"""Vectors of 16 floats for Numba, which LLVM maps to whatever registers the processor has.

Rows here are too short for a compiler to vectorise well by itself, and Numba has no bfloat16.
`load` and `store` take a uint16 array for one, so that each kernel serves both precisions.

Numba's cache watches only a kernel's own file: after changing this one, delete `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

LANES = 16
Array = NDArray[Any]  # of float32 or, as uint16, of bfloat16; or of indices

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)
_NAMES = {_FLOATS: "v16f32", _HALVES: "v16i16"}
_UNALIGNED = ir.IntType(32)(1)
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_LEAST_EXPONENT = -60.0  # far enough from subnormal numbers, which are slow


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of contiguous arrays, to be called with tensors and without the GIL."""
    try:
        compiled = numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # no folder can be written to
        compiled = numba.njit(function, nogil=True, **_OPTIONS)
    return wraps(function)(lambda *arguments: compiled(*map(_as_array, arguments)))


def subroutine(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a function that only kernels call."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return numba.njit(function, **options)


def _as_array(x: Any) -> Any:
    if not isinstance(x, torch.Tensor):
        return x
    return (x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy()


class _Vector(types.Type):
    pass


_VECTOR = _Vector("Vector")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _lanewise(emit: Callable[..., Any], result: Any = _VECTOR) -> Any:
    """A function of one vector or two. A number stands for a vector that is full of it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *operand) for operand in operands))

    if emit.__code__.co_argcount == 2:
        return intrinsic(lambda _, x: (result(x), generate))
    return intrinsic(lambda _, x, y: (result(x, y), generate))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    return _repeat(builder, context.cast(builder, value, kind, types.float32))


def _repeat(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, LANES)(None)
    first = builder.insert_element(empty, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, _INTEGERS(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments, **flags)


def _define(operation: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y, flags=["contract"]))
    overload(operation)(lambda x, y: (lambda x, y: apply(x, y)) if _VECTOR in (x, y) else None)


def _maximum(builder: Any, x: Any, y: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", x, y), y, x)


def _where_positive(builder: Any, condition: Any, x: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", condition, _FLOATS(None)), x, _FLOATS(None))


def _exp(builder: Any, x: Any) -> Any:
    """eˣ = 2ⁿ eʳ, with n whole and r so small that seven terms of the series are exact."""
    x = _maximum(builder, x, _FLOATS(_LEAST_EXPONENT))
    shift = _FLOATS(1.5 * 2**23 + 127)  # adding it rounds to n and leaves 2ⁿ's exponent bits last
    shifted = builder.fadd(builder.fmul(x, _FLOATS(1 / math.log(2))), shift)
    power = builder.bitcast(
        builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(23)), _FLOATS
    )

    def multiply_add(*operands: Any) -> Any:
        return _call(builder, "fmuladd.v16f32", _FLOATS, *operands)

    rest = multiply_add(builder.fsub(shifted, shift), _FLOATS(-math.log(2)), x)
    series = _FLOATS(1 / math.factorial(6))
    for term in reversed(range(6)):
        series = multiply_add(series, rest, _FLOATS(1 / math.factorial(term)))
    return builder.fmul(series, power)


def _total(builder: Any, x: Any) -> Any:
    zero = ir.FloatType()(0)
    return _call(builder, "vector.reduce.fadd.v16f32", zero.type, zero, x, fastmath=["reassoc"])


def _largest(builder: Any, x: Any) -> Any:
    return _call(builder, "vector.reduce.fmax.v16f32", ir.FloatType(), x, fastmath=["nnan"])


for _operation, _instruction in [
    (operator.add, "fadd"), (operator.iadd, "fadd"), (operator.sub, "fsub"),
    (operator.mul, "fmul"), (operator.truediv, "fdiv"),
]:  # fmt: skip
    _define(_operation, _instruction)
full = _lanewise(lambda _, x: x)
maximum = _lanewise(_maximum)
where_positive = _lanewise(_where_positive)
exp = _lanewise(_exp)
total = _lanewise(_total, types.float32)
largest = _lanewise(_largest, types.float32)


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any, Any]:
    """The address of an array's element, whether 16 are left in its row, and which lanes are."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, *part, types.intp) for part in parts]
    stored = _HALVES if kind.dtype == types.uint16 else _FLOATS
    address = cgutils.get_item_pointer(context, builder, kind, array, index)
    width = cgutils.unpack_tuple(builder, array.shape)[-1]
    left = builder.trunc(builder.sub(width, index[-1]), ir.IntType(32))
    return (
        builder.bitcast(address, stored.as_pointer()),
        builder.icmp_signed(">=", left, left.type(LANES)),
        builder.icmp_signed("<", _INTEGERS(list(range(LANES))), _repeat(builder, left)),
    )


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, is_whole, mask = _locate(context, builder, signature, values)
    stored = _HALVES if signature.args[0].dtype == types.uint16 else _FLOATS
    result = cgutils.alloca_once(builder, _FLOATS)

    def widen(x: Any) -> Any:
        if stored == _FLOATS:
            return x
        return builder.bitcast(builder.shl(builder.zext(x, _INTEGERS), _INTEGERS(16)), _FLOATS)

    # Most processors are slow with masks, so only the end of a row uses one.
    with builder.if_else(is_whole, likely=True) as (whole, end):
        with whole:
            builder.store(widen(builder.load(address, align=1, typ=stored)), result)
        with end:
            name = f"masked.load.{_NAMES[stored]}.p0"
            x = widen(_call(builder, name, stored, address, _UNALIGNED, mask, stored(None)))
            if len(values) == 3:
                filler = _broadcast(context, builder, values[2], signature.args[2])
                x = builder.select(mask, x, filler)
            builder.store(x, result)
    return builder.load(result)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address, is_whole, mask = _locate(context, builder, signature, values)
    x = values[2]
    if signature.args[0].dtype == types.uint16:
        rounded = builder.add(builder.bitcast(x, _INTEGERS), _INTEGERS(2**15))
        x = builder.trunc(builder.lshr(rounded, _INTEGERS(16)), _HALVES)
    with builder.if_else(is_whole, likely=True) as (whole, end):
        with whole:
            builder.store(x, address, align=1)
        with end:
            name = f"masked.store.{_NAMES[x.type]}.p0"
            _call(builder, name, ir.VoidType(), x, address, _UNALIGNED, mask)
    return context.get_dummy_value()


# Each takes the 16 elements from `index` on. Past its row's end, a load gives 0 or `filler`.
load: Any = intrinsic(lambda _, array, index: (_VECTOR(array, index), _load))
load_or: Any = intrinsic(lambda _, array, index, filler: (_VECTOR(array, index, filler), _load))
store: Any = intrinsic(lambda _, array, index, x: (types.none(array, index, x), _store))
