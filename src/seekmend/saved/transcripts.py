"""Server-sent events as terminals, logs and bug reports hold them.

The patterns are compiled on first use: a plain request needs none of them.
"""

import re
from collections.abc import Iterator

from seekmend.saved.excerpts import Excerpt, joined

_SSE_START = r"(?m)^[ \t]*(?:data:|event:|: ?[\w-])"
_SSE_DATA = r"(?m)^[ \t]*data:"
_LOGGED_SSE = r'(?m)^[^\n{"]{1,200}?[ \]|>](?=data: ?(?:\{|\[DONE\]))(.*)'
_EVENT_PREFIX = r'[^\n{"]{0,200}?data: ?'
_ANY_EVENT = rf"(?m)^{_EVENT_PREFIX}[{{\[]"
#: Ends where the next exchange begins: at an HTTP message, a request, or another stream.
_NEXT_EXCHANGE = (
    r"(?m)^(?:(?=(?:[<>] )?(?:POST \S|HTTP/[\d.]+ \d))"
    rf'|(?!{_EVENT_PREFIX})(?=[^\n{{]*+\{{(?:.*?"(?:messages|input)\\?"|\s*\n\s*+"(?!error)))'
    rf"|{_EVENT_PREFIX}"
    r'(?>\[DONE\]|\{.*"(?:message_stop|response\.(?:completed|incomplete|failed))").*+\s*+'
    r'(?=.*?(?:"role"|message_start|response\.created)))'
)
#: What `curl -v`, a Markdown fence or an indent adds to the lines of a stream.
_AROUND_EVENTS = (
    r"(?m)^(?:[*<>] .*|[{}] \[\d+ bytes data\].*|curl: \(.*)\n?|^[ \t]+(?=data:|event:)"
)
#: A line that is no field, comment or chunk. Far quicker to find than the patterns for each kind.
_OTHER_LINE = r'\n(?![\r\n:]|data:|event:|\{"|\Z)'
_METER = r"\r[ \d.kMG]{30,70}?(?: [- \d]{2}:[-\d]{2}:[-\d]{2}){3} [ \d.kMG]{5}"
_CLOSING_FENCE = r"(?m)^[ \t]*(?:```|~~~)"


def as_displayed(text: Excerpt) -> Excerpt:
    """Without curl's progress meter, which breaks into any line, and with a lone CR as LF."""
    text = text.without(re.compile(_METER))
    return Excerpt(re.sub(r"\r(?!\n)", "\n", text.text), text.origin)


def divided(text: Excerpt) -> Iterator[Excerpt]:
    """The text in parts, each of which ends with its only stream, if it has one."""
    start = 0
    while (event := re.compile(_ANY_EVENT).search(text.text, start)) and (
        end := re.compile(_NEXT_EXCHANGE).search(text.text, event.end())
    ):
        yield text.cut(start, end.end())
        start = end.end()
    yield text.cut(start)


def find_stream(text: Excerpt) -> tuple[int, Excerpt] | None:
    """Where a text's stream starts, and that stream with nothing else in it."""
    if re.search(_SSE_DATA, text.text) and (start := re.search(_SSE_START, text.text)):
        return start.start(), events_only(text.cut(start.start()))
    if lines := list(re.finditer(_LOGGED_SSE, text.text)):
        events = [text.cut(*line.span(1)) for line in lines]
        return lines[0].start(), joined([*events, text.cut(len(text.text))], "\n\n")
    return None


def events_only(stream: Excerpt) -> Excerpt:
    if not re.search(_OTHER_LINE, f"\n{stream.text}"):
        return stream
    if fence := re.search(_CLOSING_FENCE, stream.text):
        stream = stream.cut(0, fence.start())
    return stream.without(re.compile(_AROUND_EVENTS))
