"""The fast path: events that differ from a decoded one only in their delta's string.

Nearly all of a stream is such runs. Their bytes are compared, and only the strings are decoded.
Whatever does not match, or does not decode, is left to the full reader.
"""

import re

import msgspec

_STRING_VALUE = re.compile(rb'\s*:\s*("(?:[^"\\]++|\\.)*+")')
_NUMBER = re.compile(rb'"sequence_number":\s*(\d{1,15})\b')
_decode_string = msgspec.json.Decoder(str).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode
_FAULTS = (msgspec.DecodeError, UnicodeError)

#: Bounds the work that is lost when a batch turns out to hold something else.
BATCH = 128


class Run:
    """`number` is always the position in the stream of the next event."""

    __slots__ = ("_closer", "_inside", "_joint", "head", "tail")

    def __init__(self, head: bytes, tail: bytes) -> None:
        #: Up to the string's opening quote, and from its closing quote, with those quotes.
        self.head, self.tail = head, tail
        self._joint = tail + head
        self._closer = tail[:5].partition(b"%")[0]
        self._inside = slice(len(head) - 1, 1 - len(tail))

    def one(self, chunk: bytes, number: int) -> str | None:
        """The string, if the chunk is exactly one event of this run."""
        if chunk.startswith(self.head) and chunk.endswith(self.tail):
            try:
                return _decode_string(chunk[self._inside])
            except _FAULTS:
                pass
        return None

    def many(self, data: bytes, at: int, number: int, most: int) -> tuple[list[str], int]:
        """The strings of the events of this run that start at `at`, and where the last ends."""
        strings, end = self._cut(data, at, number, most)
        if strings:
            try:
                texts = _decode_strings(b'["%b"]' % b'","'.join(strings))
            except _FAULTS:
                return [], at
            if len(texts) == len(strings):
                return texts, end
        return [], at

    def _cut(self, data: bytes, at: int, number: int, most: int) -> tuple[list[bytes], int]:
        strings: list[bytes] = []
        if not data.startswith(self.head, at):
            return strings, at
        find, follows, closer, joint = data.find, data.startswith, self._closer, self._joint
        start, step = at + len(self.head), len(joint)
        for _ in range(most - 1):
            if not follows(joint, stop := find(closer, start)):
                break
            strings.append(data[start:stop])
            start = stop + step
        if follows(self.tail, stop := find(closer, start)):
            strings.append(data[start:stop])
            return strings, stop + len(self.tail)
        return strings, start - len(self.head)


class NumberedRun(Run):
    """Responses: each event also has the next sequence number, before or after its string."""

    __slots__ = ("_offset",)

    def __init__(self, head: bytes, tail: bytes, offset: int) -> None:
        super().__init__(head, tail)
        self._offset = offset

    def one(self, chunk: bytes, number: int) -> str | None:
        head, tail = self._ends(number)
        if chunk.startswith(head) and chunk.endswith(tail):
            try:
                return _decode_string(chunk[len(head) - 1 : 1 - len(tail)])
            except _FAULTS:
                pass
        return None

    def _ends(self, number: int) -> tuple[bytes, bytes]:
        if _PERCENT in self.head:
            return self.head % (number + self._offset), self.tail
        return self.head, self.tail % (number + self._offset)

    def _cut(self, data: bytes, at: int, number: int, most: int) -> tuple[list[bytes], int]:
        strings: list[bytes] = []
        head, _ = self._ends(number)
        if not data.startswith(head, at):
            return strings, at
        find, follows, closer = data.find, data.startswith, self._closer
        before, _, after = self._joint.partition(b"%d")
        first = number + self._offset + (_PERCENT in self.head)
        start = at + len(head)
        for sequence in range(first, first + most - 1):
            joint = before + b"%d" % sequence + after
            if not follows(joint, stop := find(closer, start)):
                break
            strings.append(data[start:stop])
            start = stop + len(joint)
        head, tail = self._ends(number + len(strings))
        if follows(tail, stop := find(closer, start)):
            strings.append(data[start:stop])
            return strings, stop + len(tail)
        return strings, start - len(head)


_PERCENT = ord("%")


def learn(raw: bytes, key: str, text: str, number: int) -> Run | None:
    """The run that the event at `number` starts, whose delta `text` stands under `key`."""
    quoted = f'"{key}"'.encode()
    at = raw.find(quoted)
    found = _STRING_VALUE.match(raw, at + len(quoted)) if at >= 0 else None
    if not found or raw.find(quoted, found.end()) >= 0 or raw.endswith(b"\r"):
        return None
    head, tail = raw[: found.start(1) + 1], raw[found.end(1) - 1 :]
    run = Run(head, tail)
    if run.one(raw, number) != text:
        return None
    if key != "delta" or _PERCENT in head or _PERCENT in tail:
        return run
    if numbered := _NUMBER.search(head):
        head = head[: numbered.start(1)] + b"%d" + head[numbered.end(1) :]
    elif numbered := _NUMBER.search(tail):
        tail = tail[: numbered.start(1)] + b"%d" + tail[numbered.end(1) :]
    return NumberedRun(head, tail, int(numbered[1]) - number) if numbered else run
