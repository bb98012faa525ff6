"""One distribution on one dataset, turned into arrays for the kernels."""

import math
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.bits import popcount
from patternwell.data.dataset import Dataset
from patternwell.data.runs import taken_runs
from patternwell.errors import EmptyDistribution
from patternwell.jit import borrowing
from patternwell.sampling import weights
from patternwell.sampling.plan.eclat import LONGEST_CAP, longest_in_all
from patternwell.sampling.rows import Rows, pack
from patternwell.specs import distributions
from patternwell.specs.distributions import Constraints, Factor
from patternwell.specs.sampling import Part


class Problem(NamedTuple):
    """A *portion* is a set of classes that some factor counts. Portion 0 is all rows."""

    rows: Rows
    prior: weights.Prior
    capped: weights.Prior  # the same with the length bounds of a capped cell
    required: np.ndarray  # the numbers of the items that every pattern includes
    required_prior: wide.Wide
    portions: np.ndarray  # [class, portion]: 1 where the class belongs to the portion
    classes: np.ndarray  # of each row in `rows`
    sizes: np.ndarray  # each portion's rows in the whole dataset
    positives: np.ndarray  # a portion for each positive factor, repeated by its power
    negatives: np.ndarray  # likewise
    min_support: int


def min_rows(constraints: Constraints, n_rows: int) -> int:
    """`min_frequency` counts as the decimal that was typed: 0.07 of 100 rows is 7."""
    return max(constraints.min_support, math.ceil(Fraction(repr(constraints.min_frequency)) * n_rows))


def item_weights(dataset: Dataset, prior: distributions.Prior) -> np.ndarray:
    found = np.full(len(dataset.items), prior.default)
    for item, value in prior.weights.items():
        found[dataset.number(item, "distribution.prior.weights")] = value
    for _ in range(prior.rarity):
        found *= (dataset.n_rows - dataset.supports) / dataset.n_rows
    for _ in range(prior.damping):
        found *= np.sqrt(np.sqrt(dataset.n_rows / dataset.supports))
    return found


def pose(dataset: Dataset, part: Part) -> Problem:
    """Raises `EmptyDistribution` where a look at the rows proves that no pattern qualifies."""
    constraints, spec = part.constraints, part.product.prior
    required = np.array([dataset.number(item, "constraints.include") for item in constraints.include], np.int32)
    excluded = [dataset.number(item, "constraints.exclude") for item in constraints.exclude]
    priors, min_support = item_weights(dataset, spec), min_rows(constraints, dataset.n_rows)
    _check_constraints(constraints)
    portions, sizes, positives, negatives = portions_of(dataset, part.product.factors)
    if not all(sizes[negatives]) or not all(sizes[positives]):
        raise EmptyDistribution("A factor counts no rows: the target has only one class.", param="distribution")

    kept, supports = np.arange(dataset.n_rows), dataset.supports
    if len(required):
        kept = dataset.rows_with(required)
        chosen = taken_runs(dataset.indptr, np.isin(np.arange(dataset.n_rows), kept))[1]
        supports = np.bincount(dataset.indices[chosen], minlength=len(dataset.items))
    if len(kept) < min_support:
        what = "contain all the items to include" if len(required) else "are in the dataset"
        raise EmptyDistribution(
            f"{len(kept)} row(s) {what}, and a pattern needs {min_support}. Loosen {loosening(constraints)}.",
            param="constraints",
        )
    usable = (supports >= min_support) & ((priors > 0) | (spec.combine == "sum"))
    usable[[*required, *excluded]] = False
    rows = pack(dataset, kept, np.where(usable, supports, 0))

    shortest = max(constraints.min_length - len(required), 0)
    longest = None if constraints.max_length is None else constraints.max_length - len(required)
    max_row = _longest_row(rows)
    if min_support > 2 and not len(rows.tails) and min(max_row, max_row if longest is None else longest) > LONGEST_CAP:
        frequent = longest_in_all(rows, min_support, 2**20 + 64 * int(supports.sum()))
        longest = longest if frequent is None else frequent
    most = max_row if longest is None else min(max_row, longest)
    if most < shortest:
        raise EmptyDistribution(
            f"Patterns need {constraints.min_length} item(s), and no row has more than {most + len(required)} "
            f"that qualify. Loosen {loosening(constraints)}.",
            param="constraints",
        )
    ones = bool(np.all(priors[[*rows.numbers, *required]] == 1))
    if spec.combine == "sum":
        kind, required_prior = weights.LENGTH if ones else weights.SUM, (math.fsum(priors[required]), 0.0)
    else:
        kind = weights.UNIFORM if ones else weights.PRODUCT
        required_prior = reduce(wide.scaled, priors[required].tolist(), wide.UNIT)
    prior = weights.make_prior(kind, priors[rows.numbers], shortest, longest, max_row)
    capped = weights.make_prior(kind, prior.weights, 0, LONGEST_CAP, max_row)
    classes = dataset.classes[kept]
    return Problem(
        rows, prior, capped, required, required_prior, portions, classes, sizes, positives, negatives, min_support
    )


def loosening(constraints: Constraints) -> str:
    """The constraints that could be to blame when few patterns qualify, or none."""
    loose = Constraints(min_length=1)
    names = [name for name, value in constraints if value != getattr(loose, name)]
    return " or ".join(f"{name} ({getattr(constraints, name)})" for name in names) or "the distribution"


def _check_constraints(constraints: Constraints) -> None:
    if both := sorted(set(constraints.include) & set(constraints.exclude)):
        raise EmptyDistribution(f"{both[0]!r} is both in include and in exclude.", param="constraints.exclude")
    needed = max(constraints.min_length, len(constraints.include))
    if constraints.max_length is not None and constraints.max_length < needed:
        raise EmptyDistribution(
            f"min_length and include ask for {needed} items, and max_length is {constraints.max_length}.",
            param="constraints.max_length",
        )


def portions_of(dataset: Dataset, factors: list[Factor]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields `portions`, `sizes`, `positives` and `negatives` of a problem."""
    labels = list(dataset.target.info.classes or [""]) if dataset.target else [""]
    portions = [[True] * len(labels)]
    positives: list[int] = []
    negatives: list[int] = []
    for factor in factors:
        members = [factor.label is None or (label == factor.label) != factor.others for label in labels]
        if members not in portions:
            portions.append(members)
        (negatives if factor.negate else positives).extend([portions.index(members)] * factor.power)
    matrix = np.array(portions, np.int32).T.copy()
    return (
        matrix,
        np.bincount(dataset.classes, minlength=1) @ matrix,
        np.array(positives, np.int64),
        np.array(negatives, np.int64),
    )


@borrowing
def _longest_row(rows: Rows) -> int:
    longest = 0
    for row in range(len(rows.heads)):
        length = rows.tail_starts[row + 1] - rows.tail_starts[row]
        for word in rows.heads[row]:
            length += popcount(word)
        longest = max(longest, length)
    return longest
