"""`patternwell sample`: draws, or a short list made of them, in this process or on a server."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, output_format, read_dataset, upload_dataset
from patternwell.progress import progress_bar
from patternwell.specs.collections import CollectionSpec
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
        if collection_fields:
            result = client.collect(result, **collection_fields)
        if format == "table":
            terminal.show_patterns(result["patterns"], total=result["n"], scores=result.get("scores"))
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
            terminal.show_patterns(collection.table().to_dicts(), total=len(collection), scores=collection.scores())
        else:
            _write_tables([collection.table()], format)
    elif format == "table":
        shown = sampler.draw(min(spec.n, terminal.MAX_LINES), seed=spec.seed)
        terminal.show_patterns(shown.table().to_dicts(), total=spec.n)
    else:
        _write_tables(_draw_in_parts(sampler, spec.n, spec.seed), format)


def _draw_in_parts(sampler: "patternwell.Sampler", n: int, seed: int) -> Iterator["pl.DataFrame"]:
    """The parts are those that a server makes, so that a Parquet file has the same bytes."""
    part_size = parts.part_size(sampler.dataset.info)
    # Where the patterns go to the terminal, a bar would be drawn among them.
    with progress_bar("sample", False if sys.stdout.isatty() else None) as show:
        for offset in range(0, n, part_size):
            show(offset / n)
            yield sampler.draw(min(part_size, n - offset), seed=seed, offset=offset).table()


def _write_tables(tables: Iterable["pl.DataFrame"], format: str) -> None:
    from patternwell.patterns import output  # it loads polars, which a job on a server does without

    if format != "parquet":
        for number, table in enumerate(tables):
            sys.stdout.buffer.write(output.as_bytes(table, format, first=number == 0))
        return
    with tempfile.TemporaryDirectory() as folder:
        pieces = []
        for number, table in enumerate(tables):
            piece = Path(folder, str(number))
            piece.write_bytes(output.as_bytes(table, format))
            pieces.append(piece)
        output.join_parquet(pieces, sys.stdout.buffer)


def _tell_seed(arguments: Arguments, seed: int) -> None:
    if "seed" not in arguments:
        print(f"Drawing with --seed {seed}", file=sys.stderr)
