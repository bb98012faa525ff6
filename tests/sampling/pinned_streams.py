"""Streams that between them use every part of the sampler. Run as a module, it prints what they give."""

import hashlib
import json
import random

from patternwell import Dataset, Sampler


def dataset(n_rows, chances, seed):
    """Of `random`, only `random()` is promised to stay the same in later Pythons."""
    uniform = random.Random(seed).random
    rows = [[f"i{k}" for k, chance in enumerate(chances) if uniform() < chance] for _ in range(n_rows)]
    return Dataset.from_rows(rows, ["yes" if uniform() < 0.4 else "no" for _ in rows])


DENSE = dataset(700, [0.95 - k / 40 for k in range(30)], 1)
SPARSE = dataset(3000, [2 / (k + 3) for k in range(600)], 2)
WIDE = dataset(300, [0.25] * 150, 3)
SHORT = dataset(3000, [1 / (k + 2) for k in range(200)], 4)
WEIGHTED = {"factors": [{"power": 3}], "prior": {"combine": "sum", "weights": {"i3": 0.1, "i7": 9.7}, "damping": 1}}
MIXTURE = {"mixture": [{"distribution": "frq^2", "weight": 0.3}, {"distribution": "discriminative"}]}
STREAMS = {
    "common": (SPARSE, {}),
    "surprising": (SPARSE, {"distribution": "surprising"}),
    "one factor": (SPARSE, {"distribution": "frq"}),
    "deep plan": (DENSE, {"distribution": "frq^4", "normaliser": True}),
    "product prior": (DENSE, {"distribution": "rare*frq^2", "constraints": {"include": ["i9"], "max_length": 6}}),
    "sum prior": (DENSE, {"distribution": WEIGHTED}),
    "negative factor": (DENSE, {"distribution": "dscr*frq"}),
    "mixture": (DENSE, {"distribution": MIXTURE, "normaliser": True}),
    "anchors": (WIDE, {"distribution": "area*frq^3"}),
    "capped cells": (WIDE, {"distribution": "frq", "constraints": {"min_support": 12}}),
    "a capped dataset": (WIDE, {"distribution": "frq", "constraints": {"min_support": 15}}),
    "the paper's proposal": (DENSE, {"distribution": "frq^2", "method": "cftp_paper"}),
    "enumeration": (DENSE, {"distribution": "area*frq", "method": "enumerate"}),
    "counted": (SHORT, {"distribution": "area*frq^2", "method": "counted", "normaliser": True}),
}


def replay():
    """The first patterns of each stream, and a digest of the NDJSON of a range under each of its plans."""
    found = {}
    for name, (data, spec) in STREAMS.items():
        sampler = Sampler(data, spec)
        ranges = [sampler.draw(200, seed=2027, offset=offset) for offset in (0, 5000, 2**40)]
        text = "".join(patterns.table().write_ndjson() for patterns in ranges)
        first = [" ".join(pattern) for pattern in ranges[0]][:3]
        found[name] = {"first": first, "sha256": hashlib.sha256(text.encode()).hexdigest()}
    return found


if __name__ == "__main__":
    print(json.dumps(replay(), indent=2))
