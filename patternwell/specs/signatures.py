"""Show the fields of a spec as the options of a Python call.

A call such as `fit(dataset, **options)` hands its options to a spec, which alone states their defaults and meanings.
`with_options` shows them to `help()`. Editors and type checkers run no code, so they read the same facts from
`keywords.py`, which `write_keywords.py` generates.
"""

import inspect
import textwrap
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from pydantic import BeforeValidator

from patternwell.specs.base import Spec

Call = TypeVar("Call", bound=Callable[..., object])

#: Specs that are fields of other specs, and whose keys an editor should offer too.
_NESTED_WITH_KEYWORDS = {"Constraints"}


class Option(NamedTuple):
    """A field of a spec, as a caller sees it."""

    name: str
    type: str
    default: object
    description: str


def with_options(*specs: type[Spec]) -> Callable[[Call], Call]:
    """Put the specs' fields into a call's signature, in place of `**options`, and into its docstring.

    The call itself is not wrapped, so it behaves as before.
    """

    def decorate(call: Call) -> Call:
        options = [option for spec in specs for option in options_of(spec)]
        call.__signature__ = _signature_with(inspect.signature(call), options)  # type: ignore[attr-defined]
        call.__doc__ = _docstring_with(inspect.getdoc(call) or "", options)
        return call

    return decorate


def options_of(spec: type[Spec]) -> list[Option]:
    options = []
    for name, field in spec.model_fields.items():
        default = field.get_default(call_default_factory=True)
        if isinstance(default, Spec):
            default = default.model_dump(exclude_unset=True)
        description = " ".join((field.description or "").split())
        options.append(Option(name, accepted_type(field.rebuild_annotation()), default, description))
    return options


def keywords_name(spec: type[Spec]) -> str:
    """The name of a spec's `TypedDict` in `keywords.py`: `FitKeywords` for `FitSpec`."""
    return spec.__name__.removesuffix("Spec").removesuffix("Options") + "Keywords"


def accepted_type(annotation: object) -> str:
    """What a caller may pass for a field, as source code. That is often more than the field holds once validated."""
    return " | ".join(sorted(dict.fromkeys(_alternatives(annotation)), key=lambda name: name == "None"))


def _alternatives(annotation: object) -> list[str]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        held = _alternatives(arguments[0])
        is_converted = any(isinstance(extra, BeforeValidator) for extra in arguments[1:])
        return held + _shorthands(held) if is_converted else held
    if origin in (Union, UnionType):
        return [name for member in arguments for name in _alternatives(member)]
    if origin is Literal:
        return [f"Literal[{', '.join(map(repr, arguments))}]"]
    if origin is list:
        return [f"Sequence[{accepted_type(arguments[0])}]"]
    if origin is dict:
        return [f"Mapping[{accepted_type(arguments[0])}, {accepted_type(arguments[1])}]"]
    if annotation is NoneType:
        return ["None"]
    if not isinstance(annotation, type):
        raise TypeError(f"There is no rule for showing the type {annotation!r} to callers.")
    if issubclass(annotation, Spec):
        is_listed = annotation.__name__ in _NESTED_WITH_KEYWORDS
        return [keywords_name(annotation), "Mapping[str, object]"] if is_listed else ["Mapping[str, object]"]
    return [annotation.__name__]


def _shorthands(held: list[str]) -> list[str]:
    """What else a field takes if it converts its input. A list takes one entry or a dict, and a label a number."""
    if any(name.startswith("Sequence") for name in held):
        return ["str", "Mapping[str, object]"]
    return ["float"]


def _signature_with(signature: inspect.Signature, options: list[Option]) -> inspect.Signature:
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    added = [
        inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.type)
        for option in options
        if option.name not in signature.parameters
    ]
    return signature.replace(parameters=own + added)


def _docstring_with(docstring: str, options: list[Option]) -> str:
    lines = [docstring, "", "Options", "-------"]
    for option in options:
        lines.append(f"{option.name} : {option.type}, default {option.default!r}")
        lines += textwrap.wrap(option.description, 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)
