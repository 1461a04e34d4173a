"""The fast path: events that differ from a decoded one only in their delta's string.

Nearly all of a stream is such runs. The strings are cut out where they should be, the events are
rebuilt from them, and if that gives the same bytes, only the strings are decoded. Whatever does
not match, or does not decode, is left to the full reader.
"""

import re
from bisect import bisect_left
from io import BytesIO
from itertools import islice

import msgspec

#: Bounds the work that is lost when a batch turns out to hold something else.
BATCH = 128

_STRING_VALUE = re.compile(rb'\s*:\s*("(?:[^"\\]++|\\.)*+")')
_NUMBER = re.compile(rb'"sequence_number":\s*(\d{1,15})\b')
_decode_string = msgspec.json.Decoder(str).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode
_FAULTS = (msgspec.DecodeError, UnicodeError)


class Run:
    """`number` is always the position in the stream of the first event to be read."""

    __slots__ = ("_head", "_inside", "_tail")

    def __init__(self, head: bytes, tail: bytes) -> None:
        #: Up to the string's opening quote, and from its closing quote, with those quotes.
        self._head, self._tail = head, tail
        self._inside = slice(len(head) - 1, 1 - len(tail))

    def one(self, chunk: bytes, number: int) -> str | None:
        """The string, if the chunk is exactly one event of this run."""
        if chunk.startswith(self._head) and chunk.endswith(self._tail):
            try:
                return _decode_string(chunk[self._inside])
            except _FAULTS:
                pass
        return None

    def many(self, data: bytes, at: int, number: int, most: int) -> tuple[list[str], int]:
        """The strings of the events of this run that start at `at`, and where the last ends."""
        head, tail = self._head, self._tail
        if not data.startswith(head, at):
            return [], at
        before, after = head.count(b"\n"), tail.count(b"\n")
        inside = slice(len(head) - head.rfind(b"\n") - 1, -tail.find(b"\n") - 1)
        lines = BytesIO(data)
        lines.seek(at)
        stride = before + after
        strings = [line[inside] for line in islice(lines, before, most * stride, stride)]
        if not data.startswith(events := self._rebuilt(strings, number), at):

            def differs(last: int) -> bool:
                return not data.startswith(self._rebuilt(strings[: last + 1], number), at)

            del strings[bisect_left(range(len(strings) - 1), True, key=differs) :]
            events = self._rebuilt(strings, number)
        try:
            texts = _decode_strings(b'["%b"]' % b'","'.join(strings))
        except _FAULTS:
            return [], at
        return (texts, at + len(events)) if len(texts) == len(strings) else ([], at)

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        return b"".join((self._head, (self._tail + self._head).join(strings), self._tail))


class NumberedRun(Run):
    """Responses: each event also has the next sequence number, before or after its string."""

    __slots__ = ("_format", "_is_first", "_offset", "_pattern")

    def __init__(self, head: bytes, tail: bytes, offset: int) -> None:
        """Either `head` or `tail` has `%d` in the number's place."""
        self._head, self._tail, self._offset = head, tail, offset
        self._is_first = b"%d" in head
        self._pattern, self._format = head if self._is_first else tail, head + b"%b" + tail

    def one(self, chunk: bytes, number: int) -> str | None:
        self._move_to(number)
        return Run.one(self, chunk, number)

    def many(self, data: bytes, at: int, number: int, most: int) -> tuple[list[str], int]:
        # A number with one more digit fails to match, and so starts the next batch.
        self._move_to(number)
        return Run.many(self, data, at, number, most)

    def _move_to(self, number: int) -> None:
        if self._is_first:
            self._head = self._pattern % (number + self._offset)
        else:
            self._tail = self._pattern % (number + self._offset)
        self._inside = slice(len(self._head) - 1, 1 - len(self._tail))

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        first = number + self._offset
        values: list[bytes | int] = [0] * (2 * len(strings))
        values[self._is_first :: 2] = strings
        values[not self._is_first :: 2] = range(first, first + len(strings))
        return self._format * len(strings) % tuple(values)


def learn(raw: bytes, key: str, text: str, number: int) -> Run | None:
    """The run that the event at `number` starts, whose delta `text` stands under `key`."""
    quoted = f'"{key}"'.encode()
    at = raw.find(quoted)
    found = _STRING_VALUE.match(raw, at + len(quoted)) if at >= 0 else None
    if not found or raw.find(quoted, found.end()) >= 0 or not raw.endswith(b"\n"):
        return None
    head, tail = raw[: found.start(1) + 1], raw[found.end(1) - 1 :]
    run = Run(head, tail)
    if run.one(raw, number) != text:
        return None
    if key != "delta" or b"%" in head + tail:
        return run
    if numbered := _NUMBER.search(head):
        head = head[: numbered.start(1)] + b"%d" + head[numbered.end(1) :]
    elif numbered := _NUMBER.search(tail):
        tail = tail[: numbered.start(1)] + b"%d" + tail[numbered.end(1) :]
    return NumberedRun(head, tail, int(numbered[1]) - number) if numbered else run
