"""Where in a JSON text a path such as `messages[2].tool_calls[0].id` points."""

import json
import re
from itertools import islice
from typing import Any

from seekmend.core.wire import decode
from seekmend.saved.excerpts import Excerpt

#: Reads JSON for its shape. Python refuses to convert thousands of digits, so they are cut.
DECODER = json.JSONDecoder(parse_int=lambda digits: int(digits[:40]))

_BETWEEN = re.compile(r"[\s,:]*")
_STEP = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|\.?([^.\[]*)')
#: One character of a JSON string, as it is written.
_CHARACTER = r'[^\\"]|\\(?:[^u]|u[dD][89abAB]..\\u[dD][c-fC-F]..|u....)'
_BLOCK = 128


def parsed(text: str) -> Any:
    """The value of a JSON text, or None for any other text."""
    try:
        return decode(text)
    except (ValueError, RecursionError):
        pass  # The fast decoder refuses half an emoji, NaN and huge numbers.
    try:
        return DECODER.decode(text)
    except (json.JSONDecodeError, RecursionError):
        return None


class Locator:
    """For a valid JSON text. A container is read once, however many paths pass through it."""

    def __init__(self, document: Excerpt) -> None:
        self._document = document
        self._text = document.text
        self._children: dict[int, dict[int | str, int]] = {}

    def find(self, path: str) -> int:
        """The file offset of the value, or of its nearest ancestor if the value is absent."""
        return self._document.origin(self._offset(path))

    def value(self, path: str) -> Excerpt:
        start = self._offset(path)
        return self._document.cut(start, DECODER.raw_decode(self._text, start)[1])

    def string(self, path: str, decoded: str) -> Excerpt:
        """The content of the string at `path`, which the caller has decoded already."""
        starts: list[int] = []

        def start_of(block: int) -> int:
            """Blocks are found only as far as they are asked for."""
            if not starts:
                starts.append(self._offset(path) + 1)
            blocks = re.compile(f"(?:{_CHARACTER}){{{_BLOCK}}}+").finditer(self._text, starts[-1])
            starts.extend(each.end() for each in islice(blocks, max(block + 1 - len(starts), 0)))
            return starts[block]

        def origin(offset: int) -> int:
            block, rest = divmod(min(offset, len(decoded)), _BLOCK)
            characters = re.compile(f'{_CHARACTER}|"').finditer(self._text, start_of(block))
            return self._document.origin(next(islice(characters, rest, None)).start())

        return Excerpt(decoded, origin)

    def _offset(self, path: str) -> int:
        offset = self._skip(0)
        path = "" if path == "$" else path
        if self._text.startswith("[", offset):  # a bare array stands for its request
            path = path.removeprefix("messages").removeprefix("input")
        while path:
            children = self._children_at(offset)
            key, path = _first_step(path, children)
            if key not in children:
                break
            offset = children[key]
        return offset

    def _skip(self, offset: int) -> int:
        between = _BETWEEN.match(self._text, offset)
        return between.end() if between else offset

    def _children_at(self, start: int) -> dict[int | str, int]:
        if start in self._children:
            return self._children[start]
        text = self._text
        children = self._children[start] = {}
        if text[start] in "[{":
            offset = self._skip(start + 1)
            while text[offset] not in "]}":
                key: int | str = len(children)
                if text[start] == "{":
                    key, offset = DECODER.raw_decode(text, offset)
                    offset = self._skip(offset)
                children[key] = offset
                offset = self._skip(DECODER.raw_decode(text, offset)[1])
        return children


def _first_step(path: str, children: dict[int | str, int]) -> tuple[int | str, str]:
    step = _STEP.match(path)
    assert step  # the last alternative matches anywhere
    index, quoted, name = step.groups()
    if index:
        return int(index), path[step.end() :]
    if quoted:
        return json.loads(quoted), path[step.end() :]
    if name in children and step.end():
        return name, path[step.end() :]
    # The name may itself hold dots or brackets, as a schema's property can.
    path = path.removeprefix(".")
    ends = (mark.start() for mark in re.finditer(r"[.\[]|$", path))
    end = next((end for end in ends if end and path[:end] in children), len(path))
    return path[:end], path[end:]
