"""What a runner can be asked to do. A job's handler is named after its kind; the others answer calls."""

from collections.abc import Callable
from typing import Any

from workers.handlers import collections, datasets, fits, folds, samples
from workers.handlers.context import Context

HANDLERS: dict[str, Callable[[Context, dict[str, Any]], dict[str, Any]]] = {
    "datasets": datasets.read_upload,
    "items": datasets.list_items,
    "measures": datasets.measure_patterns,
    "rows": datasets.list_rows,
    "samples": samples.draw_sample,
    "parts": samples.draw_parts,
    "streams": samples.open_stream,
    "piece": samples.write_piece,
    "parquet": samples.join_parquet,
    "collections": collections.make_collection,
    "codes": collections.list_codes,
    "features": collections.write_features,
    "outliers": collections.score_outliers,
    "fits": fits.fit_path,
    "coefficients": fits.trace_coefficients,
    "folds": folds.validate_folds,
    "predict": fits.predict,
}
