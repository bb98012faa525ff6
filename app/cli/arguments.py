"""What the commands make of the arguments that they share."""

import sys
from typing import Any

from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import ReadSpec

#: Arguments by name, as they were typed. The specs check them and give them their types.
Arguments = dict[str, Any]


def source_of(arguments: Arguments) -> str | bytes:
    """The path of the data, or the bytes of standard input."""
    return sys.stdin.buffer.read() if arguments["file"] == "-" else arguments["file"]


def reading_arguments(arguments: Arguments) -> Arguments:
    """The arguments of `patternwell.read` and of `Client.upload`."""
    return {"source": source_of(arguments), "labels": arguments["labels"], **ReadSpec.pick(arguments)}


def output_format(arguments: Arguments, *, on_terminal: str, in_pipe: str) -> str:
    if arguments["output"] == "parquet" and sys.stdout.isatty():
        raise InvalidSpec("Parquet is not text. Redirect the output to a file.", param="output")
    return arguments["output"] or (on_terminal if sys.stdout.isatty() else in_pipe)
