"""Non-negative numbers of any size, since a row of 3,000 items has 2^3000 subsets.

A wide number is a pair (m, e), mantissa and exponent, for m·2^e. e is a multiple of 256 and nearly always 0, so the
usual case is plain floating point. Everything here uses + − × ÷ alone, which round alike on every CPU.
Seeded streams depend on every bit of these results.
"""

import numpy as np

from patternwell.bits import signed
from patternwell.jit import borrowing, inlined
from patternwell.specs.distributions import MAX_POWER

Wide = tuple[float, float]

NOTHING, UNIT = (0.0, 0.0), (1.0, 0.0)
#: The type of a wide number in a record.
FIELD = np.dtype((np.float64, (2,)))
_BIG, _SMALL = 2.0**256, 2.0**-256
_LN2 = 0.6931471805599453
_FRACTION = (1 << 52) - 1


def _roots(values: np.ndarray) -> np.ndarray:
    """Line p holds the p-th roots of `values`, by a fixed number of Newton steps."""
    table = np.ones((MAX_POWER + 1, len(values)))
    for p in range(1, MAX_POWER + 1):
        for _ in range(40):
            power = np.ones(len(values))
            for _ in range(p - 1):
                power *= table[p]
            table[p] = ((p - 1) * table[p] + values / power) / p
    return table


# A chord between two of 257 knots lies below the root by less than 5e-7 of it, hence the margin.
_KNOT_ROOTS = _roots(1 + np.arange(257) / 256) * (1 + 1e-6)
_ROOTS_OF_TWOS = _roots(np.ldexp(1.0, np.arange(MAX_POWER)))


@inlined
def load(pair: np.ndarray) -> Wide:
    return pair[0], pair[1]


@inlined
def store(pair: np.ndarray, value: Wide) -> None:
    pair[0], pair[1] = value


@inlined
def is_zero(a: Wide) -> bool:
    return a[0] == 0


@inlined
def _two_to(exponent: float) -> float:
    """2^exponent for a whole exponent: 0 below the range of a float, and the top of the range above it."""
    return signed(min(max(int(exponent) + 1023, 0), 2046) << 52).view(np.float64)


@inlined
def _settle(m: float, e: float) -> Wide:
    """m·2^e, with m brought between 2^-256 and 2^256."""
    while m > _BIG:
        m, e = m * _SMALL, e + 256
    while m < _SMALL and m > 0:
        m, e = m * _BIG, e - 256
    return m, e


@inlined
def add(a: Wide, b: Wide) -> Wide:
    (a_m, a_e), (b_m, b_e) = a, b
    if a_e == b_e:
        return _settle(a_m + b_m, a_e)
    if a_m == 0 or b_m == 0:
        return a if b_m == 0 else b
    e = max(a_e, b_e)
    return _settle(a_m * _two_to(a_e - e) + b_m * _two_to(b_e - e), e)


@inlined
def times(a: Wide, b: Wide) -> Wide:
    (a_m, a_e), (b_m, b_e) = a, b
    return _settle(a_m * b_m, a_e + b_e)


@inlined
def scaled(a: Wide, factor: float) -> Wide:
    m, e = a
    return _settle(m * factor, e)


@inlined
def over(a: Wide, b: Wide) -> float:
    """a / b as a float, for b > 0."""
    (a_m, a_e), (b_m, b_e) = a, b
    return a_m / b_m if a_e == b_e else a_m / b_m * _two_to(a_e - b_e)


@inlined
def larger(a: Wide, b: Wide) -> Wide:
    (a_m, a_e), (b_m, b_e) = a, b
    if a_e == b_e:
        return max(a_m, b_m), a_e
    return a if b_m == 0 or over(a, b) > 1 else b


@inlined
def _split(a: Wide) -> tuple[float, int]:
    """a > 0 as f·2^k with 1 ≤ f < 2."""
    m, e = a
    bits = signed(np.float64(m).view(np.int64))
    fraction = signed((bits & _FRACTION) | (1023 << 52)).view(np.float64)
    return fraction, (bits >> 52) - 1023 + int(e)


@inlined
def root(a: Wide, p: int) -> Wide:
    """An upper bound on the p-th root, within 1e-6 of it.

    It is continuous in `a`, so weights that differ by their order of summation get roots that are as close.
    """
    if is_zero(a):
        return NOTHING
    fraction, exponent = _split(a)
    whole = exponent // p
    place = (fraction - 1) * 256
    knot = int(place)
    low, high = _KNOT_ROOTS[p, knot], _KNOT_ROOTS[p, knot + 1]
    e = (whole + 128) >> 8 << 8  # the nearest multiple of 256
    m = (low + (place - knot) * (high - low)) * _ROOTS_OF_TWOS[p, exponent - whole * p]
    return m * _two_to(whole - e), float(e)


@borrowing
def log(a: Wide) -> float:
    """The natural logarithm of a > 0, by the series of 2·atanh((f − 1)/(f + 1))."""
    fraction, exponent = _split(a)
    if fraction > 1.4142135623730951:
        fraction, exponent = fraction / 2, exponent + 1
    z = (fraction - 1) / (fraction + 1)
    series = 0.0
    for odd in range(23, 0, -2):
        series = series * z * z + 1 / odd
    return 2 * z * series + exponent * _LN2


@borrowing
def as_float(a: Wide) -> float:
    """The nearest float, or NaN outside the range of normal floats."""
    fraction, exponent = _split(a)
    return fraction * _two_to(exponent) if -1022 <= exponent <= 1023 else np.nan
