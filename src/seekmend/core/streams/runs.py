"""The fast path: events that differ from a decoded one only in their delta's string.

Nearly all of a stream is such runs. The strings are cut out where they should be, the events are
rebuilt from them, and if that gives the same bytes, only the strings are decoded. Whatever does
not match, or does not decode, is left to the full reader.
"""

import re
from io import BytesIO
from itertools import islice, takewhile
from operator import eq, itemgetter

import msgspec

from seekmend.core.streams.sse import FAULTS
from seekmend.core.wire import encode

#: Events read at once. More would leave the processor's cache, and be more to lose on a mismatch.
_BATCH = 160

_STRING_VALUE = re.compile(rb'\s*:\s*("(?:[^"\\]++|\\.)*+")')
_NUMBER = re.compile(rb'"sequence_number":\s*(\d{1,15})\b')
decode_string = msgspec.json.Decoder(str).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode


class Run:
    """`number` is always the position in the stream of the first event to be read."""

    __slots__ = ("ends", "inside", "is_numbered")

    def __init__(self, head: bytes, tail: bytes) -> None:
        #: An event before its string and after it.
        self.ends = head, tail
        #: Where an event has its string, with the quotes.
        self.inside = slice(len(head), -len(tail))
        self.is_numbered = False

    def move_to(self, number: int) -> None:
        """Make `ends` and `inside` those of this event."""

    def read(self, data: bytes, at: int, number: int, most: int = _BATCH) -> tuple[list[str], int]:
        """The strings of the events of this run that start at `at`, and where the last ends."""
        if self.is_numbered:
            self.move_to(number)
        head, tail = self.ends
        if not data.startswith(head, at):
            return [], at
        before = head.count(b"\n")
        stride = before + tail.count(b"\n")
        in_line = itemgetter(slice(len(head) - head.rfind(b"\n") - 1, -tail.find(b"\n") - 1))
        lines = BytesIO(data)
        lines.seek(at)
        strings = list(map(in_line, islice(lines, before, most * stride, stride)))
        if lines.tell() == len(data) and not data.endswith(tail):
            del strings[-1:]  # That event is cut or is another kind, and would cost a search.
        if not strings:
            return [], at
        events = self._rebuilt(strings, number)
        end = at + len(events)
        if not data.startswith(events, at):
            lines.seek(at)
            del strings[sum(takewhile(bool, map(eq, lines, BytesIO(events)))) // stride :]
            end = at + len(strings) * (len(head) + len(tail)) + sum(map(len, strings))
        try:
            # No string can hold a line feed, so none can run on into the next.
            texts = _decode_strings(b"[%b]" % b",\n".join(strings))
        except FAULTS:
            return [], at
        return (texts, end) if len(texts) == len(strings) else ([], at)

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        head, tail = self.ends
        return (tail + head).join(strings).join(self.ends)


class NumberedRun(Run):
    """Responses: each event also has the next sequence number, before or after its string.

    A number with one more digit moves the string, fails to match, and so starts the next batch.
    """

    __slots__ = ("_is_first", "_offset", "_patterns")

    def __init__(self, head: bytes, tail: bytes, offset: int) -> None:
        """Either `head` or `tail` has `%d` in the number's place."""
        super().__init__(head, tail)
        self.is_numbered, self._offset, self._is_first = True, offset, b"%d" in head
        self._patterns = head, tail

    def move_to(self, number: int) -> None:
        head, tail = self._patterns
        if self._is_first:
            head %= number + self._offset
        else:
            tail %= number + self._offset
        self.ends, self.inside = (head, tail), slice(len(head), -len(tail))

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        first = number + self._offset
        numerals = encode(list(range(first, first + len(strings))))[1:-1].split(b",")
        start, middle, end = b"%d".join(self._patterns).split(b"%d")
        parts = [start, b"", middle, b"", end] * len(strings)
        parts[1::5], parts[3::5] = (numerals, strings) if self._is_first else (strings, numerals)
        return b"".join(parts)


def learn(raw: bytes, key: str, text: str, number: int) -> Run | None:
    """The run that the event at `number` starts, whose delta `text` stands under `key`."""
    quoted = f'"{key}"'.encode()
    _, _, rest = raw.partition(quoted)
    found = _STRING_VALUE.match(rest)
    if not found or quoted in rest or not raw.endswith(b"\n"):
        return None
    try:
        if decode_string(found[1]) != text:
            return None
    except FAULTS:
        return None
    head, tail = raw[: found.start(1) - len(rest)], rest[found.end() :]
    if key != "delta" or b"%" in head + tail:
        return Run(head, tail)
    if numbered := _NUMBER.search(tail):
        tail = tail[: numbered.start(1)] + b"%d" + tail[numbered.end(1) :]
    elif numbered := _NUMBER.search(head):
        head = head[: numbered.start(1)] + b"%d" + head[numbered.end(1) :]
    else:
        return Run(head, tail)
    return NumberedRun(head, tail, int(numbered[1]) - number)
