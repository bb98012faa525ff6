"""The jobs of the command line, in this process or on a server. A terminal gets a table, and a pipe gets data."""

import csv
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

import patternwell
from patternwell.errors import InvalidSpec, from_problem
from patternwell.progress import progress_bar
from patternwell.specs.collections import CollectionSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.distributions import Constraints
from patternwell.specs.fits import FitSpec, model_index
from patternwell.specs.sampling import SampleSpec
from patternwell.store import parts
from patternwell.store.records import ID_PATTERN

Options = dict[str, Any]


def sample(options: Options) -> None:
    fields: Options = SampleSpec.pick(options) | {"constraints": Constraints.pick(options)}
    shortening = CollectionSpec.pick(options)
    spec, format = SampleSpec.parse(fields), _format(options, "table", "ndjson")
    CollectionSpec.parse(shortening)  # a typing error should not cost a read of the file
    if not options["url"]:
        _sample_here(options, spec, shortening, format)
        return
    with patternwell.Client(options["url"]) as client:
        found = client.sample(client.upload(**_file(options)), **fields)
        _tell_seed(options, found["seed"])
        found = client.collect(found, **shortening) if shortening else found
        if format == "table":
            _terminal().show_patterns(found["patterns"], found["n"], found.get("scores"))
        else:
            sys.stdout.buffer.writelines(client.download(f"{found.url}/patterns", format=format))


def fit(options: Options) -> None:
    fields, format = FitSpec.pick(options), _format(options, "text", "json")
    FitSpec.parse(fields)
    if options["url"]:
        with patternwell.Client(options["url"]) as client:
            result = client.fit(client.upload(**_file(options)), **fields)
            path, empty, error = result["path"], result["empty_model"], result["error"]
            k = _shown_model(options, path, result["selected"])
            model = orjson.loads(b"".join(client.download(f"{result.url}/models/{k}")))
            print(f"The fit's id is {result['id']}.", file=sys.stderr)
    else:
        here = patternwell.fit(patternwell.read(**_file(options)), **fields, progress=None)
        path, empty, error = here.path, here.empty_model, None
        model = here.model(k := _shown_model(options, path, here.selected)).document
    if format == "json":
        sys.stdout.buffer.write(orjson.dumps(model, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    elif format == "sql":
        from patternwell.models.sql import model_sql

        print(model_sql(model))
    else:
        notes = [
            f"Model {k} of 0 to {len(path) - 1}, at lambda {path[k]['lambda']:.4g}, with a gap of {path[k]['gap']:.1e}"
        ]
        for score in sorted((empty or {}).keys() - {"cv_loss_error"}):
            notes.append(f"{score} {path[k][score]:.4g}, against {empty[score]:.4g} with no terms")
        _terminal().show_model(model, notes)
    if error:
        raise from_problem(error | {"detail": f"The path is partial. {error['detail']}"})


def predict(options: Options) -> None:
    rows, format = _source(options["file"]), _format(options, "table", "ndjson")
    predictions: Iterable[dict[str, Any]]
    if options["url"]:
        if not re.fullmatch(ID_PATTERN, options["model"]):
            raise InvalidSpec("With --url, give the id of a fit on that server, which `fit --url` prints.")
        with patternwell.Client(options["url"]) as client:
            predictions = client.predictions(options["model"], rows, options["index"] or "selected")
    elif options["index"]:
        raise InvalidSpec("--index goes with --url. A file holds only one model.")
    else:
        model = patternwell.Model.load(options["model"])
        shown = [orjson.Fragment(orjson.dumps(term)) for term in model.terms] if format == "ndjson" else model.terms
        predictions = model.predictions(rows, None if format == "csv" else shown)
    if format == "table":
        _terminal().show_predictions(predictions)
    elif format == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows(_csv_lines(predictions))
    else:
        sys.stdout.buffer.writelines(orjson.dumps(one, option=orjson.OPT_APPEND_NEWLINE) for one in predictions)


def _csv_lines(predictions: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    """A label that a spreadsheet would take for a formula gets an apostrophe before it."""
    yield ["value", "score", "probability"]
    for one in predictions:
        formula = isinstance(value := one["value"], str) and re.match(r"(?!-?[\d.]+$)[-=+@\t\r]", value)
        yield [f"'{value}" if formula else value, one["score"], one["probability"]]


def _sample_here(options: Options, spec: SampleSpec, shortening: Options, format: str) -> None:
    dataset = patternwell.read(**_file(options))
    spec, size = spec.resolved(dataset.info), parts.part_size(dataset.info)
    sampler, n, seed = patternwell.Sampler(dataset, spec), spec.n or 0, spec.seed or 0
    _tell_seed(options, seed)
    if shortening:
        CollectionSpec.parse(shortening).check_draws(n)
        found = patternwell.collect(sampler.draw(n, seed=seed), **shortening)
        if format == "table":
            return _terminal().show_patterns(found.table().to_dicts(), len(found), found.scores())
        return _write_tables([found.table()], format)
    if format == "table":
        return _terminal().show_patterns(
            sampler.draw(min(n, _terminal().MAX_LINES), seed=seed).table().to_dicts(), n, None
        )

    def tables() -> Iterator[Any]:
        with progress_bar("sample", False if sys.stdout.isatty() else None) as show:
            for part, _, take in parts.pieces(0, n, size):
                show(part * size / n)
                yield sampler.draw(take, seed=seed, offset=part * size).table()

    return _write_tables(tables(), format)


def _write_tables(tables: Iterable[Any], format: str) -> None:
    from patternwell.patterns import output

    with tempfile.TemporaryDirectory() as folder:
        for part, table in enumerate(tables):
            piece = output.as_bytes(table, format, first=part == 0)
            if format == "parquet":
                Path(folder, parts.part_name(part)).write_bytes(piece)
            else:
                sys.stdout.buffer.write(piece)
        if format == "parquet":
            output.join_parquet(sorted(Path(folder).iterdir()), sys.stdout.buffer)


def _format(options: Options, for_people: str, for_programs: str) -> str:
    if options["output"] == "parquet" and sys.stdout.isatty():
        raise InvalidSpec("Parquet is not text. Redirect the output to a file.", param="output")
    return options["output"] or (for_people if sys.stdout.isatty() else for_programs)


def _terminal() -> Any:
    """Loaded late, since a pipe has no use for it."""
    from app.cli import terminal

    return terminal


def _shown_model(options: Options, path: list[dict[str, Any]], selected: int | None) -> int:
    return model_index(options["model"] or "selected", len(path), len(path) - 1 if selected is None else selected)


def _source(file: str) -> str | bytes:
    return sys.stdin.buffer.read() if file == "-" else file


def _file(options: Options) -> Options:
    return {"source": _source(options["file"]), "labels": options["labels"], **ReadSpec.pick(options)}


def _tell_seed(options: Options, seed: int) -> None:
    if "seed" not in options:
        print(f"Drawing with --seed {seed}", file=sys.stderr)
