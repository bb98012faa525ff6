"""Streams on data large enough for the planner's budgets to bind. Run as a module, it prints what they give.

`pinned_large_version_1.json` was printed by release 0.2.0, the first with version 1 of the sampler.
"""

import hashlib
import json
from functools import cache

import numpy as np

from patternwell import Dataset, Sampler


def uniforms(shape, seed):
    """SplitMix64, written out because numpy does not promise that its generators' streams stay the same."""
    z = (np.arange(np.prod(shape), dtype=np.uint64) + np.uint64(seed << 40)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return ((z ^ z >> 31) >> 11).reshape(shape) * 2.0**-53


def baskets(n_rows, n_picks, n_items, seed):
    """Each row picks so many times among items of falling popularity."""
    popularity = np.cumsum(1 / np.arange(2, n_items + 2))
    picks = np.sort(np.searchsorted(popularity, uniforms((n_rows, n_picks), seed) * popularity[-1]), axis=1)
    first = np.diff(picks, axis=1, prepend=-1) > 0
    items, numbers = np.unique(picks[first], return_inverse=True)
    indptr = np.cumulative_sum(first.sum(axis=1), include_initial=True)
    return Dataset(tuple(f"i{item:05}" for item in items), indptr, numbers.astype(np.int32))


def labelled(n_rows, chances, seed):
    """Each row holds each item by its own chance."""
    holds = uniforms((n_rows, len(chances)), seed) < chances
    labels = np.where(uniforms((n_rows,), seed + 100) < 0.25 + 0.3 * holds[:, 5], "yes", "no")
    return Dataset.from_rows([[f"i{item:05}" for item in np.flatnonzero(row)] for row in holds], labels.tolist())


DATASETS = {
    "many rows": cache(lambda: baskets(2**18, 6, 500, 1)),  # two words a row: just `CACHED_HEAD_WORDS` in all
    "fewer rows": cache(lambda: baskets(2**18 - 1, 6, 500, 1)),
    "long rows": cache(lambda: baskets(1500, 130, 3000, 2)),  # the widest head, and tails
    "baskets": cache(lambda: baskets(20_000, 14, 4000, 3)),
    "dense": cache(lambda: labelled(8000, [0.97 - k / 45 for k in range(36)], 4)),
    "wide": cache(lambda: labelled(900, [0.22] * 170, 5)),
}
WEIGHTED = {"factors": [{"power": 2}], "prior": {"combine": "sum", "weights": {"i00003": 0.1, "i00200": 40}}}
MIXTURE = {
    "mixture": [
        {"distribution": "discriminative", "weight": 2},
        {"distribution": "area*frq", "constraints": {"include": ["i00020"]}},
        {"distribution": "surprising", "weight": 0.5},
    ]
}
#: Each range straddles the start of a plan, so it draws from two.
FIRST_PLAN, TWO_PLANS, ALL_PLANS = [0], [0, 2**11 - 100], [0, 2**11 - 100, 2**16 - 100]
STREAMS = {
    "rows beyond the CPU's caches": ("many rows", {"distribution": "frq^3"}, ALL_PLANS),
    "rows just within them": ("fewer rows", {"distribution": "frq^3"}, FIRST_PLAN),
    "a plan that the uncached work decides": ("many rows", {"distribution": "frq^2"}, TWO_PLANS),
    "the default on many rows": ("many rows", {}, TWO_PLANS),
    "counted": ("many rows", {"distribution": "frq^2", "method": "counted", "normaliser": True}, FIRST_PLAN),
    "counted areas": ("baskets", {"distribution": "area*frq^2", "method": "counted"}, FIRST_PLAN),
    "the paper's proposal": ("baskets", {"distribution": "frq^2", "method": "cftp_paper"}, FIRST_PLAN),
    "enumeration": ("long rows", {"distribution": "frq^2", "method": "enumerate"}, FIRST_PLAN),
    "tails": ("baskets", {"distribution": "surprising"}, TWO_PLANS),
    "tails under a sum prior": ("baskets", {"distribution": WEIGHTED}, ALL_PLANS),
    "long tails": ("long rows", {"distribution": "rare*frq", "constraints": {"max_length": 4}}, TWO_PLANS),
    "deep plans": ("dense", {"distribution": "frq^4", "normaliser": True}, ALL_PLANS),
    "a product prior": ("dense", {"distribution": "rare*frq^2"}, TWO_PLANS),
    "a negative factor": ("dense", {"distribution": "dscr*frq"}, TWO_PLANS),
    "a mixture": ("dense", {"distribution": MIXTURE, "normaliser": True}, TWO_PLANS),
    "anchors": ("wide", {"distribution": "area*frq^3"}, TWO_PLANS),
    "a high power on long rows": ("long rows", {"distribution": "frq^4"}, FIRST_PLAN),
    "anchors under a product prior": ("wide", {"distribution": "rare*frq^3"}, FIRST_PLAN),
    "capped cells under two factors": (
        "wide",
        {"distribution": "frq^2", "constraints": {"min_support": 7}},
        FIRST_PLAN,
    ),
    "a plan for a million draws": ("baskets", {"distribution": "surprising"}, [2**16]),
    "capped cells": ("wide", {"distribution": "frq", "constraints": {"min_support": 14}}, TWO_PLANS),
    "a capped dataset": ("wide", {"distribution": "frq", "constraints": {"min_support": 45}}, FIRST_PLAN),
}


def sampler_of(name):
    data, spec, _ = STREAMS[name]
    return Sampler(DATASETS[data](), spec)


def replay(name, sampler):
    """For each range of the stream: its steps, and a digest of its patterns with their probabilities."""
    found = {}
    for offset in STREAMS[name][2]:
        patterns = sampler.draw(200, seed=2027, offset=offset)
        drawn = [list(patterns)]
        if sampler.spec.normaliser:
            drawn.append(patterns.table()["log_probability"].to_list())
        digest = hashlib.sha256(json.dumps(drawn).encode()).hexdigest()
        found[str(offset)] = f"{patterns.steps} steps, {digest[:32]}"
    return found


if __name__ == "__main__":
    print(json.dumps({name: replay(name, sampler_of(name)) for name in STREAMS}, indent=2))
