"""Reading JSON text without losing any of it."""

import json
from typing import Any

from seekmend.core.schema.keywords import is_number
from seekmend.core.schema.walk import Node


def read_exactly(text: str) -> Any:
    """Parse JSON, with a ValueError where parsing would drop or change something."""
    try:
        return json.loads(
            text, object_pairs_hook=_once, parse_float=_finite, parse_constant=_finite
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _once(pairs: list[tuple[str, Any]]) -> Node:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("a key is given more than once")
    return result


def _finite(text: str) -> float:
    if not is_number(number := float(text)):
        raise ValueError("a number is out of range")
    return number
