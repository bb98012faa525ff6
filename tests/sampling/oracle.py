"""The distributions by enumeration, written from the paper's definitions and sharing no code with the sampler."""

import math
import random
from collections import Counter

from scipy.stats import chi2

from patternwell import Dataset

ALPHA = 1e-5
#: Rows of very unequal length, where drawing rows by w instead of its root shows.
ROWS = [
    "abcdefgh",
    "abcdefg",
    "abc",
    "abc",
    "abd",
    "ab",
    "bcdx",
    "aceg",
    "h",
    "",
    "abcx",
    "defh",
    "ab",
    "bce",
]
LABELS = ["yes", "no", "yes", "no", "yes", "no", "no", "yes", "no", "yes", "yes", "no", "yes", "maybe"]
PAPER_NAMES = [
    *("frq", "frq^2", "frq^3", "frq^4"),
    *("area", "area*frq", "area*frq^2", "area*frq^3"),
    *("rare", "rare*frq", "rare*frq^2", "rare*frq^3"),
    *("dscr", "dscr*frq", "dscr*frq^2", "dscr*frq+", "dscr*frq+^2"),
]


class Oracle:
    def __init__(self, rows, labels, min_support=1):
        self.rows, self.labels = [frozenset(row) for row in rows], labels
        self.dataset = Dataset.from_rows(self.rows, labels)
        self.holders = {}
        self._list((), range(len(rows)), min_support)

    def _list(self, pattern, holders, min_support):
        for item in sorted({item for at in holders for item in self.rows[at] if (item,) > pattern[-1:]}):
            if len(own := [at for at in holders if item in self.rows[at]]) >= min_support:
                self.holders[*pattern, item] = own
                self._list((*pattern, item), own, min_support)

    def frq(self, pattern, counts=lambda label: True):
        return sum(counts(self.labels[at]) for at in self.holders[pattern]) / sum(map(counts, self.labels))

    def named(self, name, pattern):
        weight = 1.0
        for term in name.split("*"):
            base, _, power = term.partition("^")
            value = self.frq(pattern, lambda label: label == "yes") if base in ("frq+", "dscr") else self.frq(pattern)
            if base == "area":
                value *= len(pattern)
            if base == "rare":
                value *= math.prod(1 - self.frq((item,)) for item in pattern)
            if base == "dscr":
                value *= 1 - self.frq(pattern, lambda label: label != "yes")
            weight *= value ** int(power or 1)
        return weight

    def product(self, spec, pattern):
        prior = spec.get("prior", {})
        weights = [
            prior.get("weights", {}).get(item, prior.get("default", 1))
            * (1 - self.frq((item,))) ** prior.get("rarity", 0)
            / self.frq((item,)) ** (prior.get("damping", 0) / 4)
            for item in pattern
        ]
        weight = sum(weights) if prior.get("combine") == "sum" else math.prod(weights)
        for factor in spec["factors"]:
            frq = self.frq(pattern, lambda label, factor=factor: factor.get("class", label) == label)
            weight *= (1 - frq if factor.get("negate") else frq) ** factor.get("power", 1)
        return weight

    def weights(self, distribution, constraints=None):
        """Of all patterns with a positive weight."""
        limits = {"min_length": 2, "max_length": 99, "min_support": 1, "include": [], "exclude": []}
        limits |= constraints or {}
        weigh = self.named if isinstance(distribution, str) else self.product
        found = {
            pattern: weigh(distribution, pattern)
            for pattern, holders in self.holders.items()
            if limits["min_length"] <= len(pattern) <= limits["max_length"]
            and len(holders) >= limits["min_support"]
            and len(holders) / len(self.rows) >= limits.get("min_frequency", 0)
            and set(limits["include"]) <= set(pattern)
            and not set(limits["exclude"]) & set(pattern)
        }
        return {pattern: weight for pattern, weight in found.items() if weight > 0}


def dense():
    return Oracle(ROWS, LABELS)


def sparse():
    """So many items that the rarer ones, which the long rows share, lie in the tail."""
    rng = random.Random(0)
    rows = [[f"f{(7 * k + j * j) % 150}" for j in range(3)] for k in range(450)]
    rows += [[*rng.sample("stuvwxyz", rng.randint(2, 7)), f"f{rng.randrange(3)}"] for _ in range(9)]
    return Oracle(rows, [rng.choice(["yes", "no"]) for _ in rows])


def p_value(patterns, weights):
    """Chi-square, with the rare patterns pooled. 0 if an impossible pattern was drawn."""
    seen = Counter(patterns)
    if seen.keys() - weights.keys():
        return 0.0
    scale, pools = seen.total() / sum(weights.values()), [[0, 0.0]]
    for pattern in sorted(weights, key=weights.get, reverse=True):
        if pools[-1][1] >= 25:
            pools.append([0, 0.0])
        pools[-1][0] += seen[pattern]
        pools[-1][1] += weights[pattern] * scale
    if len(pools) > 1 and pools[-1][1] < 25:
        count, mean = pools.pop()
        pools[-1] = [pools[-1][0] + count, pools[-1][1] + mean]
    return chi2.sf(sum((count - mean) ** 2 / mean for count, mean in pools), len(pools) - 1) if pools[1:] else 1.0
