"""One distribution on one dataset, turned into arrays for the kernels of the two steps."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from patternwell import wide
from patternwell.data.dataset import Dataset
from patternwell.data.index import Index, index_of
from patternwell.data.runs import taken_runs
from patternwell.errors import EmptyDistribution
from patternwell.jit import inlined
from patternwell.sampling import constants, priors
from patternwell.sampling.plan.eclat import longest_frequent_in_all
from patternwell.sampling.refusals import check_constraints, loosening
from patternwell.sampling.rows import Rows, longest_row, pack
from patternwell.sampling.weight import Factors, factors_of, item_weights
from patternwell.specs.distributions import Constraints
from patternwell.specs.sampling import Part

_NO_ROWS = Dataset((), np.zeros(1, np.int64), np.zeros(0, np.int32))


class SamplingProblem(NamedTuple):
    rows: Rows  # the rows that hold the required items, with only the other items that a pattern can have
    classes: np.ndarray  # of each row in `rows`
    factors: Factors
    prior: priors.PackedPrior
    capped_prior: priors.PackedPrior  # the same with the length bounds of a capped cell
    required: np.ndarray  # the numbers of the items that every pattern includes
    required_prior: wide.Wide


@inlined
def rejects(problem: SamplingProblem) -> bool:
    """Whether a pattern from step 2 can still be turned down."""
    return problem.factors.min_support > 1 or len(problem.factors.negatives) > 0


@inlined
def max_length(problem: SamplingProblem) -> int:
    return problem.prior.longest + len(problem.required)


def rejection_index(dataset: Dataset, problem: SamplingProblem) -> Index:
    """Only rejection counts supports. Without it, an empty index saves building the dataset's."""
    return index_of(dataset if rejects(problem) else _NO_ROWS)


def make_problem(dataset: Dataset, part: Part) -> SamplingProblem:
    """Raises `EmptyDistribution` where a look at the rows proves that no pattern qualifies."""
    constraints = part.constraints
    required = np.array([dataset.number(item, "constraints.include") for item in constraints.include], np.int32)
    excluded = [dataset.number(item, "constraints.exclude") for item in constraints.exclude]
    weights = item_weights(dataset, part.product.prior)
    check_constraints(constraints)
    factors = factors_of(dataset, part)
    if not all(factors.sizes[factors.negatives]) or not all(factors.sizes[factors.positives]):
        raise EmptyDistribution("A factor counts no rows: the target has only one class.", param="distribution")

    kept, supports = _rows_with(dataset, required)
    if len(kept) < factors.min_support:
        what = "contain all the items to include" if len(required) else "are in the dataset"
        raise EmptyDistribution(
            f"{len(kept)} row(s) {what}, and a pattern needs {factors.min_support}. Loosen {loosening(constraints)}.",
            param="constraints",
        )
    summed = part.product.prior.combine == "sum"
    usable = (supports >= factors.min_support) & ((weights > 0) | summed)
    usable[[*required, *excluded]] = False
    rows = pack(dataset, kept, np.where(usable, supports, 0))

    max_row = longest_row(rows)
    shortest, longest = _length_bounds(constraints, rows, max_row, factors.min_support, int(supports.sum()))
    all_ones = bool(np.all(weights[[*rows.numbers, *required]] == 1))
    if summed:
        kind = priors.LENGTH if all_ones else priors.SUM
        required_prior = (math.fsum(weights[required]), 0.0)
    else:
        kind = priors.UNIFORM if all_ones else priors.PRODUCT
        required_prior = reduce(wide.scaled, weights[required].tolist(), wide.UNIT)
    by_id = weights[rows.numbers]
    return SamplingProblem(
        rows=rows,
        classes=dataset.classes[kept],
        factors=factors,
        prior=priors.make_prior(kind, by_id, shortest=shortest, longest=longest, max_row=max_row),
        capped_prior=priors.make_prior(kind, by_id, shortest=0, longest=constants.LONGEST_CAP, max_row=max_row),
        required=required,
        required_prior=required_prior,
    )


def _rows_with(dataset: Dataset, required: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that hold all required items, and each item's support within them."""
    all_rows = np.arange(dataset.n_rows)
    if not len(required):
        return all_rows, dataset.supports
    kept = dataset.rows_with(required)
    _, entries = taken_runs(dataset.indptr, np.isin(all_rows, kept))
    return kept, np.bincount(dataset.indices[entries], minlength=len(dataset.items))


def _length_bounds(
    constraints: Constraints, rows: Rows, max_row: int, min_support: int, n_entries: int
) -> tuple[int, int]:
    """The fewest and the most items that a pattern can have beside the required ones."""
    n_required = len(constraints.include)
    shortest = max(constraints.min_length - n_required, 0)
    longest = max_row
    if constraints.max_length is not None:
        longest = min(longest, constraints.max_length - n_required)
    if min_support >= constants.MIN_SUPPORT_TO_CAP and not len(rows.tails) and longest > constants.LONGEST_CAP:
        max_work = constants.MAX_DATASET_SEARCH_WORK + constants.MAX_DATASET_SEARCH_WORK_PER_ENTRY * n_entries
        if (frequent := longest_frequent_in_all(rows, min_support, max_work)) is not None:
            longest = frequent
    if longest < shortest:
        raise EmptyDistribution(
            f"Patterns need {constraints.min_length} item(s), and no row has more than {longest + n_required} "
            f"that qualify. Loosen {loosening(constraints)}.",
            param="constraints",
        )
    return shortest, longest
