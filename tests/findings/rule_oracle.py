"""Association rules by brute force, in exact fractions, from their definition."""

from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb

import numpy as np


@cache
def fisher(n_both, n_first, n_second, n):
    ways = sum(comb(n_second, k) * comb(n - n_second, n_first - k) for k in range(n_both, min(n_first, n_second) + 1))
    return Fraction(ways, comb(n, n_first))


def allowed_rules(dataset, length, given=None, then=None):
    def column(item):
        return dataset.conditions[item]["column"] if dataset.conditions else item

    return [
        (condition, last)
        for last in then or dataset.items
        if last not in (given or ())
        for condition in combinations(sorted(given or dataset.items), length - 1)
        if column(last) not in map(column, condition)
    ]


def brute_force(dataset, size=20, max_length=4, rank_by="leverage", alpha=0.05, given=None, then=None):
    n = dataset.n_rows
    holds, worth = np.zeros((len(dataset.items), n), bool), np.zeros((len(dataset.items), n))
    places = dataset.indices, np.repeat(np.arange(n), np.diff(dataset.indptr))
    holds[places], worth[places] = True, 0 if dataset.values is None else dataset.values

    @cache
    def rows(items):
        return holds[[dataset.numbers[item] for item in items]].all(axis=0)

    @cache
    def support(items):
        return int(rows(items).sum())

    commonest_first = sorted(dataset.items, key=lambda item: -support(frozenset([item])))
    families = [rules for k in range(2, max_length + 1) if (rules := allowed_rules(dataset, k, given, then))]
    passing = []
    for rules in families:
        n_tests = len({frozenset([*x, y]) if len(x) == 1 else (x, y) for x, y in rules})
        for condition, last in rules:
            x, y = frozenset(condition), frozenset([last])
            tables = [(support(x | y), support(x), support(x - {item} | y), support(x - {item})) for item in x]
            overall = (support(x | y), support(x), support(y), n)
            if any(both * total <= first * second for both, first, second, total in [overall, *tables]):
                continue
            p_value = max(fisher(*table) for table in tables) * n_tests * len(families)
            if p_value > alpha:
                continue
            rule = {
                "if": list(condition),
                "then": [last],
                "support": support(x | y),
                "confidence": Fraction(support(x | y), support(x)),
                "lift": Fraction(support(x | y) * n, support(x) * support(y)),
                "leverage": Fraction(support(x | y), n) - Fraction(support(x) * support(y), n * n),
                "p_value": p_value,
            }
            if dataset.values is not None:
                rule["value"] = sum(worth[dataset.numbers[item], rows(x | y)].sum() for item in sorted(x | y))
            ranks = sorted(map(commonest_first.index, x | y), reverse=True)
            ties = (len(ranks), ranks, -commonest_first.index(last))
            passing.append(((-rule[rank_by], -rule["confidence"], -rule["support"], *ties), x | y, rule))
    best_of_each_set = {}
    for _, items, rule in sorted(passing, key=lambda entry: entry[0]):
        best_of_each_set.setdefault(items, rule)
    return list(best_of_each_set.values())[:size]
