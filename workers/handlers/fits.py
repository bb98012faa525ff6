"""Fitting paths, and predicting from their models."""

from itertools import islice
from typing import Any

import orjson

from patternwell.models.fitting import Fit
from patternwell.models.model import Model
from patternwell.specs.fits import FitSpec
from patternwell.store import fit_files
from workers.handlers.context import Context
from workers.handlers.folds import share_folds
from workers.queue import BODY


def fit_path(context: Context, job: dict[str, Any]) -> dict[str, Any]:
    spec = FitSpec.parse(FitSpec.pick(job))
    max_bytes = context.settings.job_memory_mb * 2**20 // 3
    fit = Fit(context.shelf.dataset(job["dataset"]), spec, max_bytes)
    share_folds(context, fit, job, max_bytes)
    (context.folder / fit_files.HEADER).write_bytes(orjson.dumps(fit.header))
    with (
        (context.folder / fit_files.MODELS).open("wb") as models,
        (context.folder / fit_files.POINTS).open("wb") as points,
    ):
        for k, point in enumerate(fit.steps()):
            progress = (k + 1) / len(fit.lambdas)
            so_far = {"progress": progress, "lambda_max": fit.lambda_max, "empty_model": fit.empty_model}
            for file, entry in (
                (models, fit.own_fields(k)),
                (points, so_far | {"diagnostics": fit.diagnostics, "point": point}),
            ):
                file.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
                file.flush()
            context.report(progress, index=k, **point)
    return fit_files.summary(context.folder, spec.max_terms)


def trace_coefficients(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    """A model is written before its point, so the last one of a fit that was cut short may not count."""
    points, models = (
        context.fetch(f"{call['files']}/{name}", context.folder / name) for name in (fit_files.POINTS, fit_files.MODELS)
    )
    length, places, terms = points.read_bytes().count(b"\n"), dict[bytes, int](), []
    with models.open("rb") as lines:
        for k, line in enumerate(islice(lines, length)):
            for term in orjson.loads(line)["terms"]:
                weight, known = term.pop("coefficient"), len(places)
                at = places.setdefault(orjson.dumps(term), known) - call["offset"]
                if 0 <= at < call["limit"]:
                    if len(places) > known:
                        terms.append({"text": term["text"], "coefficients": [0.0] * length})
                    terms[at]["coefficients"][k] = weight
    return context.answer({"terms": terms, "total": len(places)})


def predict(context: Context, call: dict[str, Any]) -> dict[str, Any]:
    model = Model.load(fit_files.model_document(context.jobs.blobs.bucket, call["files"], call["model"]))
    rows = context.fetch(call["rows"], context.folder / "rows")
    shown = [orjson.Fragment(orjson.dumps(term)) for term in model.terms] if call["terms"] else None
    with (context.folder / BODY).open("wb") as body:
        body.write(b'{"predictions":[')
        for row, prediction in enumerate(model.predictions(rows, shown, context.max_file_bytes)):
            body.write(b"," * (row > 0) + orjson.dumps(prediction))
        body.write(b"]}")
    return {}
