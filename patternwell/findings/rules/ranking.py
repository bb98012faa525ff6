"""The order of rules, and the best so far.

Rules are compared by score, then by confidence, then by support. Of equals, the one found first stays: the shorter,
and then the one whose rarest items are commoner.
"""

from typing import NamedTuple, get_args

import numpy as np

from patternwell.findings.rules.values import Values, most_value
from patternwell.jit import inlined
from patternwell.records import Record, record_type
from patternwell.specs.associations import RankBy

MEASURES = get_args(RankBy)
LEVERAGE, LIFT, CONFIDENCE, VALUE = map(MEASURES.index, ("leverage", "lift", "confidence", "value"))

RULE = record_type(
    score=np.float64,
    confidence=np.float64,
    support=np.int64,
    if_support=np.int64,
    log_p=np.float64,  # not adjusted
    parent=np.int32,  # the node of all its items but the last
    item=np.int32,  # the last
    length=np.int32,
    then=np.int32,  # a position among its items
)


class Ranking(NamedTuple):
    measure: int
    n_rows: int
    values: Values
    floor: Record  # the worst rule of a full list, which a new one must beat


@inlined
def score(ranking: Ranking, items: np.ndarray, n_more: int, support: int, if_support: int, then_support: int) -> float:
    """The score of a rule with these counts. For value it is a bound, which allows for `n_more` other items.

    Each is one operation on exact integers, so rules that tie on paper tie here.
    """
    if ranking.measure == LEVERAGE:
        return float(support * ranking.n_rows - if_support * then_support)
    if ranking.measure == LIFT:
        return support * ranking.n_rows / (if_support * then_support)
    if ranking.measure == CONFIDENCE:
        return support / if_support
    return most_value(ranking.values, items, n_more, support)


@inlined
def beats(score: float, confidence: float, support: int, other: Record) -> bool:
    if score != other.score:
        return score > other.score
    if confidence != other.confidence:
        return confidence > other.confidence
    return support > other.support


def keep_best(rules: Record, size: int, floor: Record) -> int:
    """Sort rules in place, and raise the floor if they fill the list. Returns how many are kept."""
    rules[:] = rules[np.lexsort((-rules["support"], -rules["confidence"], -rules["score"]))]
    if len(rules) >= size:
        for field in ("score", "confidence", "support"):
            floor[field] = rules[size - 1][field]
    return min(len(rules), size)
