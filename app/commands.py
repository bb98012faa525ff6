"""The jobs of the command line, in this process or on a server."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

import patternwell
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.distributions import Constraints
from patternwell.specs.fits import FitSpec, model_index
from patternwell.specs.sampling import SampleSpec
from patternwell.store import parts
from patternwell.store.errors import Unavailable

if TYPE_CHECKING:
    from patternwell.client import Client


def sample(options: dict[str, Any]) -> None:
    fields = SampleSpec.pick(options) | {"constraints": Constraints.pick(options)}
    spec, format = SampleSpec.parse(fields), options["output"]
    if options["url"]:
        with _client(options["url"]) as client:
            drawn = client.sample(client.upload(**_file(options))["id"], **fields)
            _tell_seed(options, drawn["seed"])
            sys.stdout.buffer.writelines(client.download(f"/v1/samples/{drawn['id']}/patterns", format=format))
    else:
        _sample_here(options, spec, format)


def fit(options: dict[str, Any]) -> None:
    fields = FitSpec.pick(options)
    FitSpec.parse(fields)  # a typing error should not cost a read of the file
    if options["url"]:
        with _client(options["url"]) as client:
            result = client.fit(client.upload(**_file(options))["id"], **fields)
            path, empty = result["path"], result["empty_model"]
            k = _shown_model(options, path, result["selected"])
            document = orjson.loads(b"".join(client.download(f"/v1/fits/{result['id']}/models/{k}")))
            if result["partial"]:
                print(f"The path is partial. {result['error']['detail']}", file=sys.stderr)
    else:
        here = patternwell.fit(patternwell.read(**_file(options)), **fields)
        path, empty = here.path, here.empty_model
        document = here.model(k := _shown_model(options, path, here.selected)).document
    if options["output"] == "json":
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
        return
    print(f"Model {k} of 0 to {len(path) - 1}, at lambda {path[k]['lambda']:.4g}, with a gap of {path[k]['gap']:.1e}")
    for score in sorted((empty or {}).keys() - {"cv_loss_error"}):
        print(f"{score} {path[k][score]:.4g}, against {empty[score]:.4g} with no terms")
    print(patternwell.Model(document))


def predict(options: dict[str, Any]) -> None:
    model = patternwell.Model.load(options["model"])
    for prediction in model.predictions(options["file"], model.terms):
        sys.stdout.buffer.write(orjson.dumps(prediction, option=orjson.OPT_APPEND_NEWLINE))


def _shown_model(options: dict[str, Any], path: list[dict[str, Any]], selected: int | None) -> int:
    return model_index(options["model"] or "selected", len(path), len(path) - 1 if selected is None else selected)


def _sample_here(options: dict[str, Any], spec: SampleSpec, format: str) -> None:
    from patternwell.sampling import output

    dataset = patternwell.read(**_file(options))
    spec, size = spec.resolved(dataset.info), parts.part_size(dataset.info)
    assert spec.n is not None
    assert spec.seed is not None
    sampler = patternwell.Sampler(dataset, spec)
    _tell_seed(options, spec.seed)
    with tempfile.TemporaryDirectory() as folder:
        for part, _, take in parts.pieces(0, spec.n, size):
            table = sampler.draw(take, seed=spec.seed, offset=part * size).table()
            output.write(table, format, piece := io.BytesIO(), first=part == 0)
            if format == "parquet":
                Path(folder, parts.part_name(part)).write_bytes(piece.getbuffer())
            else:
                sys.stdout.buffer.write(piece.getbuffer())
        if format == "parquet":
            output.join_parquet(sorted(Path(folder).iterdir()), sys.stdout.buffer)


def _file(options: dict[str, Any]) -> dict[str, Any]:
    return {"source": options["file"], "labels": options["labels"], **ReadSpec.pick(options)}


def _tell_seed(options: dict[str, Any], seed: int) -> None:
    if "seed" not in options:
        print(f"Drawing with --seed {seed}", file=sys.stderr)


@contextmanager
def _client(url: str) -> Iterator["Client"]:
    import httpx2

    from patternwell.client import Client

    try:
        with Client(url, os.environ.get("PATTERNWELL_API_KEY")) as client:
            yield client
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"The request to {url} failed: {error}") from None
