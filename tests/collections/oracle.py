"""The definitions, on sets, sharing no code with the library."""

import math
from collections import Counter
from itertools import combinations

from hypothesis import strategies as st

rows_of_letters = st.lists(st.frozensets(st.sampled_from("abcdefg")), min_size=2, max_size=40).filter(
    lambda rows: any(len(row) > 1 for row in rows)
)


def holders(rows, pattern):
    return {at for at, row in enumerate(rows) if set(pattern) <= set(row)}


def all_patterns(rows, shortest=2):
    return sorted({one for row in rows for k in range(shortest, len(row) + 1) for one in combinations(sorted(row), k)})


def entropy(labels):
    return -sum(count / len(labels) * math.log2(count / len(labels)) for count in Counter(labels).values())


def gain(rows, labels, pattern):
    inside = holders(rows, pattern)
    sides = [[label for at, label in enumerate(labels) if (at in inside) == side] for side in (True, False)]
    return entropy(labels) - sum(len(side) / len(labels) * entropy(side) for side in sides)


def by_chance(rows, pattern):
    """The support that independent items would give."""
    return len(rows) * math.prod(len(holders(rows, [item])) / len(rows) for item in pattern)


def marking(rows, marks, pattern):
    """The gain for the rows whose mark is true, if they are more common with the pattern."""
    inside = holders(rows, pattern)
    return gain(rows, marks, pattern) if sum(marks[at] for at in inside) * len(rows) > sum(marks) * len(inside) else 0


def surprise(rows, pattern):
    least = min(marking(rows, [item in row for row in rows], set(pattern) - {item}) for item in pattern)
    g_statistic = 2 * math.log(2) * len(rows) * least
    return least if g_statistic >= 4 and len(holders(rows, pattern)) >= 1.5 * by_chance(rows, pattern) - 1e-9 else 0


def jaccard(rows, one, other):
    one, other = holders(rows, one), holders(rows, other)
    return 1 - len(one & other) / len(one | other)


def score(rows, labels, patterns):
    ranked = sorted(patterns, key=lambda pattern: -round(gain(rows, labels, pattern), 12))
    return sum(
        gain(rows, labels, pattern) * min((jaccard(rows, pattern, better) for better in ranked[:at]), default=1)
        for at, pattern in enumerate(ranked)
    )


def cover(row, entries):
    left, used = set(row), []
    for entry in entries:
        if set(entry) <= left:
            left -= set(entry)
            used.append(entry)
    return used


def encode(rows, patterns):
    """The total bits, and the usages."""
    supports = Counter(item for row in rows for item in row)
    ordered = sorted(patterns, key=lambda one: (-len(one), -len(holders(rows, one)), one))
    usages = Counter(entry for row in rows for entry in cover(row, [*ordered, *((item,) for item in supports)]))
    return sum(
        (usage + 1) * math.log2(usages.total() / usage)
        + sum(math.log2(supports.total() / supports[item]) for item in entry)
        for entry, usage in usages.items()
    ), usages


def krimp(rows, candidates):
    table, (bits, usages) = [], encode(rows, [])
    for candidate in sorted(candidates, key=lambda one: (-len(holders(rows, one)), -len(one), one)):
        tried, after = encode(rows, [*table, candidate])
        if tried >= bits - 1e-9:
            continue
        doubted = {one for one in table if after[one] < usages[one]}
        table, bits, usages = [*table, candidate], tried, after
        while doubted:
            doubted.remove(
                least := min(doubted, key=lambda one: (usages[one], -len(one), -len(holders(rows, one)), one))
            )
            tried, after = encode(rows, smaller := [one for one in table if one != least])
            if tried < bits + 1e-9:
                doubted |= {one for one in smaller if after[one] < usages[one]}
                table, bits, usages = smaller, tried, after
    return set(table), bits
