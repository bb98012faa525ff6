"""Machine instructions and small array routines for kernels. Each gives the same bits on every CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from patternwell.jit import borrowing, inlined

ZERO, ONE = np.uint64(0), np.uint64(1)
#: Casts for kernels. numba checks a signed index for being negative, and an unsigned one for nothing.
signed: Callable[[Any], Any] = np.int64
unsigned: Callable[[Any], Any] = np.uint64


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not 0."""
    undefined_for_zero = ir.Constant(ir.IntType(1), 1)
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.cttz(
        args[0], undefined_for_zero
    )


@intrinsic
def high_product(_: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of a 128-bit product."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], double), builder.zext(args[1], double))
        return builder.trunc(builder.lshr(product, double(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), build


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Ask for an element of a contiguous array, by its flat index. One that is out of range does no harm."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, word = context.make_array(array)(context, builder, args[0]).data, ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )

    return types.void(array, types.int64), build


@inlined
def bit(position: int) -> np.uint64:
    """The bit for `position` within word `position >> 6`."""
    return ONE << np.uint64(position & 63)


@inlined
def list_bits(words: np.ndarray, out: np.ndarray, at: int) -> int:
    """Write the positions of the set bits to `out[at:]`, ascending, and return where they end."""
    for w in range(len(words)):
        word = words[w]
        while word:
            out[np.uint64(at)] = 64 * w + lowest_bit(word)
            word &= word - ONE
            at += 1
    return at


@inlined
def contains(values: np.ndarray, start: int, end: int, wanted: int) -> bool:
    """Binary search in the ascending run `values[start:end]`."""
    low, high = start, end
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low < end and values[low] == wanted


@borrowing
def sort_run(values: np.ndarray, start: int, end: int) -> None:
    """Shell sort `values[start:end]` in place: no allocation, and quick on short or nearly sorted runs."""
    gap = 1
    while gap * 24 < end - start:
        gap = 3 * gap + 1
    while gap:
        for i in range(start + gap, end):
            value, j = values[i], i
            while j - gap >= start and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
        gap //= 3


@inlined
def stir(digest: np.uint64, value: np.uint64) -> np.uint64:
    """One step of a hash. Its upper bits are the good ones."""
    digest ^= value
    return (digest ^ digest >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)


@inlined
def digest_of(values: np.ndarray) -> np.uint64:
    digest = ONE
    for value in values:
        digest = stir(digest, np.uint64(value))
    return digest


def resized(array: np.ndarray, length: int) -> np.ndarray:
    larger = np.zeros((length, *array.shape[1:]), array.dtype)
    larger.reshape(-1).view(np.uint8)[: array.nbytes] = array.reshape(-1).view(np.uint8)  # records copy slowly
    return larger
