"""Making collections and outlier scores, and answering from them."""

import orjson
import polars as pl
from scipy.sparse import save_npz

from patternwell import collect, outliers
from patternwell.collections.features import features
from patternwell.specs.base import JsonObject
from patternwell.specs.collections import CollectionSpec, OutlierSpec
from patternwell.store.kinds import COLLECTIONS, OUTLIERS, CollectionJob, OutlierJob
from workers.calls import ListCodes, WriteFeatures
from workers.handlers.context import Context
from workers.handlers.datasets import encoded_like
from workers.handlers.registry import answers, runs
from workers.handlers.samples import stored_sample
from workers.handlers.tables import store_table, stored_table

_CODES_FILE = "codes.arrow"


@runs(COLLECTIONS)
def make_collection(context: Context, job: CollectionJob) -> JsonObject:
    assert job.dataset, "a stored spec is resolved"
    dataset = context.cache.dataset(job.dataset)
    held_out = encoded_like(context, job.held_out, dataset) if job.held_out else None
    source = stored_sample(context, job.sample) if job.sample else dataset
    collection = collect(source, **CollectionSpec.pick(dict(job)))
    context.report(0.5)
    codes = collection.code_table()
    codes.write_ipc(context.folder / _CODES_FILE)
    return store_table(context, collection.table(held_out)) | {
        "exact_sample": collection.exact_sample,
        "favoured_classes": collection.favoured_classes,
        "scores": collection.scores(),
        "held_out_scores": None if held_out is None else collection.scores(held_out),
        "n_codes": len(codes),
    }


@runs(OUTLIERS)
def score_outliers(context: Context, job: OutlierJob) -> JsonObject:
    scores = outliers(context.cache.dataset(job.dataset), **OutlierSpec.pick(dict(job)))
    return store_table(context, scores.table()) | {"error_bound": scores.error}


@answers(ListCodes)
def list_codes(context: Context, call: ListCodes) -> None:
    codes = pl.read_ipc(context.fetch(f"{call.files}/{_CODES_FILE}", context.folder / _CODES_FILE))
    page = codes.slice(call.offset, call.limit)
    context.answer({"codes": orjson.Fragment(page.write_json())})


@answers(WriteFeatures)
def write_features(context: Context, call: WriteFeatures) -> None:
    described = encoded_like(context, call.described_dataset, context.cache.dataset(call.dataset))
    patterns = stored_table(context, call.files).select("items").collect()["items"].to_list()
    matrix = features(described, patterns)
    if call.format == "json":
        fields = {"shape": matrix.shape, "indptr": matrix.indptr, "indices": matrix.indices}
        context.answer(orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY))
    else:
        with context.answer_path.open("wb") as answer:
            save_npz(answer, matrix, compressed=False)
