"""The headers that a user adds to every request. No message here repeats a value."""

import re
from collections.abc import Mapping

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.keys import variable_name

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING = ("host", "content-length", "connection", "transfer-encoding")


class Header(Struct, frozen=True):
    name: str
    value: str
    #: The environment variable that held the value, if one did.
    variable: str | None = None


def literal_header(text: str) -> Header:
    name, colon, value = text.partition(":")
    if not colon:
        raise InputError('write a header as "Name: value"')
    return _checked(name, value, None)


def header_from(environment: Mapping[str, str], text: str) -> Header:
    name, equals, variable = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError("write a header from the environment as Name=VARIABLE")
    if not environment.get(variable_name(variable)):
        raise InputError(f"{variable} is not set")
    return _checked(name, environment[variable], variable)


def _checked(name: str, value: str, variable: str | None) -> Header:
    name, value = name.strip().lower(), value.strip()
    if not _NAME.fullmatch(name) or name in _FRAMING:
        raise InputError(f"a header needs a plain name, other than {', '.join(_FRAMING)}")
    if not value or not value.isprintable():
        raise InputError(f"the value of {name} is missing, or holds a control character")
    return Header(name, value, variable)
