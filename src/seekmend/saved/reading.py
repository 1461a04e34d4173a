"""Finding the requests and replies in a file, whatever stands around them."""

import json
import re
from typing import Any

from seekmend.core.errors import InputError
from seekmend.files import MAX_FILE_BYTES, decode, read_bytes
from seekmend.saved.contents import Exchange, Saved, is_reply, is_request, member, whole_url
from seekmend.saved.dsh import is_conversation, read_conversation
from seekmend.saved.excerpts import Excerpt, Source, joined
from seekmend.saved.har import is_har, read_har
from seekmend.saved.locator import DECODER, Locator
from seekmend.saved.transcripts import as_displayed, divided, events_only, find_stream

MAX_BROKEN_VALUES = 100

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
#: Where logs and batch files put a request inside a record of their own.
_WRAPPERS = ("body", "request", "request_body", "payload", "json")
#: A lone object with one of these is taken for a request, and the rules say what it lacks.
_REQUEST_KEYS = ("model", "input", "max_tokens", "thinking", "previous_response_id")

# These are compiled on first use: a plain request needs none of them.
_JSON_START = r'(?:\[\s*)?\{\s*"'
_NAMES_A_REQUEST = r'"(?:messages|input|model|role|entries)"'
_ONLY_COMMENTS = r"(?:\s*+:[^\r\n]*+)*+\s*+"
_REQUEST_LINE = r"(?m)^(?:> )?POST (\S+)(?: HTTP/[\d.]+)?\r?$"
_HOST_LINE = r"(?mi)^(?:> )?host: *(\S+)"
_STATUS_LINE = r"(?m)^(?:< )?HTTP/[\d.]+ 2\d\d"


def read(name: str) -> Saved:
    """Read a file, or standard input for `-`."""
    return parse(load(name))


def load(name: str) -> Source:
    data = read_bytes(name)
    if data.startswith(_ZSTD_MAGIC):
        data = _decompress(data, name)
    return Source(name, decode(data, name))


def parse(source: Source) -> Saved:
    try:
        if is_conversation(source):
            return Saved(source, "dsh", [read_conversation(source)])
        return _Reader(source).read()
    except RecursionError:
        raise InputError(f"{source.name}: the JSON is nested too deeply") from None


def _decompress(data: bytes, name: str) -> bytes:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
    text = bytearray()
    try:
        while block := reader.read(2**20):
            text += block
            if len(text) > MAX_FILE_BYTES:
                raise InputError(f"{name}: unpacks to more than {MAX_FILE_BYTES >> 20} MiB")
    except zstandard.ZstdError as error:
        raise InputError(f"{name}: {error}") from None
    return bytes(text)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._saved = Saved(source, "text")
        self._url: str | None = None
        #: For each value that is not JSON: what is wrong, and whether it looks like a request.
        self._broken: list[tuple[str, bool]] = []

    def read(self) -> Saved:
        saved, whole = self._saved, Excerpt(self._source.text)
        try:
            value = DECODER.decode(whole.text)
        except json.JSONDecodeError as error:
            whole = as_displayed(whole)
            self._read_commands(whole)
            if self._is_one_chunk_a_line():
                return Saved(self._source, "text", [Exchange(reply=events_only(whole))])
            saved.problems += [problem for problem, matters in self._broken if matters]
            if not saved.exchanges and not saved.problems and saved.form != "har":
                problem = self._not_json(whole, error.pos, error.msg)
                if re.search(r"\{\s*'\w+': ", whole.text):
                    problem += " (this is Python's notation; write it with json.dumps)"
                saved.problems.append(self._broken[0][0] if self._broken else problem)
            return saved
        if value == [] or (
            isinstance(value, dict) and not is_reply(value) and value.keys() & _REQUEST_KEYS
        ):
            self._add_request(whole)
        elif events := self._take(whole, value):
            self._add_reply(whole if isinstance(value, dict) else _as_lines(events))
        if [exchange.request for exchange in saved.exchanges] == [whole]:
            saved.form = "json"
        return saved

    def _read_commands(self, text: Excerpt) -> None:
        if "curl" not in text.text and "Invoke-" not in text.text:
            self._read_text(text)
            return
        from seekmend.saved.commands import COMMAND, read_command

        offset = 0
        while start := COMMAND.search(text.text, offset):
            self._read_text(text.cut(offset, start.start()))
            command = read_command(text, start)
            self._url, offset = whole_url(command.url), command.end
            if command.body and re.match(r"@[^-']", command.body.text):
                cause = f"the body is in {command.body.text[1:100]}; give that file instead"
                self._broken.append((self._source.problem(command.body.origin(0), cause), False))
            elif command.body:
                self._read_values(command.body)
        self._read_text(text.cut(offset))

    def _read_text(self, whole: Excerpt) -> None:
        for text in divided(whole):
            if "POST " in text.text and (line := re.search(_REQUEST_LINE, text.text)):
                host = re.search(_HOST_LINE, text.text) if line[1].startswith("/") else None
                self._url = whole_url(host[1] + line[1] if host else line[1])
            if stream := find_stream(text):
                self._read_values(text.cut(0, stream[0]))
                self._add_reply(stream[1])
            elif not self._read_values(text) and self._is_silent_reply(text):
                self._add_reply(text.cut(0, 0))

    def _is_one_chunk_a_line(self) -> bool:
        """In such a file no line is a log's noise: whatever is no chunk is a fault."""
        exchanges, text = self._saved.exchanges, self._source.text
        if len(exchanges) != 1 or exchanges[0].request or not exchanges[0].reply:
            return False
        first = exchanges[0].reply.text.partition("\n")[0]
        return text.lstrip()[:1] == first[:1] == "{" and first in map(str.strip, text.split("\n"))

    def _is_silent_reply(self, text: Excerpt) -> bool:
        """A stream in which nothing but keep-alives, or nothing at all, arrived."""
        if len(text.text) == len(self._source.text) and re.fullmatch(_ONLY_COMMENTS, text.text):
            return True
        return bool(re.search(_STATUS_LINE, text.text))

    def _read_values(self, text: Excerpt) -> bool:
        """Take in each JSON value of a text, and say whether there was any."""
        opening = re.compile(_JSON_START)
        events: list[Excerpt] = []
        offset, found = 0, False
        while start := opening.search(text.text, offset):
            found = True
            try:
                value, offset = DECODER.raw_decode(text.text, start.start())
            except json.JSONDecodeError as error:
                offset = text.text.find("\n", start.start()) + 1 or len(text.text)
                line = text.cut(start.start(), offset)
                if events:  # a broken event is a finding, not bad input
                    events.append(line)
                    self._note_broken(self._not_json(text, error.pos, error.msg), False)
                elif not self._skip_broken(text, error, line, offset):
                    break
                continue
            if is_request(value) or (events and _is_whole_reply(value)):
                self._add_events(events)
            events += self._take(text.cut(start.start(), offset), value)
        if events and (done := re.compile(r"\[DONE\]").search(text.text, offset)):
            events.append(text.cut(*done.span()))
        self._add_events(events)
        return found

    def _skip_broken(
        self, text: Excerpt, error: json.JSONDecodeError, line: Excerpt, line_end: int
    ) -> bool:
        """Note a value that is not JSON, and say whether reading can go on after its first line."""
        is_record = bool(re.compile(r'[\r\n]*\{"').match(text.text, line_end))
        spans_lines = error.pos >= line_end and not is_record and line_end < len(text.text)
        offset = min(error.pos, line_end - 1) if is_record else error.pos
        matters = spans_lines or bool(re.search(_NAMES_A_REQUEST, line.text))
        self._note_broken(self._not_json(text, offset, error.msg), matters)
        # The rest of a broken value holds arrays of messages, which are not requests of their own.
        return not spans_lines and (is_record or not line.text.rstrip().endswith((",", "[", "{")))

    def _note_broken(self, problem: str, matters: bool) -> None:
        # The decoder counts lines for each error, so many of them would take quadratic time.
        self._broken.append((problem, matters))
        if len(self._broken) >= MAX_BROKEN_VALUES:
            raise InputError(f"{self._broken[0][0]} (and {MAX_BROKEN_VALUES - 1} more; stopped)")

    def _take(self, document: Excerpt, value: Any) -> list[Excerpt]:
        """Keep the requests in one JSON value. Returns the events of a reply that it holds."""
        if is_request(value):
            self._add_request(document)
        elif is_reply(value):
            return [document]
        elif is_har(value):
            har = read_har(self._source, document, value)
            self._saved.form = har.form
            self._saved.exchanges += har.exchanges
            self._saved.problems += har.problems
        elif isinstance(value, list):
            locator = Locator(document)
            items = ((locator.value(f"[{index}]"), item) for index, item in enumerate(value))
            return [event for item in items for event in self._take(*item)]
        elif key := next((key for key in _WRAPPERS if member(value, key)), None):
            self._url = whole_url(value.get("url")) or self._url
            if isinstance(value[key], str):
                self._read_values(Locator(document).string(key, value[key]))
            else:
                return self._take(Locator(document).value(key), value[key])
        return []

    def _add_request(self, request: Excerpt) -> None:
        self._saved.exchanges.append(Exchange(request, None, self._url))

    def _add_events(self, events: list[Excerpt]) -> None:
        if events:
            self._add_reply(_as_lines(events))
            events.clear()

    def _add_reply(self, reply: Excerpt) -> None:
        exchanges = self._saved.exchanges
        if not exchanges or exchanges[-1].reply:
            exchanges.append(Exchange(url=self._url))
        exchanges[-1].reply = reply

    def _not_json(self, text: Excerpt, offset: int, reason: str) -> str:
        cause = f"not JSON: {reason.removesuffix(' at').removesuffix(' starting')}"
        return self._source.problem(text.origin(offset), cause)


def _is_whole_reply(value: Any) -> bool:
    kinds = (member(value, "object"), member(value, "type"))
    return any(kind in ("chat.completion", "response", "message") for kind in kinds)


def _as_lines(events: list[Excerpt]) -> Excerpt:
    # In JSON a line break is only ever white space, so one can stand for the other.
    spaces = str.maketrans("\r\n", "  ")
    return joined([Excerpt(event.text.translate(spaces), event.origin) for event in events], "\n")
