"""What to fit, and how a model is chosen from the path."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Implied, Label, Seed, Spec
from patternwell.specs.datasets import DatasetInfo, TargetInfo

LossName = Literal["squared", "squared_hinge", "logistic"]
MAX_GRID = 1000
DEFAULT_GRID, DEFAULT_RATIO = 100, 0.01
#: With no grid from the user, the path can go on to twice the usual length, in steps of the usual size.
LONGEST_GRID = 2 * DEFAULT_GRID - 1
#: The method `subset` goes this far unless `max_terms` is set, and never beyond the second number.
DEFAULT_SUBSET_TERMS, MAX_SUBSET_TERMS = 30, 200
MAX_SUBSET_CLASSES = 100
_LASSO_FIELDS = ("lambdas", "n_lambdas", "lambda_min_ratio", "tol", "l2")
MANY_ROWS = 50_000
#: On many rows, fewer folds validate well enough: the default from so many rows on.
_FOLDS_BY_ROWS = {"subset": {300_000: 2, 2_000: 3}, "lasso": {MANY_ROWS: 3}}
#: A target of up to this many whole numbers could be classes or measurements.
_FEW_VALUES = 10


def _falling(lambdas: list[float]) -> list[float]:
    if any(later >= earlier for earlier, later in pairwise(lambdas)):
        raise ValueError("each λ must be smaller than the one before")
    return lambdas


_Grid = Annotated[
    list[Annotated[float, Field(ge=1e-100, le=1e100)]],
    Field(min_length=1, max_length=MAX_GRID),
    AfterValidator(_falling),
]


class FitSpec(Spec):
    """A path of ever larger models over all patterns, and how to select one."""

    method: Annotated[Literal["subset", "lasso"] | None, Implied("lasso")] = None
    """`subset` finds the best model of each size. `lasso` minimises Σ loss + λ‖w‖₁ + (l2/2)‖w‖² for each λ, with a
    certificate. By default `subset` if `max_terms` is set and no field of the LASSO's own is."""
    loss: LossName | None = None
    """By default `logistic` for classes, and `squared` for measurements."""
    positive_class: Label | None = None
    """The class that a positive score stands for. Of two classes: 1, true or yes, else the rarer. Of more
    classes, `subset` fits all unless one is named."""
    max_length: int = Field(3, ge=1, le=50)
    """The most items in a pattern; for graphs, edges; for `subset` on a table, conditions."""
    min_length: int | None = Field(None, ge=0, le=1)
    """For graphs: 0 admits single vertices. By default 0 for `subset`, and 1 for `lasso`."""
    min_support: int = Field(1, ge=1, le=10**9)
    """The fewest rows that contain a pattern."""
    n_lambdas: int | None = Field(None, ge=1, le=MAX_GRID, examples=[100])
    """The size of the geometric grid, 100 by default. With no grid given, validation says where the path ends."""
    lambda_min_ratio: float | None = Field(None, ge=1e-8, lt=1, examples=[0.01])
    """The grid's last λ over its first, 0.01 by default."""
    lambdas: _Grid | None = None
    """A falling grid, in place of the generated one."""
    tol: float = Field(1e-6, ge=1e-12, le=0.1)
    """The largest relative duality gap, over all patterns."""
    l2: float = Field(0, ge=0, le=1e100)
    """The weight of the ridge term."""
    cv: int | None = Field(None, ge=0, le=20, examples=[5])
    """Folds of stratified cross-validation; 0 turns it off. By default 5, or as many as the rows allow. `subset`
    takes 3 from 2,000 rows on and 2 from 300,000, and `lasso` 3 from 50,000."""
    seed: Seed = 0
    """The seed that deals the rows into folds."""
    max_terms: int | None = Field(None, ge=0, le=10**9, examples=[10])
    """The most terms in the selected model. For `subset`, 30 by default."""

    def resolved(self, info: DatasetInfo) -> Self:
        """This spec with every default filled in for one dataset. Resolving again changes nothing."""
        if info.target is None:
            raise InvalidSpec(
                "A fit needs a target, and the dataset has none. Upload it with `target` or `labels`.", param="dataset"
            )
        method = self.method or self._default_method()
        loss = self.loss or _default_loss(info.target, self.positive_class)
        positive = _positive_class(info.target, method, loss, self.positive_class)
        cv = self._folds(info.n_rows - info.target.n_missing, info.target, method, positive)
        filled: dict[str, Any] = {"method": method, "loss": loss, "positive_class": positive, "cv": cv}
        if info.kind == "graphs":
            filled["min_length"] = int(method == "lasso") if self.min_length is None else self.min_length
        elif self.min_length is not None:
            raise InvalidSpec(
                f"min_length is for graphs. A fit on {info.kind} takes max_length and min_support.", param="min_length"
            )
        filled |= self._for_subset() if method == "subset" else self._for_lasso(cv)
        return self.model_copy(update=filled)

    def _default_method(self) -> str:
        given = [name for name in _LASSO_FIELDS if name in self.model_fields_set and getattr(self, name) is not None]
        return "lasso" if self.max_terms is None or given or self.loss == "squared_hinge" else "subset"

    def _for_subset(self) -> dict[str, Any]:
        for name in _LASSO_FIELDS:
            if getattr(self, name) != FitSpec.model_fields[name].default:
                raise InvalidSpec(f"{name} goes with the method lasso.", param=name)
        if self.loss == "squared_hinge":
            raise InvalidSpec("The squared hinge goes with the method lasso.", param="loss")
        return {"max_terms": DEFAULT_SUBSET_TERMS if self.max_terms is None else self.max_terms}

    def _for_lasso(self, cv: int) -> dict[str, Any]:
        """The grid stays open if validation is to end it."""
        has_generated_grid = self.n_lambdas or self.lambda_min_ratio
        if self.lambdas and has_generated_grid:
            raise InvalidSpec("Give either lambdas, or n_lambdas and lambda_min_ratio.", param="lambdas")
        if self.lambdas or (cv and not has_generated_grid):
            return {}
        return {"n_lambdas": self.n_lambdas or DEFAULT_GRID, "lambda_min_ratio": self.lambda_min_ratio or DEFAULT_RATIO}

    def _folds(self, n_rows: int, target: TargetInfo, method: str, positive: str | None) -> int:
        most = n_rows
        usual = next((folds for least, folds in _FOLDS_BY_ROWS[method].items() if n_rows >= least), 5)
        if method == "lasso" and positive is not None and target.classes:
            positives = target.classes[positive]
            if min(positives, n_rows - positives) <= 1:
                most = 0
        if self.cv is None:
            return min(usual, most) if most > 1 else 0
        if self.cv == 1 or self.cv > most:
            allowed = f"0, or from 2 to {most}" if most > 1 else "0, as there is only one row, or only one of a class"
            raise InvalidSpec(f"cv must be {allowed}.", param="cv")
        return self.cv


def _default_loss(target: TargetInfo, positive_class: str | None) -> LossName:
    if target.n_values == 2 or positive_class is not None or not target.numeric:
        return "logistic"
    if 2 < target.n_values <= _FEW_VALUES and all(float(value).is_integer() for value in target.classes or ()):
        raise InvalidSpec(
            f"The target's values ({', '.join(target.classes or ())}) could be classes or measurements. "
            "Set loss to squared for measurements or to logistic for classes, or positive_class for one class against "
            "the rest.",
            param="loss",
        )
    return "squared"


def _positive_class(target: TargetInfo, method: str, loss: LossName, asked: str | None) -> str | None:
    if loss == "squared" and asked is None and target.numeric:
        return None
    if loss == "squared":
        raise InvalidSpec(
            "The squared loss takes a numeric target. For classes, use logistic or squared_hinge.", param="loss"
        )
    if target.n_values == 1:
        raise InvalidSpec("The target has only one class, so there is nothing to tell apart.", param="dataset")
    if method == "subset" and asked is None and 2 < len(target.classes or ()) <= MAX_SUBSET_CLASSES:
        return None
    return target.positive_class(asked)


def select(path: Sequence[dict[str, Any]], max_terms: int | None) -> int | None:
    """Under `subset`, the last model that improves. Under `lasso`, of those within `max_terms`, the one with the least
    held-out loss, or without validation the last."""
    if improving := [k for k, point in enumerate(path) if point.get("improves")]:
        return improving[-1]
    allowed = [k for k, point in enumerate(path) if max_terms is None or point["n_active"] <= max_terms]
    if allowed and "cv_loss" in path[0]:
        return min(allowed, key=lambda k: path[k]["cv_loss"])
    return allowed[-1] if allowed and max_terms is not None else None


def model_index(model: int | str, n_models: int, selected: int | None) -> int:
    """The index that `model`, a number or `selected`, stands for."""
    if model == "selected" and selected is not None:
        return selected
    if str(model).isascii() and str(model).isdigit() and len(str(model)) < 9 and int(model) < n_models:
        return int(model)
    why = "No model is selected: the fit has no cv, or no model within max_terms. " if model == "selected" else ""
    raise InvalidSpec(f"{why}Name a model by its index, from 0 to {n_models - 1}.", param="model")
