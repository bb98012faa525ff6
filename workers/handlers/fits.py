"""Fitting paths, and predicting from their models."""

from collections import defaultdict
from itertools import islice
from typing import BinaryIO

import orjson

from patternwell.models.fitting import Fit
from patternwell.models.lasso_path import LassoPath
from patternwell.models.model import Model
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import FitSpec
from patternwell.store import fit_files
from patternwell.store.kinds import FITS, FitJob
from workers.calls import Predict, TraceCoefficients
from workers.handlers.context import Context
from workers.handlers.datasets import with_raw_numbers
from workers.handlers.folds import delegate_folds
from workers.handlers.registry import answers, runs

#: A term's coefficient, or those by class, at each point of the path whose model has it.
_ByPoint = dict[int, float | dict[str, float]]


@runs(FITS)
def fit_path(context: Context, job: FitJob) -> JsonObject:
    max_bytes = context.settings.job_memory_mb * 2**20 // 3
    fit = Fit(with_raw_numbers(context, job.dataset), FitSpec.taken_from(job), max_bytes)
    if isinstance(fit.method, LassoPath):
        delegate_folds(context, fit.method, job, max_bytes)
    (context.folder / fit_files.HEADER).write_bytes(orjson.dumps(fit.header))
    with (
        (context.folder / fit_files.MODELS).open("wb") as models,
        (context.folder / fit_files.POINTS).open("wb") as points,
    ):
        for k, step in enumerate(fit.steps()):
            so_far = {
                "progress": step.progress,
                "notes": fit.notes,
                "lambda_max": fit.lambda_max,
                "empty_model": fit.empty_model,
                "diagnostics": fit.diagnostics,
                "point": step.point,
            }
            _append_line(models, step.model())
            _append_line(points, so_far)
            context.report(step.progress, index=k, **step.point)
    return fit_files.summary(context.folder, job.max_terms)


@answers(TraceCoefficients)
def trace_coefficients(context: Context, call: TraceCoefficients) -> None:
    """A page of the terms, in the order in which they enter the path, each with its coefficient at every point."""
    points = context.fetch(f"{call.files}/{fit_files.POINTS}", context.folder / fit_files.POINTS)
    models = context.fetch(f"{call.files}/{fit_files.MODELS}", context.folder / fit_files.MODELS)
    n_points = points.read_bytes().count(b"\n")  # a fit that was cut short may have one model more, which is void
    rank_of_term: dict[bytes, int] = {}
    terms: dict[int, JsonObject] = {}
    coefficients: dict[int, _ByPoint] = defaultdict(dict)
    with models.open("rb") as lines:
        for k, line in enumerate(islice(lines, n_points)):
            for term in orjson.loads(line)["terms"]:
                coefficient = term.pop("coefficients", None) or term.pop("coefficient")
                rank = rank_of_term.setdefault(orjson.dumps(term), len(rank_of_term))
                if call.offset <= rank < call.offset + call.limit:
                    terms.setdefault(rank, term)
                    coefficients[rank][k] = coefficient
    traces = [
        {"kind": term.get("kind", "rule"), "text": term["text"], "coefficients": _trace(coefficients[rank], n_points)}
        for rank, term in terms.items()
    ]
    context.answer({"terms": traces, "total": len(rank_of_term)})


def _trace(by_point: _ByPoint, n_points: int) -> list[float] | dict[str, list[float]]:
    """A term's coefficients with 0 at the points that lack it. With several classes, a list for each."""
    traces: dict[str, list[float]] = defaultdict(lambda: [0.0] * n_points)
    plain = [0.0] * n_points
    for k, coefficient in by_point.items():
        if isinstance(coefficient, dict):
            for label, number in coefficient.items():
                traces[label][k] = number
        else:
            plain[k] = coefficient
    return dict(traces) or plain


@answers(Predict)
def predict(context: Context, call: Predict) -> None:
    model = Model.load(fit_files.model_document(context.jobs.blobs.bucket, call.files, call.model))
    rows = context.fetch(call.rows_key, context.folder / "rows")
    with context.answer_path.open("wb") as answer:
        answer.write(b'{"predictions":[')
        separator = b""
        for block in model.prediction_blocks(rows, call.with_terms, context.max_file_bytes, for_orjson=True):
            answer.write(separator)
            answer.write(memoryview(orjson.dumps(block))[1:-1])
            separator = b","
        answer.write(b"]}")


def _append_line(file: BinaryIO, entry: object) -> None:
    """The line is flushed, so that it outlasts a runner that is killed."""
    file.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
    file.flush()
