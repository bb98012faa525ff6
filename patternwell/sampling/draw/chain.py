"""The progress of one pattern's draw. Each has its own random numbers and work, so none depends on another."""

import numpy as np

from patternwell.jit import inlined
from patternwell.records import Record, record_type
from patternwell.sampling.draw.randomness import Key, pattern_key

CHAIN = record_type(
    key=(np.uint64, (2,)),
    steps=np.int64,  # of step 1, over all attempts
    attempts=np.int64,  # how often step 2 has run
    history_size=np.int64,
    length=np.int64,  # of the pattern, and 0 until one is accepted
    work=np.int64,  # all but thinning
    thinning_work=np.int64,  # apart, as the planner can save it with tables
)


@inlined
def start_chain(chain: Record, seed: int, position: int) -> None:
    chain.key[0], chain.key[1] = pattern_key(seed, position)
    chain.steps = 0
    chain.attempts = 0
    chain.history_size = 0
    chain.length = 0
    chain.work = 0
    chain.thinning_work = 0


@inlined
def key_of(chain: Record) -> Key:
    return chain.key[0], chain.key[1]


@inlined
def work_spent(chain: Record) -> int:
    return chain.work + chain.thinning_work
