"""`patternwell sample`: draws, or a short list made of them, in this process or on a server."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, output_format, read_dataset, upload_dataset
from app.cli.tables import write_tables
from patternwell.progress import progress_bar
from patternwell.specs.base import JsonObject
from patternwell.specs.collections import CollectionSpec
from patternwell.specs.datasets import DatasetInfo
from patternwell.specs.distributions import Constraints
from patternwell.specs.sampling import SampleSpec
from patternwell.store import parts

if TYPE_CHECKING:
    import polars as pl


def run(arguments: Arguments) -> None:
    sample_fields: Arguments = SampleSpec.pick(arguments) | {"constraints": Constraints.pick(arguments)}
    collection_fields = CollectionSpec.pick(arguments)
    # A typing error should not cost a read of the file.
    SampleSpec.parse(sample_fields)
    CollectionSpec.parse(collection_fields)
    format = output_format(arguments, on_terminal="table", in_pipe="ndjson")
    sample = _sample_on_server if arguments["url"] else _sample_here
    sample(arguments, sample_fields, collection_fields, format)


def _sample_on_server(
    arguments: Arguments, sample_fields: Arguments, collection_fields: Arguments, format: str
) -> None:
    with patternwell.Client(arguments["url"]) as client:
        dataset = upload_dataset(client, arguments)
        result = client.sample(dataset, **sample_fields)
        _tell_seed(arguments, result["seed"])
        spec = SampleSpec.parse(SampleSpec.pick(result["spec"]))
        if collection_fields:
            result = client.collect(result, **collection_fields)
        if format == "table":
            info = DatasetInfo.parse(DatasetInfo.pick(dataset))
            _show(result["patterns"], result["n"], spec, info, result.get("scores"))
        else:
            sys.stdout.buffer.writelines(client.download(f"{result.url}/patterns", format=format))


def _sample_here(arguments: Arguments, sample_fields: Arguments, collection_fields: Arguments, format: str) -> None:
    dataset = read_dataset(arguments)
    spec = SampleSpec.parse(sample_fields).resolved(dataset.info)
    assert spec.n is not None
    assert spec.seed is not None
    sampler = patternwell.Sampler(dataset, spec)
    _tell_seed(arguments, spec.seed)
    if collection_fields:
        CollectionSpec.parse(collection_fields).check_draws(spec.n)
        collection = patternwell.collect(sampler.draw(spec.n, seed=spec.seed), **collection_fields)
        if format == "table":
            _show(collection.table().to_dicts(), len(collection), spec, dataset.info, collection.scores())
        else:
            write_tables([collection.table()], format)
    elif format == "table":
        shown = sampler.draw(min(spec.n, terminal.MAX_LINES), seed=spec.seed)
        _show(shown.table().to_dicts(), spec.n, spec, dataset.info)
    else:
        write_tables(_draw_in_parts(sampler, spec.n, spec.seed), format)


def _show(
    patterns: list[JsonObject], total: int, spec: SampleSpec, info: DatasetInfo, scores: dict[str, float] | None = None
) -> None:
    favoured = spec.purpose(info).classes
    terminal.show_patterns(patterns, total=total, target=info.target, favoured=favoured, scores=scores)


def _draw_in_parts(sampler: "patternwell.Sampler", n: int, seed: int) -> Iterator["pl.DataFrame"]:
    """The parts are those that a server makes, so that a Parquet file has the same bytes."""
    part_size = parts.part_size(sampler.dataset.info)
    # Where the patterns go to the terminal, a bar would be drawn among them.
    with progress_bar("sample", False if sys.stdout.isatty() else None) as show:
        for offset in range(0, n, part_size):
            show(offset / n)
            yield sampler.draw(min(part_size, n - offset), seed=seed, offset=offset).table()


def _tell_seed(arguments: Arguments, seed: int) -> None:
    if "seed" not in arguments:
        print(f"Drawing with --seed {seed}", file=sys.stderr)
