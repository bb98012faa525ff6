"""One option for each field of a spec, so that the command line cannot drift from the API.

A value reaches its spec as the text that was typed. Only a field that takes an object reads JSON.
"""

import argparse
import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import get_args, get_origin

from pydantic.fields import FieldInfo

from patternwell.errors import option_pairs
from patternwell.specs.base import JsonObject, Spec

_SHORT_FLAG = re.compile(r"-h|-n(=?\d+)?")
#: What pydantic reads as a boolean.
_BOOLEAN = re.compile(r"true|false|yes|no|on|off|[tfyn01]", re.IGNORECASE)


def add_spec_options(parser: argparse.ArgumentParser, title: str, spec: type[Spec], skip: Collection[str] = ()) -> None:
    """An option that is not given is left out of the result, so that its default is the spec's."""
    group = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
    for name, field in spec.model_fields.items():
        if name in skip:
            continue
        flags = [flag_of(name), "-n"] if name == "n" else [flag_of(name)]
        description = (field.description or "").replace("%", "%%")
        if _is_switch(field):
            group.add_argument(*flags, nargs="?", const=True, metavar="true|false", help=description)
        elif _takes(field, list):
            group.add_argument(*flags, action=_AppendText, metavar="X", help=f"{description} Repeat it for more.")
        elif _takes(field, Spec) or _takes(field, dict):
            group.add_argument(*flags, type=_name_or_object, metavar="X", help=description)
        else:
            group.add_argument(*flags, action=_StoreText, metavar="X", help=description)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(options: JsonObject) -> str:
    """Options as they are typed in a shell.

    >>> as_flags({"skip_columns": 1, "header": False, "ignore": ["sold at", "id"]})
    "--skip-columns=1 --header=false --ignore='sold at' --ignore=id"
    """
    return " ".join(f"{flag_of(name)}={shlex.quote(value)}" for name, value in option_pairs(options))


def switches_of(specs: Iterable[type[Spec]]) -> set[str]:
    """The flags that need no value."""
    return {flag_of(name) for spec in specs for name, field in spec.model_fields.items() if _is_switch(field)}


def with_values_attached(words: Sequence[str], switches: Collection[str]) -> list[str]:
    """Write `--flag=value` wherever argparse would take a word for what it is not.

    It would read a value that begins with a dash as an option, and a file's name after a switch as the switch's value.

    >>> with_values_attached(["--exclude", "-salt", "--refine", "rows.csv", "-n", "5"], {"--refine"})
    ['--exclude=-salt', '--refine=true', 'rows.csv', '-n', '5']
    """
    attached: list[str] = []
    for position, word in enumerate(words):
        previous = attached[-1] if attached else ""
        if previous == "--":  # all that follows is positional
            return attached + list(words[position:])
        awaits_value = previous.startswith("--") and "=" not in previous and previous not in ("--help", "--version")
        if previous in switches:
            if not _BOOLEAN.fullmatch(word):
                attached[-1] += "=true"
            attached.append(word)
        elif awaits_value and _is_dashed_value(word):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def _is_dashed_value(word: str) -> bool:
    is_flag = _SHORT_FLAG.fullmatch(word) or re.match(r"--[a-z]", word)
    return word.startswith("-") and not is_flag


def _is_switch(field: FieldInfo) -> bool:
    return field.annotation is bool


def _takes(field: FieldInfo, kind: type) -> bool:
    return any(isinstance(part, type) and issubclass(part, kind) for part in _parts_of(field.annotation))


def _parts_of(annotation: object) -> Iterator[object]:
    """`list[int] | None` has the parts `list`, `int` and `None`, among others."""
    yield get_origin(annotation) or annotation
    for argument in get_args(annotation):
        yield from _parts_of(argument)


def _name_or_object(text: str) -> object:
    if not text.lstrip().startswith("{"):
        return text
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise argparse.ArgumentTypeError(f"an object must be written as JSON: {error}") from None


class _StoreText(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: object, flag: str | None = None
    ) -> None:
        # argparse may drop the value of `--missing=--` and leave an empty list.
        self.keep(namespace, "--" if values == [] else values)

    def keep(self, namespace: argparse.Namespace, text: object) -> None:
        setattr(namespace, self.dest, text)


class _AppendText(_StoreText):
    def keep(self, namespace: argparse.Namespace, text: object) -> None:
        vars(namespace).setdefault(self.dest, []).append(text)
