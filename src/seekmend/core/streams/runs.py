"""The fast path: events that differ from a decoded one only in their delta's string.

Nearly all of a stream is such runs. The strings are cut out where they should be, the events are
rebuilt from them, and if that gives the same bytes, only the strings are decoded. Whatever does
not match, or does not decode, is left to the full reader.
"""

import re
from io import BytesIO
from itertools import islice
from operator import itemgetter

import msgspec

from seekmend.core.wire import encode

#: Events read at once. More would leave the processor's cache, and be more to lose on a mismatch.
_BATCH = 160

_STRING_VALUE = re.compile(rb'\s*:\s*("(?:[^"\\]++|\\.)*+")')
_NUMBER = re.compile(rb'"sequence_number":\s*(\d{1,15})\b')
decode_string = msgspec.json.Decoder(str).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode
FAULTS = (msgspec.DecodeError, UnicodeError)


class Run:
    """`number` is always the position in the stream of the first event to be read."""

    __slots__ = ("head", "inside", "is_numbered", "tail")

    def __init__(self, head: bytes, tail: bytes) -> None:
        #: Up to the string's opening quote, and from its closing quote, with those quotes.
        self.head, self.tail = head, tail
        #: The string of one event, with its quotes.
        self.inside = slice(len(head) - 1, 1 - len(tail))
        self.is_numbered = False

    def move_to(self, number: int) -> None:
        """Make `head`, `tail` and `inside` those of this event."""

    def read(self, data: bytes, at: int, number: int, most: int = _BATCH) -> tuple[list[str], int]:
        """The strings of the events of this run that start at `at`, and where the last ends."""
        self.move_to(number)
        head, tail = self.head, self.tail
        if not data.startswith(head, at):
            return [], at
        before = head.count(b"\n")
        stride = before + tail.count(b"\n")
        inside = itemgetter(slice(len(head) - head.rfind(b"\n") - 1, -tail.find(b"\n") - 1))
        lines = BytesIO(data)
        lines.seek(at)
        strings = list(map(inside, islice(lines, before, most * stride, stride)))
        if lines.tell() == len(data) and not data.endswith(b"\n\n"):
            # The chunk ends inside an event, perhaps after the start of its string's line.
            rest = data[data.rfind(b"\n\n") + 2 :] if tail.endswith(b"\n\n") else b""
            del strings[len(strings) - (len(rest.splitlines()) > before) :]
        events = self._rebuilt(strings, number)
        if not data.startswith(events, at):
            del strings[self._matching(strings, data, at, number) :]
            events = self._rebuilt(strings, number)
        try:
            texts = _decode_strings(b'["%b"]' % b'","'.join(strings))
        except FAULTS:
            return [], at
        return (texts, at + len(events)) if len(texts) == len(strings) else ([], at)

    def _matching(self, strings: list[bytes], data: bytes, at: int, number: int) -> int:
        """How many of the strings belong to the run, given that not all do."""
        low, high = 0, len(strings)
        while (middle := (low + high) // 2) > low:
            events = self._rebuilt(strings[low:middle], number + low)
            if data.startswith(events, at):
                low, at = middle, at + len(events)
            else:
                high = middle
        return low

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        if not strings:
            return b""
        ends = strings.copy()
        ends[0] = self.head + ends[0]
        ends[-1] += self.tail
        return (self.tail + self.head).join(ends)


class NumberedRun(Run):
    """Responses: each event also has the next sequence number, before or after its string.

    A number with one more digit moves the string, fails to match, and so starts the next batch.
    """

    __slots__ = ("_is_first", "_offset", "_parts", "_pattern")

    def __init__(self, head: bytes, tail: bytes, offset: int) -> None:
        """Either `head` or `tail` has `%d` in the number's place."""
        super().__init__(head, tail)
        self.is_numbered, self._offset, self._is_first = True, offset, b"%d" in head
        self._pattern = head if self._is_first else tail
        #: One event, with a gap each for its string and its number.
        self._parts = re.split(b"(%d)", head + b"%d" + tail)

    def move_to(self, number: int) -> None:
        if self._is_first:
            self.head = self._pattern % (number + self._offset)
        else:
            self.tail = self._pattern % (number + self._offset)
        self.inside = slice(len(self.head) - 1, 1 - len(self.tail))

    def _rebuilt(self, strings: list[bytes], number: int) -> bytes:
        first = number + self._offset
        if not strings:
            return b""
        numerals = encode(list(range(first, first + len(strings))))[1:-1].split(b",")
        parts = self._parts * len(strings)
        parts[1::5], parts[3::5] = (numerals, strings) if self._is_first else (strings, numerals)
        return b"".join(parts)


def learn(raw: bytes, key: str, text: str, number: int) -> Run | None:
    """The run that the event at `number` starts, whose delta `text` stands under `key`."""
    quoted = f'"{key}"'.encode()
    at = raw.find(quoted)
    found = _STRING_VALUE.match(raw, at + len(quoted)) if at >= 0 else None
    if not found or raw.find(quoted, found.end()) >= 0 or not raw.endswith(b"\n"):
        return None
    head, tail = raw[: found.start(1) + 1], raw[found.end(1) - 1 :]
    try:
        if decode_string(found[1]) != text:
            return None
    except FAULTS:
        return None
    run = Run(head, tail)
    if key != "delta" or b"%" in head + tail:
        return run
    if numbered := _NUMBER.search(head):
        head = head[: numbered.start(1)] + b"%d" + head[numbered.end(1) :]
    elif numbered := _NUMBER.search(tail):
        tail = tail[: numbered.start(1)] + b"%d" + tail[numbered.end(1) :]
    return NumberedRun(head, tail, int(numbered[1]) - number) if numbered else run
