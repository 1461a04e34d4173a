"""Where two saved requests stop sharing the cache, with the text that differs there."""

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.core.request.reader import Reading
from seekmend.core.request.view import Request
from seekmend.core.streams import mend_whole, open_stream
from seekmend.core.streams.reply import Expected, Usage
from seekmend.core.tracking.difference import (
    Comparison,
    first_difference,
    path_of,
    user_difference,
)
from seekmend.core.tracking.event import believable
from seekmend.core.tracking.head import system_text
from seekmend.core.tracking.outline import OUTSIDE, Outline, Part, Tool
from seekmend.core.tracking.outliner import Outliner
from seekmend.core.tracking.verdict import tokens_missed, with_cost
from seekmend.core.wire import as_text
from seekmend.saved.contents import Saved
from seekmend.saved.entries import each_entry
from seekmend.saved.excerpts import Excerpt
from seekmend.saved.settings import Settings


class Side(Struct):
    name: str
    reading: Reading
    outline: Outline
    usage: Usage | None


def side_of(saved: Saved, settings: Settings, entry: int | None) -> Side:
    """One request of a file as the proxy would send it: that entry, or else the last."""
    *_, (number, exchange, body, _) = each_entry(saved, "request", lambda *_: None, entry)
    name = saved.source.name + (f" (entry {number})" if len(saved.exchanges) > 1 else "")
    try:
        reading = settings.examine(body.encode(), name, exchange.url).reading
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if reading and reading.thread is None:
        raise InputError(f"{name}: the model is not known to be DeepSeek; name it with --match")
    if reading is None or not reading.request.entries:
        raise InputError(f"{name}: the request has no history; `seekmend check` says more")
    outline = Outliner().outline(reading, reading.request.entries)
    usage = _usage(outline, exchange.reply) if exchange.reply else None
    return Side(name, reading, outline, believable(usage))


def compare(old: Side, new: Side) -> Comparison:
    before, now = old.outline, new.outline
    result = Comparison(old.name, new.name, new.reading.request.model_name)
    result.added = len(now.history) - len(before.history)
    if found := first_difference(before, now) or user_difference(before, now):
        result.lost = tokens_missed(old.usage, new.usage)
        result.finding = with_cost(found.finding, result.lost)
        result.was = _shown(old, found.old)
        result.now = _shown(new, found.new)
    return result


def _usage(outline: Outline, reply: Excerpt) -> Usage | None:
    expected = Expected(governed=False)
    if reply.text.lstrip().startswith("{"):
        return mend_whole(outline.dialect, reply.encode(), expected)[2].usage
    stream = open_stream(outline.dialect, expected)
    stream.feed(reply.encode() + b"\n\n")
    stream.close("closed")
    return stream.reply.usage


def _shown(side: Side, piece: Part | Tool | None) -> tuple[str, str] | None:
    return (path_of(side.outline, piece), _text(side, piece)) if piece else None


def _text(side: Side, piece: Part | Tool) -> str:
    request = side.reading.request
    if isinstance(piece, Tool):
        return as_text(request.tools.sent[piece.index])
    return system_text(request, None) if piece.index == OUTSIDE else _part_text(request, piece)


def _part_text(request: Request, part: Part) -> str:
    dialect, texts = request.dialect, []
    for entry in request.entries:
        if entry.index != part.index:
            continue
        item = request.item(entry)
        if part.kind == "reasoning":
            texts.append(dialect.reasoning(item, request.setting.profile.reasoning_fields) or "")
        elif part.kind == "call":
            for call in dialect.calls(item):
                arguments = call.function.get(dialect.arguments, call.function.get("input"))
                texts.append(f"{call.function.get('name')}({as_text(arguments)})")
        elif part.kind == "system":
            texts.append(system_text(request, entry))
        else:
            texts += request.texts(entry)
    return "\n\n".join(texts)
