"""What all specs share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from patternwell.errors import InvalidSpec

MAX_SAFE_INTEGER = 2**53 - 1
#: An object of the API. Its fields are described in openapi.md.
JsonObject = dict[str, Any]


def _as_label(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


#: A class label. JSON numbers and booleans are taken as their text.
Label = Annotated[str, BeforeValidator(_as_label)]
Seed = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER)]


@dataclass(frozen=True)
class Implied:
    """Marks a field with the value that specs from before the field existed stand for.

    Ids leave that value out, and a stored spec that lacks the field is read with it. Without this mark, the implied
    value is the field's default. So a field needs the mark if resolving fills it in, or once its default changes:

        method: Annotated[Literal["lasso", "subset"] | None, Implied("lasso")] = None
    """

    value: object


def implied_value(field: FieldInfo) -> object:
    """What a spec that lacks this field stands for."""
    for mark in field.metadata:
        if isinstance(mark, Implied):
            return mark.value
    return field.get_default(call_default_factory=True)


class Spec(BaseModel):
    """An immutable set of options, in which an unknown field is an error."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,  # a default must hash like the same value given outright
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def pick(cls, options: Mapping[str, object]) -> JsonObject:
        """The options that are fields of this spec."""
        return {name: value for name, value in options.items() if name in cls.model_fields}

    @classmethod
    def taken_from(cls, wider: "Spec") -> Self:
        """The fields of this spec, out of a resolved spec that has them and more."""
        return cast(Self, cls.model_construct(**cls.pick(dict(wider))))

    @classmethod
    def from_stored(cls, fields: Mapping[str, object]) -> Self:
        """Read a spec that this release or an earlier one has stored."""
        implied = {
            field.alias or name: mark.value
            for name, field in cls.model_fields.items()
            for mark in field.metadata
            if isinstance(mark, Implied)
        }
        return cls.parse({**implied, **fields})

    @classmethod
    def parse(cls, fields: Mapping[str, object]) -> Self:
        """Validate, and raise `InvalidSpec` for the first field at fault."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise invalid_field(first["loc"], first["msg"]) from None


def invalid_field(location: Sequence[int | str], message: str) -> InvalidSpec:
    """Word one pydantic error. Union tags, written `<tag>`, are no part of a field's path."""
    param = ".".join(str(part) for part in location if not str(part).startswith("<"))
    message = message.removeprefix("Value error, ").replace("Extra inputs are not permitted", "unknown field")
    return InvalidSpec(f"{param}: {message}" if param else message, param=param or None)
