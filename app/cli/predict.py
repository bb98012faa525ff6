"""`patternwell predict`: predictions for new rows, from an exported model or from a fit on a server."""

import csv
import re
import sys
from collections.abc import Iterable

import orjson

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, output_format, source_of
from patternwell.errors import InvalidSpec
from patternwell.specs.base import JsonObject
from patternwell.store.records import ID_PATTERN

#: A spreadsheet runs a cell that begins so, unless it is a plain number.
_FORMULA = re.compile(r"(?!-?[\d.]+$)[-=+@\t\r]")


def run(arguments: Arguments) -> None:
    format = output_format(arguments, on_terminal="table", in_pipe="ndjson")
    predictions = _predict_on_server(arguments) if arguments["url"] else _predict_here(arguments, format)
    if format == "table":
        terminal.show_predictions(predictions)
    elif format == "csv":
        _write_csv(predictions)
    else:
        lines = (orjson.dumps(prediction, option=orjson.OPT_APPEND_NEWLINE) for prediction in predictions)
        sys.stdout.buffer.writelines(lines)


def _predict_on_server(arguments: Arguments) -> Iterable[JsonObject]:
    if not re.fullmatch(ID_PATTERN, arguments["model"]):
        raise InvalidSpec("With --url, give the id of a fit on that server, which `fit --url` prints.")
    with patternwell.Client(arguments["url"]) as client:
        return client.predictions(arguments["model"], source_of(arguments), arguments["index"] or "selected")


def _predict_here(arguments: Arguments, format: str) -> Iterable[JsonObject]:
    if arguments["index"]:
        raise InvalidSpec("--index goes with --url. A file holds only one model.")
    model = patternwell.Model.load(arguments["model"])
    return model.predictions(source_of(arguments), with_terms=format != "csv")


def _write_csv(predictions: Iterable[JsonObject]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["value", "score", "probability"])
    for prediction in predictions:
        value = prediction["value"]
        if isinstance(value, str) and _FORMULA.match(value):
            value = f"'{value}"
        writer.writerow([value, prediction["score"], prediction["probability"]])
