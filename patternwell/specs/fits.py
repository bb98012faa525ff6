"""What to fit, and how a model is chosen from the path."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from patternwell.errors import InvalidSpec
from patternwell.specs.base import Label, Seed, Spec
from patternwell.specs.datasets import DatasetInfo, TargetInfo

LossName = Literal["squared", "squared_hinge", "logistic"]
MAX_GRID = 1000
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
    """Minimise Σ loss + λ‖w‖₁ + (l2/2)‖w‖² over all patterns, for each λ of a grid."""

    loss: LossName | None = None
    """By default `logistic` for a target of exactly two values, and `squared` for measurements."""
    positive_class: Label | None = None
    """The class that a positive score stands for. Of two classes: 1, true or yes, else the rarer."""
    max_length: int = Field(3, ge=1, le=50)
    """The most items in a pattern; for graphs, edges."""
    min_length: int | None = Field(None, ge=0, le=1)
    """For graphs: 1 by default, and 0 admits single vertices."""
    min_support: int = Field(1, ge=1, le=10**9)
    """The fewest rows that contain a pattern."""
    n_lambdas: int | None = Field(None, ge=1, le=MAX_GRID, examples=[100])
    """The size of the geometric grid, 100 by default."""
    lambda_min_ratio: float | None = Field(None, ge=1e-8, lt=1, examples=[0.01])
    """The grid's last λ over its first, 0.01 by default."""
    lambdas: _Grid | None = None
    """A falling grid, in place of the generated one."""
    tol: float = Field(1e-6, ge=1e-12, le=0.1)
    """The largest relative duality gap, over all patterns."""
    l2: float = Field(0, ge=0, le=1e100)
    """The weight of the ridge term."""
    cv: int | None = Field(None, ge=0, le=20, examples=[5])
    """Folds of stratified cross-validation; 0 turns it off. 5 by default, or as many as the rows allow."""
    seed: Seed = 0
    """The seed that deals the rows into folds."""
    max_terms: int | None = Field(None, ge=0, le=10**9, examples=[10])
    """The most terms in the selected model."""

    def resolved(self, info: DatasetInfo) -> Self:
        """This spec with every default filled in for one dataset. Resolving again changes nothing."""
        if info.target is None:
            raise InvalidSpec(
                "A fit needs a target, and the dataset has none. Upload it with `target` or `labels`.", param="dataset"
            )
        loss = self.loss or _default_loss(info.target, self.positive_class)
        positive = _positive_class(info.target, loss, self.positive_class)
        filled: dict[str, Any] = {"loss": loss, "positive_class": positive, "cv": self._folds(info, positive)}
        if info.kind == "graphs":
            filled["min_length"] = 1 if self.min_length is None else self.min_length
        elif self.min_length is not None:
            raise InvalidSpec(
                f"min_length is for graphs. A fit on {info.kind} takes max_length and min_support.", param="min_length"
            )
        if self.lambdas is None:
            filled |= {"n_lambdas": self.n_lambdas or 100, "lambda_min_ratio": self.lambda_min_ratio or 0.01}
        elif self.n_lambdas or self.lambda_min_ratio:
            raise InvalidSpec("Give either lambdas, or n_lambdas and lambda_min_ratio.", param="lambdas")
        return self.model_copy(update=filled)

    def _folds(self, info: DatasetInfo, positive: str | None) -> int:
        most = info.n_rows
        if positive is not None and info.target and info.target.classes:
            positives = info.target.classes[positive]
            most = most if min(positives, most - positives) > 1 else 0  # each fold must train on both classes
        if self.cv is None:
            return min(5, most) if most > 1 else 0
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
            "Set loss to squared for measurements, or positive_class for one class against the rest.",
            param="loss",
        )
    return "squared"


def _positive_class(target: TargetInfo, loss: LossName, asked: str | None) -> str | None:
    if loss == "squared" and asked is None and target.numeric:
        return None
    if loss == "squared":
        raise InvalidSpec(
            "The squared loss takes a numeric target. For classes, use logistic or squared_hinge.", param="loss"
        )
    if target.n_values == 1:
        raise InvalidSpec("The target has only one class, so there is nothing to tell apart.", param="dataset")
    return target.positive_class(asked)


def select(path: Sequence[dict[str, Any]], max_terms: int | None) -> int | None:
    """Of the models within `max_terms`: the one with the least held-out loss, or without validation the last."""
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
