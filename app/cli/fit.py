"""`patternwell fit`: one model of a path, fitted in this process or on a server."""

import sys
from typing import NamedTuple

import orjson

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, output_format, read_dataset, upload_dataset
from patternwell.errors import Cancelled, MemoryLimit, PatternwellError, from_problem
from patternwell.models.wording import validation_sentences
from patternwell.specs.base import JsonObject
from patternwell.specs.fits import FitSpec, model_index
from patternwell.specs.sql import SqlSpec


class _Outcome(NamedTuple):
    """What is printed of a fit, wherever it ran."""

    path: list[JsonObject]
    model_index: int
    model: JsonObject
    empty_model_scores: JsonObject | None
    notes: list[str]
    error: PatternwellError | None  # why the path was cut short


def run(arguments: Arguments) -> None:
    fields = FitSpec.pick(arguments)
    FitSpec.parse(fields)  # a typing error should not cost a read of the file
    sql_spec = SqlSpec.parse(
        {"output": arguments["sql_output"], "dialect": arguments["dialect"], "label": arguments["label"]}
    )
    format = output_format(arguments, on_terminal="text", in_pipe="json")
    outcome = _fit_on_server(arguments, fields) if arguments["url"] else _fit_here(arguments, fields)
    for note in outcome.notes:
        print(note, file=sys.stderr)
    if format == "json":
        sys.stdout.buffer.write(orjson.dumps(outcome.model, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    elif format == "sql":
        from patternwell.models.sql import model_sql

        print(model_sql(outcome.model, sql_spec))
    else:
        terminal.show_model(outcome.model, _notes_on(outcome))
    if outcome.error:
        sys.stdout.flush()
        raise type(outcome.error)(f"The path is partial. {outcome.error.detail}")


def _fit_on_server(arguments: Arguments, fields: Arguments) -> _Outcome:
    with patternwell.Client(arguments["url"]) as client:
        fit = client.fit(upload_dataset(client, arguments), **fields)
        index = _index_to_show(arguments, len(fit["path"]), fit["selected"])
        model = orjson.loads(b"".join(client.download(f"{fit.url}/models/{index}")))
    print(f"The fit's id is {fit['id']}.", file=sys.stderr)
    error = from_problem(fit["error"]) if fit["error"] else None
    return _Outcome(fit["path"], index, model, fit["empty_model"], fit.get("notes", []), error)


def _fit_here(arguments: Arguments, fields: Arguments) -> _Outcome:
    dataset = read_dataset(arguments)
    error = None
    try:
        fit = patternwell.fit(dataset, **fields, progress=None)
    except (KeyboardInterrupt, MemoryError, PatternwellError) as stop:
        if not hasattr(stop, "fit"):  # no model was finished
            raise
        fit = stop.fit
        error = _as_error(stop)
    index = _index_to_show(arguments, len(fit.path), fit.selected)
    return _Outcome(fit.path, index, fit.model(index).document, fit.empty_model, fit.notes, error)


def _as_error(stop: BaseException) -> PatternwellError:
    if isinstance(stop, PatternwellError):
        return stop
    return MemoryLimit("The memory ran out.") if isinstance(stop, MemoryError) else Cancelled("Ctrl-C ended the fit.")


def _index_to_show(arguments: Arguments, n_models: int, selected: int | None) -> int:
    """Without validation no model is selected, and the last stands in."""
    default = n_models - 1 if selected is None else selected
    return model_index(arguments["model"] or "selected", n_models, default)


def _notes_on(outcome: _Outcome) -> list[str]:
    point = outcome.path[outcome.model_index]
    place = f"This is model {outcome.model_index} of 0 to {len(outcome.path) - 1}"
    if "lambda" in point:
        place += f", at lambda {point['lambda']:.4g}, with a gap of {point['gap']:.1e}"
    return [*validation_sentences(point, outcome.empty_model_scores), f"{place}. --model shows another."]
