"""Counter-based random numbers: any of them can be made again without those before it.

Philox4x32-10 turns (seed, position in the stream) into a 128-bit key. Word k under that key is the
SplitMix64 mix of a counter, with half the key as the counter's start and the other half, the *salt*, folded into the
mix. A `state` is an array of the counter and the salt. The multipliers and shifts are those of the two published
algorithms.
"""

import numpy as np

from patternwell.bits import high_product, signed
from patternwell.jit import inlined
from patternwell.sampling import constants

U64 = np.uint64
Key = tuple[np.uint64, np.uint64]

_COUNTER, _SALT = range(2)
_GOLDEN = U64(0x9E3779B97F4A7C15)
_LOW, _HALF = U64(0xFFFFFFFF), U64(32)


@inlined
def _lanes(word: np.uint64) -> tuple[np.uint64, np.uint64]:
    return word & _LOW, word >> _HALF


@inlined
def philox(counter: Key, seed: int) -> Key:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each 64-bit word packs two lanes, low one first."""
    a, b = _lanes(counter[0])
    c, d = _lanes(counter[1])
    low_key, high_key = _lanes(U64(seed))
    for _ in range(10):
        a_low, a_high = _lanes(a * U64(0xD2511F53))
        c_low, c_high = _lanes(c * U64(0xCD9E8D57))
        a = c_high ^ b ^ low_key
        b = c_low
        c = a_high ^ d ^ high_key
        d = a_low
        low_key = (low_key + U64(0x9E3779B9)) & _LOW
        high_key = (high_key + U64(0xBB67AE85)) & _LOW
    return a | (b << _HALF), c | (d << _HALF)


@inlined
def pattern_key(seed: int, position: int) -> Key:
    return philox((U64(position), U64(0)), seed)


@inlined
def seek(state: np.ndarray, key: Key, run: int) -> None:
    """Move to the start of one of a key's runs of words. `constants.py` says what each run is for."""
    start, salt = key
    state[_COUNTER] = start + (U64(run) << U64(constants.RUN_BITS)) * _GOLDEN
    state[_SALT] = salt


@inlined
def copy_state(state: np.ndarray, into: np.ndarray) -> None:
    into[_COUNTER] = state[_COUNTER]
    into[_SALT] = state[_SALT]


@inlined
def random_word(state: np.ndarray) -> np.uint64:
    z = state[_COUNTER] = state[_COUNTER] + _GOLDEN
    z = ((z ^ (z >> U64(30))) * U64(0xBF58476D1CE4E5B9)) ^ state[_SALT]
    z = (z ^ (z >> U64(27))) * U64(0x94D049BB133111EB)
    return z ^ (z >> U64(31))


@inlined
def _fraction(bits: np.uint64) -> float:
    return signed(bits >> U64(11)) * 2.0**-53


@inlined
def uniform(state: np.ndarray) -> float:
    """Uniform on [0, 1)."""
    return _fraction(random_word(state))


@inlined
def uniform_point(state: np.ndarray, size: int) -> tuple[int, float]:
    """A uniform point of [0, size), as its whole part and its fraction."""
    bits = random_word(state)
    return signed(high_product(bits, U64(size))), _fraction(bits * U64(size))


@inlined
def uniform_below(state: np.ndarray, size: int) -> int:
    return signed(high_product(random_word(state), U64(size)))
