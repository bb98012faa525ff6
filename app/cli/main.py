"""The `patternwell` command. Each subcommand imports only what it needs."""

import argparse
import gc
import io
import json
import os
import sys
from importlib.metadata import version
from typing import Any, cast

from pydantic import ValidationError

from patternwell import errors
from patternwell.specs.base import Spec
from patternwell.specs.collections import CollectionSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.distributions import Constraints
from patternwell.specs.fits import FitSpec
from patternwell.specs.sampling import SampleSpec

_SERVERS = {
    "serve": ("Run the API, the workers and Redis.", ["host", "port", "data_dir", "store_url", "workers", "redis_url"]),
    "api": ("Run the API alone.", ["host", "port", "data_dir", "store_url", "redis_url"]),
    "worker": ("Run workers alone.", ["data_dir", "store_url", "workers", "redis_url"]),
}
_SETTINGS = {
    "host": "the address to listen on; any but loopback needs PATTERNWELL_API_KEYS (127.0.0.1)",
    "port": "the port to listen on; 0 picks a free one (8000)",
    "data_dir": "the folder of the blob store (~/.local/share/patternwell)",
    "store_url": "an S3 bucket as the blob store, s3://BUCKET/PREFIX; the folder then holds only copies",
    "workers": "how many long jobs run at a time (one for each core, up to 4)",
    "redis_url": "a Redis to use; `serve` starts its own without it",
}
_URL_HELP = "run on this server, with the key in PATTERNWELL_API_KEY"
_EXIT_HELP = (
    "Exit codes: 0 done, 2 a bad option, 3 a bad file, 4 no result or only part of one, 5 no server, 1 all else."
)
_EXIT_CODES: dict[int, tuple[type[Exception], ...]] = {
    2: (errors.InvalidSpec, errors.NotFound),
    3: (errors.InvalidFile, errors.TooLarge, FileNotFoundError, IsADirectoryError, PermissionError),
    4: (
        errors.EmptyDistribution,
        errors.EmptyCollection,
        errors.WorkLimit,
        errors.MemoryLimit,
        errors.TimeLimit,
        errors.NotConverged,
        errors.Cancelled,
    ),
    5: (
        errors.Unavailable,
        errors.QueueFull,
        errors.WorkerLost,
        errors.StorageFull,
        errors.Unauthorized,
        errors.Forbidden,
    ),
}


def _add_spec(parser: argparse.ArgumentParser, title: str, spec: type[Spec], skip: tuple[str, ...] = ()) -> None:
    """One option for each field, so that the command line cannot drift from the API."""
    group = parser.add_argument_group(title)
    for name, field in spec.model_fields.items():
        if name not in skip:
            repeats = "list[" in str(field.annotation)
            text = (field.description or "").replace("%", "%%") + (" Repeat it for more." if repeats else "")
            flags = [f"--{name.replace('_', '-')}", *(["-n"] if name == "n" else [])]
            how: dict[str, Any] = {"action": "append" if repeats else "store", "metavar": "X"}
            how |= {"nargs": "?", "const": True, "metavar": "true|false"} if field.annotation is bool else {}
            group.add_argument(*flags, type=_value, default=argparse.SUPPRESS, help=text, **how)


def _value(text: str) -> Any:
    return json.loads(text) if text.startswith("{") else text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="patternwell", description="Find patterns in data without listing them all.")
    parser.add_argument("--version", action="version", version=version("patternwell"))
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (summary, settings) in _SERVERS.items():
        server = commands.add_parser(name, help=summary, description=summary)
        for setting in settings:
            server.add_argument(f"--{setting.replace('_', '-')}", default=argparse.SUPPRESS, help=_SETTINGS[setting])
    commands.choices["serve"].add_argument("--example", action="store_true", help="load an example dataset")

    def add_job(name: str, summary: str) -> argparse.ArgumentParser:
        job = commands.add_parser(
            name, help=summary, description=summary, usage="%(prog)s FILE [options]", epilog=_EXIT_HELP
        )
        job.add_argument("file", help="the data, or - for standard input")
        job.add_argument("--labels", help="a second file, with each row's label on a line")
        job.add_argument("--url", help=_URL_HELP)
        _add_spec(job, "reading", ReadSpec)
        return job

    sample = add_job("sample", "Draw patterns from a file, and write them to standard output.")
    sample.add_argument(
        "--output", choices=["table", "ndjson", "csv", "parquet"], help="table on a terminal, else ndjson"
    )
    _add_spec(sample, "sampling", SampleSpec, skip=("constraints",))
    _add_spec(sample, "constraints", Constraints)
    _add_spec(sample, "a short list, in place of the draws", CollectionSpec, skip=("top_k_closed",))
    fit = add_job("fit", "Fit a LASSO path over all patterns of a file, and print the selected model.")
    fit.add_argument("--model", help="the index of the model to show (the selected one, or else the last)")
    fit.add_argument(
        "--output", choices=["text", "json", "sql"], help="text on a terminal, else json, the model's export"
    )
    _add_spec(fit, "fitting", FitSpec)
    predict = commands.add_parser(
        "predict", help=(summary := "Predict for new rows."), description=summary, epilog=_EXIT_HELP
    )
    predict.add_argument("model", help="the file that `fit --output json` or the API wrote; with --url, a fit's id")
    predict.add_argument("file", help="new rows, as JSON or in the training format, or - for standard input")
    predict.add_argument("--url", help=_URL_HELP)
    predict.add_argument("--index", help="with --url, the index of the model to use (the selected one)")
    predict.add_argument("--output", choices=["table", "ndjson", "csv"], help="table on a terminal, else ndjson")
    return parser


def _run(command: str, options: dict[str, Any]) -> None:
    if command in _SERVERS:
        from app.serve.serving import serve
        from workers.settings import Settings

        with_example = options.pop("example", False)
        serve(Settings(**options), api=command != "worker", workers=command != "api", with_example=with_example)
    else:
        # Most of a small job's time goes into loading. numba would import SciPy's BLAS, which no kernel uses, and
        # the collector would walk all that is loaded, again and again, and once more at exit.
        sys.modules.setdefault("scipy.linalg", None)  # type: ignore[arg-type]
        gc.set_threshold(500_000)
        # Data is UTF-8 in any locale, and a terminal that lacks a letter shows a question mark.
        cast(io.TextIOWrapper, sys.stdout).reconfigure(
            encoding=None if sys.stdout.isatty() else "utf-8", errors="replace"
        )
        from app.cli import commands

        getattr(commands, command)(options)
        sys.stdout.flush()
        gc.freeze()


def main() -> None:
    options = vars(_parser().parse_args())
    try:
        _run(command := options.pop("command"), options)
    except ValidationError as error:
        first = error.errors()[0]
        sys.exit(f"patternwell: the setting {first['loc'][0]}: {first['msg']}")
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (errors.PatternwellError, OSError) as error:
        print(f"patternwell: {error}", file=sys.stderr)
        sys.exit(
            1
            if command in _SERVERS
            else next((code for code, kinds in _EXIT_CODES.items() if isinstance(error, kinds)), 1)
        )
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
