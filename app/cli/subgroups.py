"""`patternwell subgroups`: who stands out."""

import sys

import patternwell
from app.cli import terminal
from app.cli.arguments import Arguments, read_dataset, upload_dataset
from app.cli.findings import Question, ask
from patternwell.specs.subgroups import SubgroupSpec


def run(arguments: Arguments) -> None:
    if arguments["rows"] is None:
        question = Question(name="subgroups", spec=SubgroupSpec, listing="subgroups", show=terminal.show_subgroups)
        ask(question, arguments)
    else:
        sys.stdout.writelines(f"{position}\n" for position in _rows_of_subgroup(arguments))


def _rows_of_subgroup(arguments: Arguments) -> list[int]:
    fields = SubgroupSpec.pick(arguments)
    SubgroupSpec.parse(fields)  # a typing error should not cost a read of the file
    if not arguments["url"]:
        return patternwell.subgroups(read_dataset(arguments), **fields).rows(arguments["rows"]).tolist()
    with patternwell.Client(arguments["url"]) as client:
        return client.subgroups(upload_dataset(client, arguments), **fields).rows(arguments["rows"])
