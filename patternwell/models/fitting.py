"""A whole fit: the path, its validation, and its models."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.errors import InvalidSpec, PatternwellError
from patternwell.lasso.path import Solution
from patternwell.losses import LOSSES, Loss
from patternwell.models.model import MODEL_VERSION, Model
from patternwell.models.validation import Fold, make_folds, new_path, validate
from patternwell.patterns.language import language_of
from patternwell.progress import progress_bar
from patternwell.specs.fits import FitSpec, model_index, select
from patternwell.specs.keywords import FitKeywords
from patternwell.specs.signatures import with_options

DEFAULT_CACHE_MB = 512


@with_options(FitSpec)
def fit(
    dataset: Dataset,
    *,
    cache_mb: float = DEFAULT_CACHE_MB,
    progress: bool | None = False,
    **options: Unpack[FitKeywords],
) -> "Fit":
    """Fit the whole path. `cache_mb` bounds what is kept for speed alone.

    `progress` shows a bar: always, never, or with None on a terminal and in a notebook.

    If Ctrl-C or an error cuts the path short, the exception's `fit` holds the models that were certified by then.

    >>> from patternwell import Dataset
    >>> fit(Dataset.from_rows([["x"], ["x"], [], []], [101, 101, 100, 100]), loss="squared").lambda_max
    1.0
    """
    result = Fit(dataset, FitSpec.parse(options), int(cache_mb * 2**20))
    try:
        with progress_bar("fit", progress) as show:
            for _ in result.steps():
                show(len(result.path) / len(result.lambdas))
    except (KeyboardInterrupt, MemoryError, PatternwellError) as error:
        if result.path:
            error.fit = result  # type: ignore[union-attr]
            error.add_note(f"The first {len(result.path)} model(s) are in this exception's `fit`: sys.last_value.fit.")
        raise
    return result


class Fit:
    """`path` gains a point for each λ that `steps` certifies. The folds keep pace, so any part of it is validated."""

    def __init__(self, dataset: Dataset, spec: FitSpec, max_bytes: int) -> None:
        self.spec = spec = spec.resolved(dataset.info)
        loss, classes = _response(dataset, spec)
        self._language = language_of(dataset)
        self._path = new_path(dataset, loss, spec, 1.0, _each(max_bytes, spec))
        self.lambda_max = self._path.lambda_max()
        self.lambdas = spec.lambdas or _grid(self.lambda_max, spec)
        folds = folds_of(dataset, spec, max_bytes)
        #: Each fold's tally for one λ after another. A caller may put iterators here that get them elsewhere.
        self.tallies = [fold.tallies(self.lambdas) for fold in folds]
        #: The validation scores of the model with no terms, to hold the others against.
        self.empty_model = validate([fold.empty_tally() for fold in folds], spec.loss) or None
        #: What all the models' documents share.
        self.header = {
            "version": MODEL_VERSION,
            "kind": dataset.kind,
            "loss": spec.loss,
            "target": dataset.target and dataset.target.name,
            "classes": classes,
            "encoding": dataset.encoding(),
        }
        self.path: list[dict[str, Any]] = []
        self._solutions: list[Solution] = []
        self._descriptions: dict[bytes, dict[str, Any]] = {}

    def __repr__(self) -> str:
        return f"<Fit of {len(self.path)} models, selected {self.selected}>"

    def steps(self) -> Iterator[dict[str, Any]]:
        for l1 in self.lambdas[len(self.path) :]:
            found = self._path.solve(l1)
            point = {"lambda": l1, "objective": found.objective, "gap": found.gap}
            point |= {"n_active": len(found.weights), "intercept": found.intercept}
            point |= validate([next(fold) for fold in self.tallies], self.spec.loss)
            self._solutions[len(self.path) :] = [found]  # first, so that Ctrl-C never leaves a point without its model
            self.path.append(point)
            yield self.path[-1]

    @property
    def selected(self) -> int | None:
        return select(self.path, self.spec.max_terms)

    @property
    def diagnostics(self) -> dict[str, int]:
        """Over the path on all rows; the folds are not counted."""
        return {"nodes_visited": self._path.nodes_visited, "tree_walks": self._path.walks}

    def table(self) -> pl.DataFrame:
        """The path."""
        return pl.DataFrame(self.path)

    def model(self, k: int | str = "selected") -> Model:
        k = len(self.path) + k if isinstance(k, int) and k < 0 else k
        return Model(self.own_fields(model_index(k, len(self.path), self.selected)) | self.header)

    def own_fields(self, k: int) -> dict[str, Any]:
        """Model k's document, less the header."""
        found, terms = self._solutions[k], []
        for at in np.lexsort([*found.patterns.T[::-1], -np.abs(found.weights)]).tolist():
            if (key := found.patterns[at].tobytes()) not in self._descriptions:
                self._descriptions[key] = self._language.describe(self._path.tree.code_of(found.patterns[at]))
            terms.append(
                self._descriptions[key] | {"coefficient": found.weights.item(at), "support": found.supports.item(at)}
            )
        return {"lambda": found.l1, "intercept": found.intercept, "terms": terms}


def folds_of(dataset: Dataset, spec: FitSpec, max_bytes: int) -> list[Fold]:
    """The folds of the fit with this resolved spec and this memory. They give the same tallies in any process."""
    return make_folds(dataset, _response(dataset, spec)[0], spec, _each(max_bytes, spec))


def _each(max_bytes: int, spec: FitSpec) -> int:
    return max_bytes // ((spec.cv or 0) + 1)


def _response(dataset: Dataset, spec: FitSpec) -> tuple[Loss, dict[str, str] | None]:
    target = dataset.target
    assert target, "a resolved spec has a target"
    assert spec.loss
    if spec.positive_class is None:
        spread = float(target.levels[-1]) - float(target.levels[0])
        if spread and not 1e-60 < spread < 1e60:
            raise InvalidSpec(
                f"The target's values span {spread:g}. Rescale them to between 1e-60 and 1e60.", param="dataset"
            )
        return LOSSES[spec.loss](np.asarray(target.levels)[target.codes]), None
    others = [label for label in target.labels if label != spec.positive_class]
    classes = {
        "positive": spec.positive_class,
        "negative": others[0] if len(others) == 1 else f"not {spec.positive_class}",
    }
    is_positive = target.codes == target.labels.index(spec.positive_class)
    return LOSSES[spec.loss](np.where(is_positive, 1.0, -1.0)), classes


def _grid(lambda_max: float, spec: FitSpec) -> list[float]:
    """If no pattern has any bearing on the target, the model with no terms is optimal even at λ = 0."""
    if not lambda_max:
        return [0.0]
    return (lambda_max * np.geomspace(1, spec.lambda_min_ratio or 0, spec.n_lambdas or 0)).tolist()
