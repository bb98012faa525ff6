"""The subcommands and their options."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple, get_args

from app.cli.arguments import Arguments
from app.cli.spec_options import add_spec_options, flag_of, switches_of, with_values_attached
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.base import Spec
from patternwell.specs.collections import CollectionSpec
from patternwell.specs.datasets import ReadSpec
from patternwell.specs.distributions import Constraints
from patternwell.specs.fits import FitSpec
from patternwell.specs.sampling import SampleSpec
from patternwell.specs.sql import Dialect, Output
from patternwell.specs.subgroups import SubgroupSpec


class ServerCommand(NamedTuple):
    summary: str
    settings: list[str]


SERVER_COMMANDS = {
    "serve": ServerCommand(
        "Run the API, the workers and Redis.", ["host", "port", "data_dir", "store_url", "workers", "redis_url"]
    ),
    "api": ServerCommand("Run the API alone.", ["host", "port", "data_dir", "store_url", "redis_url"]),
    "worker": ServerCommand("Run workers alone.", ["data_dir", "store_url", "workers", "redis_url"]),
}
_SETTING_HELP = {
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
#: Every spec that a command takes is listed here, so that its boolean options are known before parsing.
_SWITCHES = switches_of([ReadSpec, SampleSpec, Constraints, CollectionSpec, AssociationSpec, SubgroupSpec, FitSpec])


def parse(words: Sequence[str]) -> Arguments:
    """The arguments by name, with the subcommand under `command`. A mistake ends the process with code 2."""
    parser = argparse.ArgumentParser(prog="patternwell", description="Find patterns in data without listing them all.")
    parser.add_argument("--version", action="version", version=version("patternwell"))
    commands = parser.add_subparsers(dest="command", required=True)

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    for name, server in SERVER_COMMANDS.items():
        _add_settings(add_command(name, server.summary), server.settings)
    commands.choices["serve"].add_argument("--example", action="store_true", help="load an example dataset")
    _add_finding_options(add_command("associations", "Find what goes together, as tested rules."), AssociationSpec)
    _add_subgroup_options(add_command("subgroups", "Find the groups of rows in which a target stands out."))
    _add_sample_options(add_command("sample", "Draw patterns from a file, and write them to standard output."))
    _add_fit_options(add_command("fit", "Fit a short model or a LASSO path to a file, and print the selected model."))
    _add_predict_options(add_command("predict", "Predict for new rows, and show each sum."))
    return vars(parser.parse_args(with_values_attached(words, _SWITCHES)))


def _add_settings(command: argparse.ArgumentParser, settings: list[str]) -> None:
    for setting in settings:
        command.add_argument(flag_of(setting), default=argparse.SUPPRESS, help=_SETTING_HELP[setting])


def _add_file_options(command: argparse.ArgumentParser) -> None:
    """What every command has that reads a dataset."""
    command.usage = "%(prog)s FILE [options]"
    command.epilog = _EXIT_HELP
    command.add_argument("file", help="the data, or - for standard input")
    command.add_argument("--labels", help="a second file, with each row's label on a line")
    command.add_argument("--url", help=_URL_HELP)
    add_spec_options(command, "reading", ReadSpec)


def _add_list_options(command: argparse.ArgumentParser) -> None:
    """What every command has that makes a list of a dataset."""
    _add_file_options(command)
    command.add_argument(
        "--output", choices=["table", "ndjson", "csv", "parquet"], help="table on a terminal, else ndjson"
    )


def _add_finding_options(command: argparse.ArgumentParser, spec: type[Spec]) -> None:
    _add_list_options(command)
    add_spec_options(command, "searching", spec)


def _add_subgroup_options(command: argparse.ArgumentParser) -> None:
    _add_finding_options(command, SubgroupSpec)
    command.add_argument(
        "--rows", type=int, metavar="K", help="in place of the list, the positions of subgroup K's rows; both from 0"
    )


def _add_sample_options(command: argparse.ArgumentParser) -> None:
    _add_list_options(command)
    add_spec_options(command, "sampling", SampleSpec, skip={"constraints"})
    add_spec_options(command, "constraints", Constraints)
    add_spec_options(command, "a short list, in place of the draws", CollectionSpec, skip={"top_k_closed"})


def _add_fit_options(command: argparse.ArgumentParser) -> None:
    _add_file_options(command)
    command.add_argument("--model", help="the index of the model to show (the selected one, or else the last)")
    command.add_argument(
        "--output", choices=["text", "json", "sql"], help="text on a terminal, else json, the model's export"
    )
    add_spec_options(command, "fitting", FitSpec)
    sql = command.add_argument_group("with --output sql")
    sql.add_argument("--dialect", choices=get_args(Dialect), default="sqlite", help="the database (sqlite)")
    sql.add_argument("--sql-output", choices=get_args(Output), help="the field of a prediction that it gives (score)")
    sql.add_argument("--label", help="with several classes, the one whose score or probability it gives")


def _add_predict_options(command: argparse.ArgumentParser) -> None:
    command.epilog = _EXIT_HELP
    command.add_argument("model", help="the file that `fit --output json` or the API wrote; with --url, a fit's id")
    command.add_argument("file", help="new rows, as JSON or in the training format, or - for standard input")
    command.add_argument("--url", help=_URL_HELP)
    command.add_argument("--index", help="with --url, the index of the model to use (the selected one)")
    command.add_argument("--output", choices=["table", "ndjson", "csv"], help="table on a terminal, else ndjson")
