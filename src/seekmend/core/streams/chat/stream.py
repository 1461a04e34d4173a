"""A streamed Chat reply."""

from seekmend.core.streams import codes, sse
from seekmend.core.streams.chat import parts
from seekmend.core.streams.chat.chunks import Choice, Chunk, decode_chunk
from seekmend.core.streams.chat.deltas import CallDeltas
from seekmend.core.streams.draft import STOPS, Draft
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.outbox import Event
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.stream import ReplyStream, payload_of
from seekmend.core.wire import Json


class ChatStream(ReplyStream):
    dialect = "chat"
    announcement = parts.ANNOUNCEMENT

    def __init__(self, expected: Expected) -> None:
        super().__init__(expected)
        self.call_deltas: dict[int, CallDeltas] = {}
        self.empty_choices = 0
        #: The latest chunk with a choice, for its id and model.
        self._latest = Event(b"")

    def _skim(self, data: bytes, event: Event) -> bool:
        if event.name:
            return False
        try:
            chunk = decode_chunk(data)
        except sse.FAULTS:
            return False
        self._take_chunk(chunk, event)
        return True

    def _take(self, payload: Json, event: Event) -> None:
        chunk = Chunk([], payload.get("usage"))
        for choice in parts.choices_in(payload):
            index = choice.get("index") or 0
            if type(index) is not int:
                raise UnreadableError(codes.CHOICE_INVALID)
            if error := choice.get("error"):
                self._upstream_failed(sse.object_in(error), Event(event.raw), is_raised=False)
                return
            draft = self._draft(index)
            given = parts.message_in(choice, "delta", draft)
            if parts.add_old_call(given, draft):
                self._mark_call(event, draft)
            reason = sse.text_in(choice.get("finish_reason"))
            chunk.choices.append(Choice(parts.delta_of(given), index, reason))
        self._take_chunk(chunk, event, lists_choices="choices" in payload)

    def _take_chunk(self, chunk: Chunk, event: Event, lists_choices: bool = True) -> None:
        if chunk.usage:
            self.reply.usage = parts.usage_in(chunk.usage)
        if chunk.choices:
            self._latest = event
        elif lists_choices:
            self.empty_choices += 1
            self.notes.remark(codes.EMPTY_CHOICES)
        finishes = False
        for position, choice in enumerate(chunk.choices):
            draft = self._draft(choice.index)
            alone = len(chunk.choices) == 1 and not (choice.finish_reason or event.call)
            if self._take_delta(choice, position, draft, event, alone):
                return
            if choice.finish_reason:
                draft.finish, draft.ending = choice.finish_reason, None
                event.waits = finishes = True
        self._outbox.put(event)
        if finishes and all(map(_is_over, self.drafts.values())):
            self._conclude()

    def _take_delta(
        self, choice: Choice, position: int, draft: Draft, event: Event, alone: bool
    ) -> bool:
        """Puts the event too, and says so, if it has this delta `alone` and may start a run."""
        delta, text = choice.delta, choice.delta.content
        field, reasoning = parts.reasoning_in(delta, draft)
        if reasoning:
            place = position, choice.index, field
            if alone and not (text or delta.tool_calls):
                self._put_text(event, draft, "reasoning", field, reasoning, place)
                return True
            self._add_text(event, draft, "reasoning", reasoning, place)
        if text:
            place = position, choice.index, "content"
            if alone and not (reasoning or delta.tool_calls):
                self._put_text(event, draft, "content", "content", text, place)
                return True
            self._add_text(event, draft, "content", text, place)
        if not delta.tool_calls:
            return False
        nodes = parts.calls_in(delta)
        return self._take_calls(nodes, choice.index, event, alone and not event.spans)

    def _take_calls(self, nodes: list[Json], index: int, event: Event, alone: bool) -> bool:
        draft = self.drafts[index]
        self._mark_call(event, draft)
        if index not in self.call_deltas:
            self.call_deltas[index] = CallDeltas(draft)
        call, *others = map(self.call_deltas[index].add, nodes)
        if others and len({call, *others}) < len(nodes):
            draft.note_garbled("One chunk has several deltas of a call.")
        if others or not (alone and call) or nodes[0].get("id") or draft.done:
            return False
        function = nodes[0].get("function") or {}
        text = sse.text_in(function.get("arguments"))
        if not text or function.get("name"):
            return False
        self._put_arguments(event, call, "arguments", text)
        return True

    def _rewrite(self, event: Event) -> bytes:
        payload = self._retold(event)
        framed = sse.frame(payload, event.name)
        if payload["choices"][0]["delta"].pop("role", None):
            event.raw = sse.frame(payload, event.name)  # SDKs would join two roles into one word.
        return framed

    def _retold(self, event: Event) -> Json:
        payload = payload_of(event)
        for span in event.spans:
            position, _, field = span.place
            delta = payload["choices"][position]["delta"]
            twins = parts.REASONING_FIELDS if field != "content" else (field,)
            delta.update({key: span.read() for key in twins if delta.get(key) == delta[field]})
        return payload

    def _write_ending(self, events: list[Event]) -> bytes:
        """The events without the calls and finishes that change, and then those anew."""
        changed = {
            i: draft for i, draft in self.drafts.items() if draft.ending and draft.ending.changes
        }
        out: list[bytes] = []
        finishes: dict[int, tuple[Json, Json]] = {}
        for event in events:
            if event.call and event.plain and len(self.drafts) == 1:
                out += [] if any(map(_replaces_calls, changed.values())) else [event.raw]
            elif event.call and event.plain:
                out += [self._strip(each, changed, finishes) for each in _singly(event)]
            else:
                out.append(self._strip(event, changed, finishes))
        for index, draft in changed.items():
            out += self._calls_and_finish(index, draft, finishes.get(index))
        return b"".join(out)

    def _strip(
        self, event: Event, changed: dict[int, Draft], finishes: dict[int, tuple[Json, Json]]
    ) -> bytes:
        if not (event.spans or event.waits):
            return event.raw
        payload = self._retold(event)
        has_news = False
        for choice in payload["choices"]:
            index, delta = choice.get("index") or 0, sse.object_in(choice.get("delta"))
            draft = changed.get(index)
            if draft and _replaces_calls(draft):
                delta.pop("tool_calls", None)
            if draft and draft.ending and draft.ending.calls == []:
                delta.pop("function_call", None)
            if choice.get("finish_reason") and (draft or self._failed):
                finishes[index] = dict(payload), dict(choice)
                choice["finish_reason"] = None
                payload.pop("usage", None)
            has_news |= any(delta.values()) or bool(choice.get("finish_reason"))
        return sse.frame(payload, event.name) if has_news or payload.get("usage") else b""

    def _calls_and_finish(
        self, index: int, draft: Draft, finish: tuple[Json, Json] | None
    ) -> list[bytes]:
        if self._failed or draft.ending is None:
            return []
        envelope = {key: value for key, value in payload_of(self._latest).items() if key != "usage"}
        choice = {"index": index, "delta": {}, "finish_reason": None}
        calls = draft.ending.calls or []
        out = []
        for position, (call, fragments) in enumerate(calls, len(draft.turn.calls) - len(calls)):
            delta = {"tool_calls": [parts.call_object(call, fragments) | {"index": position}]}
            out.append(sse.frame(envelope | {"choices": [choice | {"delta": delta}]}))
        envelope, last = finish or (envelope, choice)
        last |= {"delta": {}, "finish_reason": draft.turn.finish}
        return [*out, sse.frame(envelope | {"choices": [last]})]


def _is_over(draft: Draft) -> bool:
    """Some hosts finish before a call's last delta, so a half call waits for the stream's end."""
    if not draft.finish or draft.ending:
        return bool(draft.finish)
    stop = STOPS.get(draft.finish)
    if stop == "tool_calls" and not (draft.calls or draft.holding):
        return False
    return stop in ("length", "filter", "aborted") or all(
        call.is_whole for call in draft.calls[draft.done :]
    )


def _replaces_calls(draft: Draft) -> bool:
    return draft.ending is not None and draft.ending.calls is not None


def _singly(run: Event) -> list[Event]:
    events, at = [], 0
    while end := sse.event_end(run.raw, at):
        events.append(Event(run.raw[at:end], waits=True))
        at = end
    return events
