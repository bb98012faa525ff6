"""Sixteen float32 *lanes* as one value in a kernel. LLVM keeps it in as few vector registers as the CPU allows."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
#: What `load` gives. It takes +, − and *. Only kernels ever hold one.
Lanes = Any

_INDEX = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType()


def zero_lanes(*shape: int) -> np.ndarray:
    """An array of that shape of lanes, each on a cache line of its own."""
    size = math.prod(shape) * WIDTH
    raw = np.zeros(size + WIDTH, np.float32)
    start = -raw.__array_interface__["data"][0] // 4 % WIDTH
    return raw[start : start + size].reshape(*shape, WIDTH)


def _address(context: Any, builder: Any, array_type: Any, array: Any, place: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [place])


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """The lanes at a flat place of an array from `zero_lanes`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1]), align=4)

    return _LANES(array, types.int64), build


@intrinsic
def store(_: Any, array: Any, place: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1]), align=4)

    return types.void(array, types.int64, _LANES), build


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)([0] * WIDTH))

    return _LANES(types.float32), build


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    return types.float32(_LANES, types.int64), lambda context, builder, signature, args: builder.extract_element(*args)


@intrinsic
def with_lane(_: Any, value: Any, index: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_element(args[0], args[2], args[1])

    return _LANES(_LANES, types.int64, types.float32), build


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, by halves, and so in the same order on every CPU."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, size = args[0], WIDTH
        while size > 1:
            size //= 2
            picks = ir.VectorType(_INDEX, size)
            low = builder.shuffle_vector(vector, vector, picks(list(range(size))))
            high = builder.shuffle_vector(vector, vector, picks(list(range(size, 2 * size))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INDEX(0))

    return types.float32(_LANES), build


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda left, right: _LANES if left == right == _LANES else None

    @lower_builtin(operation, _LANES, _LANES)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
