"""DeepSeek's errors, and its way of saying that a body has the wrong shape."""

import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_TYPE_NAMES = {"str": "string", "object": "map", "array": "sequence", "bool": "boolean"}
#: Words in our parser's errors, and DeepSeek's for the same fault.
_PARSE_FAULTS = {"surrogate": "unexpected end of hex escape", "out of range": "number out of range"}


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400, *, typed: bool = False) -> None:
        super().__init__(message)
        self.status = status
        # The service labels a broken rule as plain bytes, and its other errors as JSON.
        is_rule = status == 400 and not typed
        self.content_type = "application/octet-stream" if is_rule else "application/json"

    @property
    def error(self) -> dict[str, Any]:
        kind = "authentication_error" if self.status == 401 else "invalid_request_error"
        return {"message": str(self), "type": kind, "param": None, "code": "invalid_request_error"}


def wrong_type(path: str, detail: str) -> Refusal:
    where = f"{path}: " if path else ""
    return Refusal(
        f"Failed to deserialize the JSON body into the target type: {where}{detail}", typed=True
    )


def one_of(value: str | None, allowed: tuple[str, ...], path: str) -> None:
    if value is not None and value not in allowed:
        names = ", ".join(f"`{name}`" for name in allowed)
        raise wrong_type(path, f"unknown variant `{value}`, expected one of {names}")


def empty_string(path: str) -> Refusal:
    return Refusal(
        f"Invalid '{path}': empty string. Expected a string with minimum length 1, "
        "but got an empty string instead."
    )


def parse(body: bytes) -> Any:
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        said = str(error)
        detail = next((words for sign, words in _PARSE_FAULTS.items() if sign in said), said)
        raise Refusal(f"Failed to parse the request body as JSON: {detail}", typed=True) from None


def shaped(value: Any, shape: type[T], path: str = "") -> T:
    """`value` as a `shape`, or the refusal that names the first field of the wrong type."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        detail, _, inner = str(error).partition(" - at `$")
    if types := re.fullmatch(r"Expected `(\w+).*`, got `(\w+)`", detail):
        wanted, found = (_TYPE_NAMES.get(name, name) for name in types.groups())
        detail = f"invalid type: {found}, expected a {wanted}"
    detail = detail.replace("Object missing required field", "missing field")
    raise wrong_type((path + inner.rstrip("`")).lstrip("."), detail)
