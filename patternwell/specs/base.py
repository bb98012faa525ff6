"""What all specs share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from patternwell.errors import InvalidSpec

MAX_SAFE_INTEGER = 2**53 - 1
#: An object of the API. Its fields are described in openapi.md.
JsonObject = dict[str, Any]


def _as_label(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int | float) else value


#: A class label. JSON numbers and booleans are taken as their text.
Label = Annotated[str, BeforeValidator(_as_label)]
Seed = Annotated[int, Field(ge=0, le=MAX_SAFE_INTEGER)]


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,  # a default must hash like the same value given outright
        serialize_by_alias=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """The options that are fields of this spec."""
        return {name: value for name, value in options.items() if name in cls.model_fields}

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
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
