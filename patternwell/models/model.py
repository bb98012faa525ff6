"""A fitted model. It is plain JSON, and predicts without the data or a server."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.limits import MAX_BYTES
from patternwell.data.new_rows import Encoded, new_rows
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.losses import Multinomial
from patternwell.models.pictures import term_svg
from patternwell.models.sql import Output, model_sql
from patternwell.models.terms import TermValues, columns_used
from patternwell.models.wording import model_lines, model_text, part_of, start_of
from patternwell.sources import Source
from patternwell.specs.base import JsonObject

#: Format 2 added terms of other kinds than rules, and several classes. A model of format 1 is also one of format 2.
MODEL_VERSION = 2
_FIELDS = ("version", "kind", "loss", "target", "classes", "intercept", "terms", "encoding")


@dataclass(frozen=True, repr=False)
class Model:
    """`document` is what `GET /v1/fits/{id}/models/{k}` answers."""

    document: JsonObject

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes) -> "Model":
        try:
            document = orjson.loads(source if isinstance(source, bytes) else Path(source).read_bytes())
        except orjson.JSONDecodeError as error:
            raise InvalidFile(f"The model is not valid JSON: {error}.", line=error.lineno) from None
        if not isinstance(document, dict) or any(field not in document for field in _FIELDS):
            raise InvalidFile(f"This is no exported model. One has the fields {', '.join(_FIELDS)}.")
        if document["version"] not in range(1, MODEL_VERSION + 1):
            version = document["version"]
            raise InvalidFile(f"The model has version {version}, and this release reads up to {MODEL_VERSION}.")
        return cls(document)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(orjson.dumps(self.document, option=orjson.OPT_INDENT_2))

    @property
    def terms(self) -> list[JsonObject]:
        """The weightiest come first."""
        return self.document["terms"]

    def __repr__(self) -> str:
        return model_text(self.document)

    def table(self) -> pl.DataFrame:
        """The start and each term: what it adds to the sum, and when."""
        return pl.DataFrame(model_lines(self.document), schema_overrides={"rows": pl.Int64})

    def svg(self, term: int) -> str:
        """A picture of a graph term, by its index in `terms`."""
        return term_svg(self.terms, term)

    def sql(self, output: Output = "score") -> str:
        """For a table: an expression over its columns that gives this field of each row's prediction."""
        return model_sql(self.document, output)

    def scores(self, rows: Source | Dataset) -> np.ndarray:
        """Each row's score alone, which is far quicker for many rows. With several classes, a column for each.

        A row that cannot be read gets NaN. A dataset must have been read as the training rows were.
        """
        if isinstance(rows, Dataset):
            return self._scores(TermValues(self.terms, rows))
        encoded = self._encoded(rows, MAX_BYTES)
        scores = self._scores(TermValues(self.terms, encoded.dataset))
        scores[list(encoded.errors)] = np.nan
        return scores

    def probabilities(self, rows: Source | Dataset) -> np.ndarray:
        """As `scores`: the positive class's probability, or with several classes a column for each."""
        if self.document["loss"] != "logistic":
            raise InvalidSpec("Only the logistic loss gives probabilities.")
        return _probabilities(self.scores(rows))

    def predict(self, rows: Source) -> list[JsonObject]:
        """`rows` is a data frame, a list of rows, or the path or the bytes of a file in the training format."""
        return list(self.predictions(rows))

    def predictions(self, rows: Source, with_terms: bool = True, max_bytes: int = MAX_BYTES) -> Iterator[JsonObject]:
        """One at a time. Each shows its sum: the `start`, the `part` of each of its `terms`, and the `score`."""
        encoded = self._encoded(rows, max_bytes)
        values = TermValues(self.terms, encoded.dataset)
        start = start_of(self.document)
        as_rules = [_with_part(term, 1) for term in self.terms]
        for row, outcome in enumerate(self._outcomes(self._scores(values))):
            if row in encoded.errors:
                yield {"value": None, "error": encoded.errors[row]}
                continue
            outcome |= {"start": start, "unseen": encoded.unseen.get(row, []), "missing": encoded.missing.get(row, [])}
            if with_terms:
                outcome["terms"] = [
                    _with_part(self.terms[at], values.numbers[at].item(row)) if at in values.numbers else as_rules[at]
                    for at in values.of_row(row)
                ]
            yield outcome

    def _encoded(self, rows: Source, max_bytes: int) -> Encoded:
        return new_rows(rows, self.document["kind"], self.document["encoding"], columns_used(self.terms), max_bytes)

    def _scores(self, values: TermValues) -> np.ndarray:
        if by_class := self.document.get("intercepts"):
            sums = [
                intercept + values.weighted_sum(np.array([term["coefficients"][label] for term in self.terms], float))
                for label, intercept in by_class.items()
            ]
            return np.column_stack(sums)
        coefficients = np.array([term["coefficient"] for term in self.terms], float)
        return self.document["intercept"] + values.weighted_sum(coefficients)

    def _outcomes(self, scores: np.ndarray) -> Iterator[JsonObject]:
        classes = self.document["classes"]
        chances: list[Any] = (
            _probabilities(scores).tolist() if self.document["loss"] == "logistic" else [None] * len(scores)
        )
        for score, chance in zip(scores.tolist(), chances, strict=True):
            if not classes:
                yield {"value": score, "score": score, "probability": None}
            elif isinstance(classes, dict):
                yield {"value": classes["positive" if score > 0 else "negative"], "score": score, "probability": chance}
            else:
                best = score.index(max(score))
                yield {
                    "value": classes[best],
                    "score": dict(zip(classes, score, strict=True)),
                    "probability": chance[best],
                    "probabilities": dict(zip(classes, chance, strict=True)),
                }


def _with_part(term: JsonObject, value: float) -> JsonObject:
    return term | {"value": value, "part": part_of(term, value)}


def _probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.ndim > 1:
        return Multinomial.probabilities(scores.T).T
    return np.exp(np.minimum(scores, 0)) / (1 + np.exp(-np.abs(scores)))
