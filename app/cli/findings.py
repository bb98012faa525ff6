"""What `patternwell associations` and `patternwell subgroups` share: one list, found here or on a server."""

import sys
from collections.abc import Callable
from typing import NamedTuple

import orjson

import patternwell
from app.cli.arguments import Arguments, output_format, read_dataset, upload_dataset
from app.cli.tables import write_tables
from patternwell.patterns.spreadsheets import spreadsheet_csv
from patternwell.specs.associations import AssociationSpec
from patternwell.specs.base import JsonObject
from patternwell.specs.subgroups import SubgroupSpec


class Question(NamedTuple):
    name: str  # of the library's call, and of the client's
    spec: type[AssociationSpec | SubgroupSpec]
    listing: str  # the field of the API's answer that holds the list
    show: Callable[[JsonObject], None]  # prints that answer as a table


def ask(question: Question, arguments: Arguments) -> None:
    fields = question.spec.pick(arguments)
    question.spec.parse(fields)  # a typing error should not cost a read of the file
    format = output_format(arguments, on_terminal="table", in_pipe="ndjson")
    find = _find_on_server if arguments["url"] else _find_here
    answer = find(question, arguments, fields, format)
    if format == "table":
        question.show(answer)
    else:
        for note in answer["notes"]:
            print(note, file=sys.stderr)


def _find_on_server(question: Question, arguments: Arguments, fields: Arguments, format: str) -> JsonObject:
    """Return the API's answer, and write the list if the format is one for data."""
    with patternwell.Client(arguments["url"]) as client:
        answer = getattr(client, question.name)(upload_dataset(client, arguments), **fields)
        if format != "table":
            sys.stdout.buffer.writelines(client.download(f"{answer.url}/{question.listing}", format=format))
    return answer


def _find_here(question: Question, arguments: Arguments, fields: Arguments, format: str) -> JsonObject:
    """The same in this process."""
    dataset = read_dataset(arguments)
    found = getattr(patternwell, question.name)(dataset, **fields)
    if format == "ndjson":
        sys.stdout.buffer.writelines(orjson.dumps(one, option=orjson.OPT_APPEND_NEWLINE) for one in found.entries())
    elif format == "csv":
        sys.stdout.buffer.write(spreadsheet_csv(found.table()))
    elif format == "parquet":
        write_tables([found.table()], format)
    spec = question.spec.parse(fields).resolved(dataset.info)
    return found.summary() | {question.listing: found.entries(), "n": len(found), "spec": spec.model_dump()}
