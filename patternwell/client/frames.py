"""Predictions as a data frame."""

import polars as pl


def predictions_frame(answer: bytes, classes: dict[str, str] | list[str] | None) -> pl.DataFrame:
    """From the API's JSON, for a model with these `classes`. With several, each sum and each part is a struct."""
    several = isinstance(classes, list)
    amount = pl.Struct(dict.fromkeys(classes or (), pl.Float64)) if several else pl.Float64
    fields = {
        "value": pl.String if classes else pl.Float64,
        "score": amount,
        "probability": pl.Float64,
        "unseen": pl.List(pl.String),
        "missing": pl.List(pl.String),
        "terms": pl.List(pl.Struct({"text": pl.String, "part": amount})),
        "start": amount,
        **({"probabilities": amount} if several else {}),
        "error": pl.String,
    }
    listed = pl.read_json(answer, schema={"predictions": pl.List(pl.Struct(fields))})
    predictions: pl.DataFrame = listed.item().struct.unnest()
    return predictions.with_columns(
        terms=pl.col("terms").list.eval(pl.element().struct.field("text")),
        parts=pl.col("terms").list.eval(pl.element().struct.field("part")),
    )
