"""A whole fit: the path of models, their validation, and the one that is selected."""

from collections.abc import Callable, Iterable, Iterator
from typing import Unpack

import polars as pl
from numpy.typing import ArrayLike

from patternwell.data.dataset import Dataset
from patternwell.errors import PatternwellError
from patternwell.models.method import Method, Step
from patternwell.models.model import MODEL_VERSION, Model
from patternwell.models.response import Response, response_of
from patternwell.models.validation import Split, given_splits, stratified_splits
from patternwell.progress import progress_bar
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import FitSpec, model_index, select
from patternwell.specs.keywords import FitKeywords
from patternwell.specs.signatures import with_options

DEFAULT_CACHE_MB = 512
Splits = Iterable[tuple[ArrayLike, ArrayLike]]


@with_options(FitSpec)
def fit(
    dataset: Dataset,
    *,
    splits: Splits | None = None,
    cache_mb: float = DEFAULT_CACHE_MB,
    progress: bool | None = False,
    **options: Unpack[FitKeywords],
) -> "Fit":
    """Fit a path of models, and select one by cross-validation. With `max_terms`, that is the best short model.

    `splits` are pairs of training and held-out rows, as from a splitter of scikit-learn, to use in place of `cv`.
    `cache_mb` bounds what is kept for speed alone. `progress` shows a bar: always, never, or with None on a terminal
    and in a notebook.

    If Ctrl-C or an error cuts the path short, the exception's `fit` holds the models that were finished by then.

    >>> from patternwell import Dataset
    >>> dataset = Dataset.from_rows([["tea", "jam"], ["tea"], ["jam"], []] * 10, ["tip", "no", "no", "no"] * 10)
    >>> [term["text"] for term in fit(dataset, max_terms=5).model().terms]
    ['jam & tea']
    """
    result = Fit(dataset, FitSpec.parse(options), int(cache_mb * 2**20), splits)
    try:
        with progress_bar("fit", progress) as show:
            for step in result.steps():
                show(step.progress)
    except (KeyboardInterrupt, MemoryError, PatternwellError) as error:
        if result.path:
            error.fit = result  # type: ignore[union-attr]
            error.add_note(f"The first {len(result.path)} model(s) are in this exception's `fit`: sys.last_value.fit.")
        raise
    return result


class Fit:
    """`path` has a point for each model, with its validation scores."""

    def __init__(self, dataset: Dataset, spec: FitSpec, max_bytes: int, splits: Splits | None = None) -> None:
        self.spec = spec = spec.resolved(dataset.info)
        response = response_of(dataset, spec)
        if splits is None:
            own_splits = stratified_splits(response, spec.cv or 0, spec.seed)
        else:
            own_splits = given_splits(response, splits)
        self.method: Method | None = _start_method(response, spec, own_splits, max_bytes)
        self.notes = response.notes
        self.lambda_max = self.method.lambda_max
        self.empty_model = self.method.empty_model
        self.diagnostics = self.method.diagnostics
        #: What all the models' documents share.
        self.header = {
            "version": MODEL_VERSION,
            "method": spec.method,
            "kind": dataset.kind,
            "loss": spec.loss,
            "target": dataset.target and dataset.target.name,
            "classes": response.classes,
            "encoding": dataset.encoding(),
        }
        self.path: list[JsonObject] = []
        self._models: list[Callable[[], JsonObject]] = []

    def __repr__(self) -> str:
        return f"<Fit of {len(self.path)} models by {self.spec.method}, selected {self.selected}>"

    def steps(self) -> Iterator[Step]:
        """Compute the path."""
        if self.method is None:
            return
        for step in self.method.steps():
            self.diagnostics = self.method.diagnostics
            self._models.append(step.model)  # first, so that Ctrl-C never leaves a point without its model
            self.path.append(step.point)
            yield step
        self.method = None  # frees the folds

    @property
    def lambdas(self) -> list[float]:
        return [point["lambda"] for point in self.path if "lambda" in point]

    @property
    def selected(self) -> int | None:
        return select(self.path, self.spec.max_terms)

    def table(self) -> pl.DataFrame:
        """The path."""
        return pl.DataFrame(self.path, infer_schema_length=None)

    def model(self, k: int | str = "selected") -> Model:
        if isinstance(k, int) and k < 0:
            k += len(self.path)
        return Model(self._models[model_index(k, len(self.path), self.selected)]() | self.header)


def _start_method(response: Response, spec: FitSpec, splits: list[Split], max_bytes: int) -> Method:
    """Only the method that runs is imported, and so loads its kernels."""
    if spec.method == "subset":
        from patternwell.models.subset.path import SubsetPath

        return SubsetPath(response, spec, splits, max_bytes)
    from patternwell.models.lasso_path import LassoPath

    return LassoPath(response, spec, splits, max_bytes)
