"""Sums under bitsets, as vector selects. LLVM turns them into masked additions where the CPU has those."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_I32, _I64, _F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()


def aligned(n_rows: int) -> np.ndarray:
    """Zeros for whole words of 64 rows, starting on a cache line."""
    size = -(-n_rows // 64) * 64
    raw = np.zeros(size + 8)
    return raw[-raw.ctypes.data // 8 % 8 :][:size]


def _at(builder: Any, pointer: Any, offset: int, kind: Any) -> Any:
    """The address of the `offset`-th value of type `kind`, counted from `pointer`."""
    return builder.gep(builder.bitcast(pointer, kind.as_pointer()), [_I64(offset)])


def _accumulators(builder: Any, vector: Any) -> list[Any]:
    return [cgutils.alloca_once_value(builder, vector([0.0] * vector.count)) for _ in range(64 // vector.count)]


def _add_where(builder: Any, accumulator: Any, word: Any, part: int, values: Any) -> None:
    """Add the lanes of `values` whose bits are set in one part of a word in memory."""
    lanes = values.type.count
    mask = builder.load(_at(builder, word, part, ir.IntType(lanes)))
    old = builder.load(accumulator)
    chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), lanes))
    builder.store(builder.select(chosen, builder.fadd(old, values), old), accumulator)


@intrinsic
def masked_sum(_: Any, bits: Any, values: Any) -> Any:
    """Σ values[i] over the set bits i. Both are contiguous, and `values` covers whole words."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words, numbers = (context.make_array(t)(context, builder, a) for t, a in zip(signature.args, args, strict=True))
        vector = ir.VectorType(_F64, 8)
        sums = _accumulators(builder, vector)
        with cgutils.for_range(builder, words.nitems) as loop:
            word = builder.gep(words.data, [loop.index])
            block = builder.gep(numbers.data, [builder.mul(loop.index, _I64(64))])
            for part, accumulator in enumerate(sums):
                _add_where(builder, accumulator, word, part, builder.load(_at(builder, block, part, vector), align=8))

        def pairwise(terms: list[Any]) -> Any:
            half = len(terms) // 2
            return builder.fadd(pairwise(terms[:half]), pairwise(terms[half:])) if half else terms[0]

        total = pairwise([builder.load(accumulator) for accumulator in sums])
        return pairwise([builder.extract_element(total, _I32(lane)) for lane in range(8)])

    return types.float64(bits, values), build


@intrinsic
def spread(_: Any, matrix: Any, word: Any, lines: Any, weights: Any, out: Any) -> Any:
    """out[j] += Σ weights[i] over the i in `lines` where bit j of matrix[i, word] is set, for j below 64.

    The sum is taken in the precision of `weights`. `out` is float64, and all arrays are contiguous.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, picks, numbers, into = (
            context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 2, 3, 4)
        )
        lanes = 512 // weights.dtype.bitwidth
        vector = ir.VectorType(context.get_value_type(weights.dtype), lanes)
        sums, width = _accumulators(builder, vector), builder.extract_value(table.shape, 1)
        with cgutils.for_range(builder, picks.nitems) as loop:
            line = builder.zext(builder.load(builder.gep(picks.data, [loop.index])), _I64)
            bits = builder.gep(table.data, [builder.add(builder.mul(line, width), args[1])])
            first = builder.insert_element(vector(None), builder.load(builder.gep(numbers.data, [line])), _I32(0))
            weight = builder.shuffle_vector(first, first, ir.VectorType(_I32, lanes)([0] * lanes))
            for part, accumulator in enumerate(sums):
                _add_where(builder, accumulator, bits, part, weight)
        doubles = ir.VectorType(_F64, lanes)
        for part, accumulator in enumerate(sums):
            place, total = _at(builder, into.data, part, doubles), builder.load(accumulator)
            total = total if vector == doubles else builder.fpext(total, doubles)
            builder.store(builder.fadd(builder.load(place, align=8), total), place, align=8)

    return types.void(matrix, types.int64, lines, weights, out), build
