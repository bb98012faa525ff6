"""A fitted model. It is plain JSON, and predicts without the data or a server."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from patternwell.data.dataset import Dataset
from patternwell.data.limits import MAX_BYTES
from patternwell.data.new_rows import Encoded, new_rows
from patternwell.errors import InvalidFile, InvalidSpec
from patternwell.losses import Multinomial
from patternwell.models.addends import Addends
from patternwell.models.pictures import term_svg
from patternwell.models.sql import model_sql
from patternwell.models.terms import TermValues, columns_used
from patternwell.models.wording import model_lines, model_text, start_of
from patternwell.sources import Source
from patternwell.specs.base import JsonObject
from patternwell.specs.sql import Dialect, Output, SqlSpec

#: Format 2 added terms of other kinds than rules, and several classes. A model of format 1 is also one of format 2.
MODEL_VERSION = 2
#: Rows are predicted in blocks of so many, a multiple of 8. The objects of larger blocks would outlive the garbage
#: collector's first pass, which makes predicting twice as slow.
_BLOCK_ROWS = 128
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

    def sql(self, output: Output | None = None, *, dialect: Dialect = "sqlite", label: str | int | None = None) -> str:
        """For a table: an expression over its columns that gives this field of each row's prediction.

        The default is `score`. With several classes it is `value`, and `label` picks one class's score or probability.
        A row with a cell that cannot be read gives NULL.
        """
        return model_sql(self.document, SqlSpec.parse({"output": output, "dialect": dialect, "label": label}))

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
        """One at a time. Each shows its sum: the `start`, the `part` of each of its `terms`, and the `score`.

        A row that cannot be read gets `{"value": None, "error": …}`.
        """
        return chain.from_iterable(self.prediction_blocks(rows, with_terms, max_bytes))

    def prediction_blocks(
        self, rows: Source, with_terms: bool = True, max_bytes: int = MAX_BYTES, for_orjson: bool = False
    ) -> Iterator[list[JsonObject]]:
        """As `predictions`, in lists of some rows each. `for_orjson` gives the terms as fragments of JSON, which
        saves writing each of them again for every row."""
        encoded = self._encoded(rows, max_bytes)
        values = TermValues(self.terms, encoded.dataset)
        scores = self._scores(values)
        unseen = self._unseen(encoded)
        start = start_of(self.document)
        addends = Addends(self.terms, values, for_orjson)
        for first in range(0, len(scores), _BLOCK_ROWS):
            block = self._outcomes(scores[first : first + _BLOCK_ROWS])
            terms = addends.by_row(first, len(block)) if with_terms else None
            for at, prediction in enumerate(block):
                row = first + at
                prediction["start"] = start
                prediction["unseen"] = unseen.get(row, [])
                prediction["missing"] = encoded.missing.get(row, [])
                if terms:
                    prediction["terms"] = terms[at]
                if row in encoded.errors:
                    block[at] = {"value": None, "error": encoded.errors[row]}
            yield block

    def _unseen(self, encoded: Encoded) -> dict[int, list[str]]:
        """`subset` reads numbers as numbers, so to its models a new one is nothing unknown."""
        if self.document.get("method") != "subset":
            return encoded.unseen
        dataset = encoded.dataset
        numeric = {column.name for column in dataset.columns if column.type == "number"}
        known = {
            item for item, test in dataset.conditions.items() if test["column"] in numeric or test["part"] == "hour"
        }
        return {row: [item for item in items if item not in known] for row, items in encoded.unseen.items()}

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

    def _outcomes(self, scores: np.ndarray) -> list[JsonObject]:
        classes = self.document["classes"]
        if not classes:
            return [{"value": score, "score": score, "probability": None} for score in scores.tolist()]
        chances = _probabilities(scores) if self.document["loss"] == "logistic" else np.full(len(scores), None)
        pairs = zip(scores.tolist(), chances.tolist(), strict=True)
        if isinstance(classes, dict):
            return [
                {"value": classes["positive" if score > 0 else "negative"], "score": score, "probability": chance}
                for score, chance in pairs
            ]
        return [
            {
                "value": classes[best],
                "score": dict(zip(classes, score, strict=True)),
                "probability": chance[best],
                "probabilities": dict(zip(classes, chance, strict=True)),
            }
            for best, (score, chance) in zip(scores.argmax(axis=1).tolist(), pairs, strict=True)
        ]


def _probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.ndim > 1:
        return Multinomial.probabilities(scores.T).T
    return np.exp(np.minimum(scores, 0)) / (1 + np.exp(-np.abs(scores)))
