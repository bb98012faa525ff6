"""`patternwell predict`: predictions for new rows, from an exported model or from a fit on a server."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, tee

import orjson

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, output_format, source_of
from patternwell.errors import InvalidSpec
from patternwell.patterns.spreadsheets import as_cell
from patternwell.specs.base import JsonObject
from patternwell.store.records import ID_PATTERN


def run(arguments: Arguments) -> None:
    format = output_format(arguments, on_terminal="table", in_pipe="ndjson")
    predict = _predict_on_server if arguments["url"] else _predict_here
    predictions = _telling_of_errors(predict(arguments, format))
    if format == "table":
        terminal.show_predictions(predictions)
    elif format == "csv":
        _write_csv(predictions)
    else:
        lines = (orjson.dumps(prediction, option=orjson.OPT_APPEND_NEWLINE) for prediction in predictions)
        sys.stdout.buffer.writelines(lines)


def _predict_on_server(arguments: Arguments, format: str) -> Iterable[JsonObject]:
    if not re.fullmatch(ID_PATTERN, arguments["model"]):
        raise InvalidSpec("With --url, give the id of a fit on that server, which `fit --url` prints.")
    with patternwell.Client(arguments["url"]) as client:
        index = arguments["index"] or "selected"
        return client.predictions(arguments["model"], source_of(arguments), index, with_terms=format != "csv")


def _predict_here(arguments: Arguments, format: str) -> Iterable[JsonObject]:
    if arguments["index"]:
        raise InvalidSpec("--index goes with --url. A file holds only one model.")
    model = patternwell.Model.load(arguments["model"])
    blocks = model.prediction_blocks(source_of(arguments), with_terms=format != "csv", for_orjson=format == "ndjson")
    return chain.from_iterable(blocks)


def _telling_of_errors(predictions: Iterable[JsonObject]) -> Iterator[JsonObject]:
    """Output often goes to a file, where a row without a prediction would not be noticed."""
    n_errors = 0
    first_error = ""
    for row, prediction in enumerate(predictions):
        if "error" in prediction:
            n_errors += 1
            first_error = first_error or f"The first is row {row}: {prediction['error']}"
        yield prediction
    if n_errors:
        print(f"{n_errors:,} row(s) could not be read, and have no prediction. {first_error}", file=sys.stderr)


def _write_csv(predictions: Iterable[JsonObject]) -> None:
    """With several classes, `score` and `probability` are those of the class that wins, and each class's follow."""
    ahead, predictions = tee(predictions)
    classes = list(next((one.get("probabilities", ()) for one in ahead if "error" not in one), ()))
    del ahead  # or it would keep all that follows
    by_class = [f"{field}: {label}" for field in ("score", "probability") for label in classes]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["value", "score", "probability", *by_class, "error"])
    for one in predictions:
        if "error" in one:
            writer.writerow([None] * (3 + len(by_class)) + [as_cell(one["error"])])
        elif classes:
            of_classes = [*one["score"].values(), *one["probabilities"].values()]
            writer.writerow([as_cell(one["value"]), one["score"][one["value"]], one["probability"], *of_classes, None])
        else:
            writer.writerow([as_cell(one["value"]), one["score"], one["probability"], None])
