"""From a request as it went up to its outline, following how DeepSeek lays out a prompt."""

import re
from itertools import compress, count, islice
from operator import is_not

from msgspec import Struct

from seekmend.core.request.entry import Entry, said_digest, texts_in
from seekmend.core.request.reader import Reading
from seekmend.core.request.recent import MIN_ELEMENTS
from seekmend.core.request.view import Request
from seekmend.core.streams.reply import Turn
from seekmend.core.tracking.head import PRO, model_of, settings_of, system_text, tools_of
from seekmend.core.tracking.outline import OUTSIDE, Outline, Part, Tool
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.wire import digest

MAX_BYTES = 24 * 2**20
MAX_TOOLS = 10_000
#: A longer text is not searched for clocks: other requests would feel it.
MAX_SEARCHED_CHARS = 200_000

_ENTRY_BYTES = 1000
#: Shorter ones, such as `call_0` and "Done.", turn up in unrelated conversations.
_DISTINCT_ID, _DISTINCT_TEXT = 16, 32
_EMPTY = digest("")
_HEX = b"0123456789abcdefABCDEF"
VOLATILE = re.compile(
    r"(?<![\w-])(?:(?=[a-zA-Z_-]*+\d)[\w-]+|[AP]M\b|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b)",
    re.ASCII,
)
_ASSISTANT_KINDS = ("call", "text", "reasoning")


class _Done(Struct):
    """The parts of a history, for its next request to continue."""

    #: The reader hands on the very same objects, so comparing them costs next to nothing.
    entries: list[Entry] = []
    #: For each entry, how many parts of `history` come before it.
    starts: list[int] = []
    #: The system messages that stand ahead of the tools.
    system: list[Part] = []
    history: list[Part] = []
    weight: int = 0


class _Layout(Struct, frozen=True, gc=False):
    """All that decides an entry's parts, apart from the entries."""

    pro: bool
    with_reasoning: bool
    has_outside: bool


class Outliner:
    def __init__(self) -> None:
        self._done: Shelf[_Done] = Shelf(256, MAX_BYTES)
        self._tools: Shelf[list[Tool]] = Shelf(64, MAX_TOOLS)
        self._gists: Shelf[bytes] = Shelf(256)

    def outline(self, reading: Reading, sent: list[Entry]) -> Outline:
        request = reading.request
        dialect = request.dialect
        settings = settings_of(reading, model_of(request.model_name, dialect.name))
        pro = settings.model == PRO
        tools = self._shown_tools(request, pro)
        if reading.instruction is not None:  # it counts as part of the format
            added = digest(reading.instruction)
            sent = [entry for entry in sent if not (entry.rewritten and entry.digest == added)]
        outside = system_text(request, None) if dialect.system else ""
        layout = _Layout(pro, bool(tools) and settings.effort != "off", bool(outside))
        if len(sent) < MIN_ELEMENTS:
            self._extend(done := _Done(), request, sent, layout)
        else:
            done = self._continued(request, sent, layout)
        system = [self._system_part(OUTSIDE, outside), *done.system] if outside else done.system[:]
        history = done.history
        length = last_turn = len(history)
        for at in range(length - 1, -1, -1):
            if history[at].kind in _ASSISTANT_KINDS:
                last_turn = at
            elif last_turn < length:
                break
        answers = _last_tag(sent) if last_turn < length else b""
        return Outline(dialect.name, settings, system, tools, history, length, last_turn, answers)

    def _shown_tools(self, request: Request, pro: bool) -> list[Tool]:
        choice = request.choice
        if not request.tools.sent or choice.mode == "none":
            return []
        key = (request.tools.key, request.beta, pro)
        tools = self._tools.get(key)
        if tools is None:
            tools = tools_of(request, pro)
            self._tools.put(key, tools, len(tools))
        if choice.mode == "named":
            name = digest(choice.name)
            return [tool for tool in tools if tool.name == name] or tools
        return tools

    def _continued(self, request: Request, sent: list[Entry], layout: _Layout) -> _Done:
        key = (id(request.as_given[0]), layout)
        earlier = self._done.get(key)
        done = _reusable(earlier, sent) if earlier else _Done()
        new = sent[len(done.entries) :]
        done.entries += new
        for entry in new:
            done.weight += _ENTRY_BYTES + len(entry.rewritten or b"")
        self._extend(done, request, sent, layout)
        self._done.put(key, done, done.weight)
        return done

    def _extend(self, done: _Done, request: Request, sent: list[Entry], layout: _Layout) -> None:
        history, starts = done.history, done.starts
        #: The ids of the open calls, and the results that came for them so far.
        calls: list[str | None] = []
        answered: list[str | None] = []
        for entry in sent[len(starts) :]:
            starts.append(len(history))
            role, index = entry.role, entry.index
            if entry.results:
                answered += entry.results
                if role == "result" and len(entry.results) == 1:
                    size = len(entry.rewritten or request.elements[index])
                    history.append(Part("result", index, entry.digest, b"", size))
                    rest = None
                else:
                    rest = _add_results(history, request, entry)
                if len(answered) == len(calls):
                    if len(calls) > 1:
                        by_id = layout.pro or request.dialect.turn_spans_items
                        _sort_step(history, calls, answered, by_id)
                    calls, answered = [], []
                if rest:
                    history.append(rest)
            elif role == "user":
                gist = _user_gist(entry.rewritten or request.elements[index])
                history.append(Part("user", index, entry.digest, gist))
            elif role == "system":
                self._add_system(done, request, entry, layout)
            else:
                if layout.with_reasoning and entry.reasoning and entry.reasoning != _EMPTY:
                    history.append(Part("reasoning", index, entry.reasoning))
                if role == "assistant" and entry.digest != _EMPTY:
                    history.append(Part("text", index, entry.digest, entry.said))
                for call in entry.calls:
                    calls.append(call.id)
                    history.append(Part("call", index, call.shown, call.digest))

    def _add_system(self, done: _Done, request: Request, entry: Entry, layout: _Layout) -> None:
        """Flash has only its first system text ahead of the tools. Pro moves all of them there."""
        if request.dialect.name == "chat" and (gist := self._gists.get(entry.digest)):
            part = Part("system", entry.index, entry.digest, gist)
        else:
            part = self._system_part(entry.index, system_text(request, entry))
        if part.digest == _EMPTY:
            return
        if layout.pro:
            item = request.item(entry)
            ahead = request.dialect.role(item, True) == "system"
            ahead = ahead and item.get("role") != "latest_reminder"
        else:
            ahead = not (layout.has_outside or done.system or done.history)
        (done.system if ahead else done.history).append(part)

    def _system_part(self, index: int, text: str) -> Part:
        whole = digest(text)
        gist = self._gists.get(whole)
        if gist is None:
            gist = digest(VOLATILE.sub("", text)) if len(text) <= MAX_SEARCHED_CHARS else whole
            self._gists.put(whole, gist)
        return Part("system", index, whole, gist)


def reply_tag(turn: Turn) -> tuple[bytes, bool]:
    """What the next request will know this reply by, and whether no other is likely to share it."""
    if turn.calls:
        call_id = turn.calls[-1].id
        return digest(call_id), len(call_id) >= _DISTINCT_ID
    return said_digest(turn.text), len(turn.text) >= _DISTINCT_TEXT


def _last_tag(sent: list[Entry]) -> bytes:
    for entry in reversed(sent):
        if entry.calls:
            return digest(entry.calls[-1].id or "")
        if entry.said:
            return entry.said
    return _EMPTY


def _reusable(earlier: _Done, sent: list[Entry]) -> _Done:
    """`earlier` itself if the history only grew. Otherwise a copy of what still holds."""
    entries = earlier.entries
    kept = len(entries)
    if kept < len(sent) and not _within_step(sent, kept):
        entries += sent[kept:]
        grew = entries == sent  # far cheaper than a slice, which touches every entry
        del entries[kept:]
        if grew:
            return earlier
    kept = next(compress(count(), map(is_not, entries, sent)), min(kept, len(sent)) - 1)
    while kept and _within_step(sent, kept):
        kept -= 1
    system = [part for part in earlier.system if part.index < sent[kept].index]
    history = earlier.history[: earlier.starts[kept]]
    weight = sum([_ENTRY_BYTES + len(entry.rewritten or b"") for entry in entries[kept:]])
    return _Done(entries[:kept], earlier.starts[:kept], system, history, earlier.weight - weight)


def _within_step(sent: list[Entry], at: int) -> bool:
    """Calls and their results are sorted together, so they are reused whole or not at all."""
    return bool(sent[at].results or sent[at - 1].calls)


def _user_gist(text: bytes | memoryview) -> bytes:
    """Cruder than `VOLATILE` and far cheaper, as every user message comes this way."""
    return digest(bytes(text).translate(None, _HEX)) if len(text) <= MAX_SEARCHED_CHARS else b""


def _add_results(history: list[Part], request: Request, entry: Entry) -> Part | None:
    """Add each result of a message that holds several. Returns the user's text after them."""
    item, dialect = request.item(entry), request.dialect
    for place in dialect.results(item):
        text = "\n\n".join(texts_in(place.node.get(dialect.result_content))).encode()
        history.append(Part("result", entry.index, digest(text), b"", len(text)))
    if not (rest := "\n\n".join(texts_in(item.get("content"))).encode()):
        return None
    return Part("user", entry.index, digest(rest), _user_gist(rest))


def _sort_step(
    history: list[Part], calls: list[str | None], results: list[str | None], by_id: bool
) -> None:
    """Results follow the order of their calls. On Pro and on Responses, that is by id."""
    wanted = sorted(calls, key=str) if by_id else calls
    rank = {call_id: place for place, call_id in enumerate(wanted)}
    for kind, ids in (("call", calls), ("result", results)):
        if ids != wanted:
            places = (at for at in reversed(range(len(history))) if history[at].kind == kind)
            slots = sorted(islice(places, len(ids)))
            ranked = sorted((rank.get(each, 0), at) for each, at in zip(ids, slots, strict=False))
            for slot, part in zip(slots, [history[at] for _, at in ranked], strict=True):
                history[slot] = part
