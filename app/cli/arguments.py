"""What the commands make of the arguments that they share."""

import sys
from typing import TYPE_CHECKING, Any

import patternwell
from patternwell.errors import InvalidSpec
from patternwell.specs.datasets import LeftOut, ReadSpec

if TYPE_CHECKING:
    from patternwell import Client, Dataset
    from patternwell.client.resource import Resource

_MAX_TOLD_ROWS = 5

#: Arguments by name, as they were typed. The specs check them and give them their types.
Arguments = dict[str, Any]


def source_of(arguments: Arguments) -> str | bytes:
    """The path of the data, or the bytes of standard input."""
    return sys.stdin.buffer.read() if arguments["file"] == "-" else arguments["file"]


def read_dataset(arguments: Arguments) -> "Dataset":
    dataset = patternwell.read(**_reading_arguments(arguments))
    _tell_left_out(dataset.left_out)
    return dataset


def upload_dataset(client: "Client", arguments: Arguments) -> "Resource":
    dataset = client.upload(**_reading_arguments(arguments))
    _tell_left_out(LeftOut(**dataset.get("left_out", {})))
    return dataset


def _tell_left_out(left_out: LeftOut) -> None:
    if left_out.count:
        listed = [f"line {row.line} ({row.why})" for row in left_out.rows[:_MAX_TOLD_ROWS]]
        more = ", …" if left_out.count > len(listed) else "."
        print(f"Left out {left_out.count:,} row(s): {', '.join(listed)}{more}", file=sys.stderr)


def _reading_arguments(arguments: Arguments) -> Arguments:
    return {"source": source_of(arguments), "labels": arguments["labels"], **ReadSpec.pick(arguments)}


def output_format(arguments: Arguments, *, on_terminal: str, in_pipe: str) -> str:
    if arguments["output"] == "parquet" and sys.stdout.isatty():
        raise InvalidSpec("Parquet is not text. Redirect the output to a file.", param="output")
    return arguments["output"] or (on_terminal if sys.stdout.isatty() else in_pipe)
