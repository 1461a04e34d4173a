"""From a request as it went up to its outline, following how DeepSeek lays out a prompt."""

import re
from itertools import compress, count
from operator import attrgetter, is_not
from typing import Any

import msgspec
from msgspec import Struct

from seekmend.core.dialects.base import nested
from seekmend.core.profiles import official_model
from seekmend.core.request.entry import Entry, call_digest, said_digest, system_text, texts_in
from seekmend.core.request.reader import Reading
from seekmend.core.request.recent import MIN_ELEMENTS
from seekmend.core.request.view import Request
from seekmend.core.streams.reply import Turn
from seekmend.core.tracking.outline import OUTSIDE, Effort, Outline, Part, Settings, Switch, Tool
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.wire import decode, digest, encode

MAX_PARTS = 60_000
#: A longer system text is not searched for clocks: other requests would feel it.
MAX_SEARCHED_CHARS = 200_000

_EMPTY = digest("")
_LEVELS: dict[str, Effort] = {"minimal": "low", "low": "low", "max": "max", "ultra": "max"}
_HEX = b"0123456789abcdefABCDEF"
_VOLATILE = re.compile(
    r"(?<![\w-])(?:(?=[a-zA-Z_-]*+\d)[\w-]+|[AP]M\b|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun"
    r"|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\b)",
    re.ASCII,
)
_ASSISTANT_KINDS = ("call", "text", "reasoning")
_sorted = msgspec.json.Encoder(order="sorted").encode
_digest_of = attrgetter("digest")


class _Done(Struct):
    """The parts of a history, for its next request to take over.

    The reader hands on the very same entries, so it is enough to hold their digests and compare
    those by identity. The entries themselves can hold text.
    """

    digests: list[bytes]
    #: For each entry, how many parts of `history` come before it.
    starts: list[int]
    system: list[Part]
    history: list[Part]


class Outliner:
    def __init__(self) -> None:
        self._done: Shelf[_Done] = Shelf(256, MAX_PARTS)
        self._tools: Shelf[list[Tool]] = Shelf(64, MAX_PARTS)
        self._gists: Shelf[bytes] = Shelf(256)

    def outline(self, reading: Reading, sent: list[Entry]) -> Outline:
        request = reading.request
        served = official_model(request.model_name, request.dialect.name)
        pro = served is not None and served.pro
        model = digest(request.model_name) if served is None else b"pro" if pro else b"flash"
        settings = _settings(reading, model)
        tools = self._shown_tools(request, pro)
        if reading.instruction is not None:  # it counts as part of the format
            added = digest(reading.instruction)
            sent = [entry for entry in sent if not (entry.rewritten and entry.digest == added)]
        system, history = self._parts(request, sent, pro, bool(tools) and settings.effort != "off")
        last_turn = len(history)
        while last_turn and history[last_turn - 1].kind not in _ASSISTANT_KINDS:
            last_turn -= 1
        answers = _last_tag(sent) if last_turn else b""
        last_turn = last_turn or len(history)
        while answers and last_turn and history[last_turn - 1].kind in _ASSISTANT_KINDS:
            last_turn -= 1
        return Outline(request.dialect.name, settings, system, tools, history, last_turn, answers)

    def _shown_tools(self, request: Request, pro: bool) -> list[Tool]:
        choice = request.choice
        if not request.tools.sent or choice.mode == "none":
            return []
        key = (digest(request.raw_fields["tools"]), request.dialect, request.beta, pro)
        tools = self._tools.get(key)
        if tools is None:
            tools = _tools(request, pro)
            self._tools.put(key, tools, len(tools))
        if choice.mode == "named":
            name = digest(choice.name)
            return [tool for tool in tools if tool.name == name] or tools
        return tools

    def _parts(
        self, request: Request, sent: list[Entry], pro: bool, with_reasoning: bool
    ) -> tuple[list[Part], list[Part]]:
        outside = request.system if request.dialect.system else ""
        system = [self._system_part(OUTSIDE, outside)] if outside else []
        if len(sent) < MIN_ELEMENTS:
            done = _Done([], [], system, [])
            self._extend(done, request, sent, pro, with_reasoning)
            return system, done.history
        digests = list(map(_digest_of, sent))
        key = (id(request.as_given[0].digest), bool(outside), pro, with_reasoning)
        done = _Done(digests, [], system, [])
        if earlier := self._done.get(key):
            _take_over(done, earlier, sent)
        self._extend(done, request, sent, pro, with_reasoning)
        self._done.put(key, done, len(done.history) + len(system))
        return system, done.history

    def _extend(
        self, done: _Done, request: Request, sent: list[Entry], pro: bool, with_reasoning: bool
    ) -> None:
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
                    if answered != calls:
                        _sort_results(history, answered, calls)
                    calls, answered = [], []
                if rest:
                    history.append(rest)
            elif role == "user":
                # Cheaper than `_VOLATILE`, as every user message comes this way.
                text = bytes(entry.rewritten or request.elements[index]).translate(None, _HEX)
                history.append(Part("user", index, entry.digest, digest(text)))
            elif role == "system":
                self._add_system(done, request, entry, pro)
            else:
                if with_reasoning and entry.reasoning and entry.reasoning != _EMPTY:
                    history.append(Part("reasoning", index, entry.reasoning))
                if role == "assistant" and entry.digest != _EMPTY:
                    history.append(Part("text", index, entry.digest, entry.said))
                if entry.calls:
                    calls += [call.id for call in entry.calls]
                    _add_calls(history, request, entry)

    def _add_system(self, done: _Done, request: Request, entry: Entry, pro: bool) -> None:
        """Flash has only its first system text ahead of the tools. Pro moves all of them there."""
        if entry.digest == _EMPTY:
            return
        if gist := self._gists.get(entry.digest):
            part = Part("system", entry.index, entry.digest, gist)
        else:
            part = self._system_part(entry.index, system_text(request.texts(entry)))
        if pro:
            item = request.item(entry)
            ahead = request.dialect.role(item, True) == "system"
            ahead = ahead and item.get("role") != "latest_reminder"
        else:
            ahead = not (done.system or done.history)
        (done.system if ahead else done.history).append(part)

    def _system_part(self, index: int, text: str) -> Part:
        whole = digest(text)
        gist = self._gists.get(whole)
        if gist is None:
            gist = digest(_VOLATILE.sub("", text)) if len(text) <= MAX_SEARCHED_CHARS else whole
            self._gists.put(whole, gist)
        return Part("system", index, whole, gist)


def reply_tag(turn: Turn) -> tuple[bytes, bool]:
    """What the next request will know this reply by, and whether no other is likely to share it."""
    if turn.calls:
        call = turn.calls[-1]
        return call_digest(call.name, call.arguments) + digest(call.id), len(call.id) >= 16
    return said_digest(turn.text), len(turn.text) >= 64


def _last_tag(sent: list[Entry]) -> bytes:
    for entry in reversed(sent):
        if entry.calls:
            call = entry.calls[-1]
            return call.digest + digest(call.id or "")
        if entry.said:
            return entry.said
    return _EMPTY


def _take_over(done: _Done, earlier: _Done, sent: list[Entry]) -> None:
    differing = compress(count(), map(is_not, earlier.digests, done.digests))
    kept = next(differing, min(len(earlier.digests), len(sent) - 1))
    # Results are sorted by their calls, so a step is taken whole or not at all.
    while kept and (sent[kept].results or sent[kept - 1].calls):
        kept -= 1
    if kept:
        done.starts = earlier.starts[:kept]
        end = earlier.starts[kept] if kept < len(earlier.starts) else None
        done.history = earlier.history[:end]
        done.system += [part for part in earlier.system if 0 <= part.index < sent[kept].index]


def _settings(reading: Reading, model: bytes) -> Settings:
    request = reading.request
    fields, dialect = request.fields, request.dialect
    level: Effort = "off"
    switch: Switch = ""
    if request.thinking:
        effort = request.effort
        level = _LEVELS.get(effort, "high") if type(effort) is str else "high"
    elif request.silenced:
        switch = "tool_choice"
    elif dialect.has_thinking_switch and fields.get("thinking"):
        switch = "thinking"
    else:
        switch = "effort" if request.effort else "model"
    if dialect.name == "messages":
        user = nested(fields, ("metadata", "user_id"))
    else:
        user = fields.get("user_id") or (dialect.name == "responses" and fields.get("user"))
    output, path = b"", dialect.output_format
    if path and path[0] in fields:
        wanted = nested(fields, path)
        if nested(wanted, ("type",)) not in (None, "text"):
            output = digest(encode([wanted["type"], wanted.get("schema"), reading.instruction]))
    narrowed = request.choice.mode in ("none", "named")
    return Settings(model, level, switch, narrowed, digest(str(user)) if user else b"", output)


def _tools(request: Request, pro: bool) -> list[Tool]:
    dialect, tools = request.dialect, []
    strict_counts = request.beta if dialect.name == "chat" else dialect.name == "responses"
    defers = dialect.name == "messages" and not pro
    for index, tool in enumerate(request.tools.sent):
        for function in (dialect.functions(tool) or ()) if type(tool) is dict else ():
            node, group = function.node, function.namespace
            if defers and node.get("defer_loading"):
                continue
            name = str(node.get("name"))
            shown = [
                name,
                group and [group.get("name"), None if pro else group.get("description")],
                node.get("type") != "custom" and (node.get("description") or ""),
                node.get(dialect.schema) or {},
                strict_counts and node.get("strict") is True,
            ]
            tools.append(Tool(index, digest(encode(shown)), digest(name), digest(_sorted(shown))))
    return tools


def _add_calls(history: list[Part], request: Request, entry: Entry) -> None:
    """The model sees arguments parsed, but in the order that they were written."""
    dialect = request.dialect
    for place, facts in zip(dialect.calls(request.item(entry)), entry.calls, strict=False):
        function = place.function
        arguments: Any = function.get(dialect.arguments, function.get("input"))
        if type(arguments) is str and not place.custom:
            try:
                arguments = decode(arguments)
            except (msgspec.DecodeError, RecursionError):
                arguments = {"arguments": arguments}
        shown = encode((facts.name, function.get("namespace"), arguments))
        history.append(Part("call", entry.index, digest(shown), facts.digest))


def _add_results(history: list[Part], request: Request, entry: Entry) -> Part | None:
    """Add each result of a message that holds several. Returns the user's text after them."""
    item, dialect = request.item(entry), request.dialect
    for place in dialect.results(item):
        text = "\n\n".join(texts_in(place.node.get(dialect.result_content))).encode()
        history.append(Part("result", entry.index, digest(text), b"", len(text)))
    if not (rest := "\n\n".join(texts_in(item.get("content"))).encode()):
        return None
    return Part("user", entry.index, digest(rest), digest(rest.translate(None, _HEX)))


def _sort_results(history: list[Part], ids: list[str | None], calls: list[str | None]) -> None:
    """The host puts results in the order of their calls."""
    order = {call: place for place, call in enumerate(calls)}
    pairs = zip(ids, history[-len(ids) :], strict=True)
    history[-len(ids) :] = [part for _, part in sorted(pairs, key=lambda p: order.get(p[0], 0))]
