"""Counter-based random numbers: any of them can be made again without those before it.

Philox4x32-10 turns (seed, position in the stream) into a 128-bit key. Word k under that key is the
SplitMix64 mix of a counter, with half the key as the counter's start and half folded into the mix.
"""

import numpy as np

from patternwell.bits import high_product, signed
from patternwell.jit import inlined

U = np.uint64
Key = tuple[np.uint64, np.uint64]

_GOLDEN = U(0x9E3779B97F4A7C15)
_LOW = U(0xFFFFFFFF)


@inlined
def philox(counter: Key, seed: int) -> Key:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each 64-bit word packs two lanes, low one first."""
    a, b, c, d = counter[0] & _LOW, counter[0] >> U(32), counter[1] & _LOW, counter[1] >> U(32)
    low_key, high_key = U(seed) & _LOW, U(seed) >> U(32)
    for _ in range(10):
        left, right = a * U(0xD2511F53), c * U(0xCD9E8D57)
        a, b, c, d = right >> U(32) ^ b ^ low_key, right & _LOW, left >> U(32) ^ d ^ high_key, left & _LOW
        low_key, high_key = low_key + U(0x9E3779B9) & _LOW, high_key + U(0xBB67AE85) & _LOW
    return a | b << U(32), c | d << U(32)


@inlined
def pattern_key(seed: int, position: int) -> Key:
    return philox((U(position), U(0)), seed)


@inlined
def seek(state: np.ndarray, key: Key, run: int) -> None:
    """Move to the start of one of a key's runs of 2^34 words. Each step of the chain has a run."""
    state[0], state[1] = key[0] + (U(run) << U(34)) * _GOLDEN, key[1]


@inlined
def word(state: np.ndarray) -> np.uint64:
    z = state[0] = state[0] + _GOLDEN
    z = (z ^ z >> U(30)) * U(0xBF58476D1CE4E5B9) ^ state[1]
    z = (z ^ z >> U(27)) * U(0x94D049BB133111EB)
    return z ^ z >> U(31)


@inlined
def _fraction(bits: np.uint64) -> float:
    return signed(bits >> U(11)) * 2.0**-53


@inlined
def uniform(state: np.ndarray) -> float:
    """Uniform on [0, 1)."""
    return _fraction(word(state))


@inlined
def spot(state: np.ndarray, size: int) -> tuple[int, float]:
    """A uniform point of [0, size), as its whole part and its fraction."""
    bits = word(state)
    return signed(high_product(bits, U(size))), _fraction(bits * U(size))
