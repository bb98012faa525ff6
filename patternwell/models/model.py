"""A fitted model. It is plain JSON, and predicts without the data or a server."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from patternwell.data.dataset import Dataset
from patternwell.data.limits import MAX_BYTES
from patternwell.data.new_rows import Encoded, new_rows
from patternwell.errors import InvalidFile
from patternwell.jit import borrowing
from patternwell.models.pictures import term_svg
from patternwell.models.sql import Output, model_sql
from patternwell.patterns.language import rows_of_descriptions
from patternwell.simd import spread
from patternwell.sources import Source

MODEL_VERSION = 1
_FIELDS = ("kind", "loss", "target", "classes", "lambda", "intercept", "terms", "encoding")


@dataclass(frozen=True, repr=False)
class Model:
    """`document` is what `GET /v1/fits/{id}/models/{k}` answers."""

    document: dict[str, Any]

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes) -> "Model":
        try:
            document = orjson.loads(source if isinstance(source, bytes) else Path(source).read_bytes())
        except orjson.JSONDecodeError as error:
            raise InvalidFile(f"The model is not valid JSON: {error}.", line=error.lineno) from None
        if not isinstance(document, dict) or any(field not in document for field in ("version", *_FIELDS)):
            raise InvalidFile(f"This is no exported model. One has the fields version, {', '.join(_FIELDS)}.")
        if document["version"] != MODEL_VERSION:
            raise InvalidFile(f"The model has version {document['version']}, and this release reads {MODEL_VERSION}.")
        return cls(document)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(orjson.dumps(self.document, option=orjson.OPT_INDENT_2))

    @property
    def terms(self) -> list[dict[str, Any]]:
        """By falling size of the coefficient."""
        return self.document["terms"]

    def __repr__(self) -> str:
        about, classes = self.document, self.document["classes"]
        meaning = f"{about['target']} = {classes['positive']} if the sum is above 0" if classes else about["target"]
        lines = [f"{term['coefficient']:+10.4g}  if {term['text']}  ({term['support']} rows)" for term in self.terms]
        return "\n".join([f"{meaning}:", f"{about['intercept']:+10.4g}", *lines])

    def svg(self, term: int) -> str:
        """A picture of a graph term, by its index in `terms`."""
        return term_svg(self.terms, term)

    def sql(self, output: Output = "score") -> str:
        """For a table: an expression over its columns that gives this field of each row's prediction."""
        return model_sql(self.document, output)

    def scores(self, rows: Source | Dataset) -> np.ndarray:
        """Each row's score alone, which is far quicker for many rows. A dataset must have the training's items."""
        dataset = rows if isinstance(rows, Dataset) else self._encoded(rows, MAX_BYTES).dataset
        return self._scores(self.covers(dataset), dataset.n_rows)

    def covers(self, dataset: Dataset) -> np.ndarray:
        """For each term, the rows that match it, as a bitset."""
        return rows_of_descriptions(dataset, self.terms)

    def _encoded(self, rows: Source, max_bytes: int) -> Encoded:
        used = {test["column"] for term in self.terms for test in term.get("conditions", ())}
        return new_rows(rows, self.document["kind"], self.document["encoding"], used, max_bytes)

    def _scores(self, covers: np.ndarray, n_rows: int) -> np.ndarray:
        weights = np.array([term["coefficient"] for term in self.terms], float)
        return scores_of(self.document["intercept"], weights, covers, n_rows)

    def predict(self, rows: Source) -> list[dict[str, Any]]:
        """`rows` is a data frame, a list of rows, or the path or the bytes of a file in the training format."""
        return list(self.predictions(rows, self.terms))

    def predictions(
        self, rows: Source, shown: Sequence[Any] | None, max_bytes: int = MAX_BYTES
    ) -> Iterator[dict[str, Any]]:
        """One at a time, with each matched term given by its entry in `shown`, or left out."""
        about, classes = self.document, self.document["classes"]
        dataset, unseen, missing, _ = self._encoded(rows, max_bytes)
        covers = self.covers(dataset)
        for row, score in enumerate(self._scores(covers, dataset.n_rows).tolist()):
            prediction = {
                "value": classes["positive" if score > 0 else "negative"] if classes else score,
                "score": score,
                "probability": _logistic(score) if about["loss"] == "logistic" else None,
                "unseen": unseen.get(row, []),
                "missing": missing.get(row, []),
            }
            if shown is not None:
                matched = np.flatnonzero(covers[:, row >> 6] & np.uint64(1 << (row & 63)))
                prediction["terms"] = [shown[term] for term in matched.tolist()]
            yield prediction


def scores_of(intercept: float, weights: np.ndarray, covers: Any, n_rows: int) -> np.ndarray:
    words = -(-n_rows // 64)
    scores = np.full(64 * words, float(intercept))
    bits = np.asarray(covers, np.uint64).reshape(len(weights), words)
    _add_terms(bits, np.arange(len(weights), dtype=np.int32), weights, scores)
    return scores[:n_rows]


@borrowing
def _add_terms(bits: np.ndarray, terms: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    for word in range(bits.shape[1]):
        spread(bits, word, terms, weights, scores[64 * word :])


def _logistic(score: float) -> float:
    return math.exp(min(score, 0)) / (1 + math.exp(-abs(score)))
