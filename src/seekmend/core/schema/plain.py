"""Schemas that are valid at first sight, with no need for a validator. Most tools have one."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

_Type = Literal["object", "array", "string", "number", "integer", "boolean", "null"]
_Count = Annotated[int, Meta(ge=0)]


class _Plain(Struct, forbid_unknown_fields=True, rename="camel", gc=False, kw_only=True):
    """The defaults only make a keyword optional: a null in the schema is not plain."""

    type: _Type = "object"
    title: str = ""
    description: str = ""
    format: str = ""
    default: Any = None
    enum: tuple[Any, ...] = ()
    properties: "dict[str, _Plain] | UnsetType" = UNSET
    required: tuple[str, ...] = ()
    additional_properties: "_Plain | bool" = True
    items: "_Plain | bool" = True
    any_of: "Annotated[tuple[_Plain, ...], Meta(min_length=1)]" = ()
    minimum: float = 0
    maximum: float = 0
    min_length: _Count = 0
    max_length: _Count = 0
    min_items: _Count = 0
    max_items: _Count = 0

    def __post_init__(self) -> None:
        if self.required and len(set(self.required)) < len(self.required):
            raise ValueError("a name is required twice")


class PlainRoot(_Plain, kw_only=True):
    """The top of a tool's schema."""

    type: Literal["object"]


_decode = msgspec.json.Decoder(_Plain).decode


def is_plain(text: bytes) -> bool:
    """For the JSON of a schema that names no draft."""
    try:
        _decode(text)
    except msgspec.ValidationError:
        return False
    return True
