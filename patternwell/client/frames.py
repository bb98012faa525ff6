"""Predictions as a data frame."""

import polars as pl

from patternwell.specs.base import JsonObject


def predictions_frame(predictions: list[JsonObject]) -> pl.DataFrame:
    """With several classes, each sum and each part is a struct with a field for each class."""
    first = next((prediction for prediction in predictions if "error" not in prediction), {})
    classes = first.get("probabilities")
    amount = pl.Struct(dict.fromkeys(classes, pl.Float64)) if classes else pl.Float64
    texts = pl.List(pl.String)
    schema = {
        "value": pl.String if isinstance(first.get("value"), str) else pl.Float64,
        "score": amount,
        "probability": pl.Float64,
        "unseen": texts,
        "missing": texts,
        "terms": texts,
        "start": amount,
        "parts": pl.List(amount),
        **({"probabilities": amount} if classes else {}),
        "error": pl.String,
    }
    for prediction in predictions:
        if "error" not in prediction:
            prediction["parts"] = [term["part"] for term in prediction["terms"]]
            prediction["terms"] = [term["text"] for term in prediction["terms"]]
    return pl.DataFrame(predictions, schema)
