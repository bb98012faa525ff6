"""Making collections and outlier scores, and answering from them."""

from typing import Any

import orjson
import polars as pl
from scipy.sparse import save_npz

from patternwell import collect, outliers
from patternwell.collections.features import features
from patternwell.specs.collections import CollectionSpec, OutlierSpec
from workers.handlers.context import Context
from workers.handlers.datasets import encoded_like
from workers.handlers.tables import store_table, stored_table
from workers.queue import BODY

_CODES = "codes.arrow"


def make_collection(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    """A sample is drawn again, which is quicker than parsing it."""
    source: Any = context.shelf.dataset(job["dataset"])
    held_out = encoded_like(context, job["held_out"], source) if job["held_out"] else None
    if job["sample"]:
        drawn = context.jobs.succeeded("samples", job["sample"], "sample").spec
        source = context.shelf.sampler(drawn).draw(drawn["n"], seed=drawn["seed"])
    found = collect(source, **CollectionSpec.pick(job))
    context.report(0.5)
    (codes := found.code_table()).write_ipc(context.folder / _CODES)
    return store_table(context, found.table(held_out)) | {
        "exact_sample": found.exact_sample,
        "scores": found.scores(),
        "held_out_scores": held_out and found.scores(held_out),
        "n_codes": len(codes),
    }


def list_codes(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    codes = pl.read_ipc(context.fetch(f"{call['files']}/{_CODES}", context.folder / _CODES))
    return context.answer(codes.slice(call["offset"], call["limit"]).write_json().encode())


def write_features(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    dataset, patterns = context.shelf.dataset(call["dataset"]), stored_table(context, call["files"]).select("items")
    matrix = features(encoded_like(context, call["rows"], dataset), patterns.collect()["items"].to_list())
    if call["format"] == "json":
        fields = {"shape": matrix.shape, "indptr": matrix.indptr, "indices": matrix.indices}
        return context.answer(orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY))
    with (context.folder / BODY).open("wb") as body:
        save_npz(body, matrix, compressed=False)
    return {}


def score_outliers(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    found = outliers(context.shelf.dataset(job["dataset"]), **OutlierSpec.pick(job))
    return store_table(context, found.table()) | {"error_bound": found.error}
