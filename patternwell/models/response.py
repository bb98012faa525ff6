"""What a fit predicts: the rows that count, with their targets and weights as a loss."""

from typing import NamedTuple

import numpy as np

from patternwell.data.dataset import Dataset
from patternwell.data.target import Target
from patternwell.errors import InvalidSpec
from patternwell.losses import LOSSES, Loss, Multinomial
from patternwell.specs.fits import FitSpec

#: The labels of a score above 0 and of any other, as `positive` and `negative`; or the labels of several classes.
Classes = dict[str, str] | list[str]


class Response(NamedTuple):
    dataset: Dataset  # without the rows that have no target or no weight
    kept: np.ndarray  # a mask over the rows that were given
    loss: Loss | Multinomial
    classes: Classes | None
    notes: list[str]


def response_of(dataset: Dataset, spec: FitSpec) -> Response:
    """`spec` is resolved for the dataset."""
    target, notes = dataset.target, []
    assert target
    assert spec.loss
    kept = target.codes >= 0
    if not kept.all():
        notes.append(f"{np.count_nonzero(~kept):,} row(s) have no value for {target.name!r}, and were left out.")
    if dataset.weights is not None:
        kept &= dataset.weights > 0
    if not kept.any():
        raise InvalidSpec("No row has both a target and a weight above 0.", param="dataset")
    codes = target.codes[kept]
    weights = None if dataset.weights is None else dataset.weights[kept]
    if not kept.all():
        dataset = dataset.take(kept)

    if spec.loss == "squared":
        return Response(dataset, kept, LOSSES[spec.loss](_measurements(target)[codes], weights), None, notes)
    if spec.positive_class is None:
        return Response(dataset, kept, Multinomial(codes, len(target.labels), weights), list(target.labels), notes)
    is_positive = codes == target.labels.index(spec.positive_class)
    if is_positive.all() or not is_positive.any():
        raise InvalidSpec("The rows with a weight above 0 have only one class.", param="dataset")
    others = [label for label in target.labels if label != spec.positive_class]
    classes = {
        "positive": spec.positive_class,
        "negative": others[0] if len(others) == 1 else f"not {spec.positive_class}",
    }
    return Response(dataset, kept, LOSSES[spec.loss](np.where(is_positive, 1.0, -1.0), weights), classes, notes)


def _measurements(target: Target) -> np.ndarray:
    levels = np.asarray(target.levels)
    spread = float(levels[-1]) - float(levels[0])
    if spread and not 1e-60 < spread < 1e60:
        raise InvalidSpec(
            f"The target's values span {spread:g}. Rescale them to between 1e-60 and 1e60.", param="dataset"
        )
    return levels
