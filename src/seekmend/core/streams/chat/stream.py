"""A streamed Chat reply."""

from seekmend.core.streams import codes, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.chat import parts
from seekmend.core.streams.chat.deltas import CallDeltas
from seekmend.core.streams.draft import STOPS, Draft
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.outbox import Event
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.stream import ReplyStream, payload_of
from seekmend.core.streams.text import Text
from seekmend.core.wire import Json

#: A lone delta: where it goes, its key and its text.
Delta = tuple[Text | Fragments, str, str]


class ChatStream(ReplyStream):
    dialect = "chat"
    announcement = parts.ANNOUNCEMENT

    def __init__(self, expected: Expected) -> None:
        super().__init__(expected)
        self.call_deltas: dict[int, CallDeltas] = {}
        self.empty_choices = 0
        #: The latest chunk with a choice, for its id and model.
        self._envelope: Json = {}

    def _take(self, payload: Json, event: Event) -> None:
        if usage := payload.get("usage"):
            self.reply.usage = parts.usage_in(usage)
        choices = parts.choices_in(payload)
        if not choices:
            self.empty_choices += "choices" in payload
            if "choices" in payload:
                self.notes.remark(codes.EMPTY_CHOICES)
            self._outbox.put(event)
            return
        self._envelope = payload
        finishes = False
        for position, choice in enumerate(choices):
            index = choice.get("index") or 0
            if type(index) is not int:
                raise UnreadableError(codes.CHOICE_INVALID)
            if error := choice.get("error"):
                self._upstream_failed(sse.object_in(error), Event(event.raw), is_raised=False)
                return
            draft = self._draft(index)
            delta = self._take_delta(
                parts.message_in(choice, "delta", draft), event, index, position
            )
            if reason := sse.text_in(choice.get("finish_reason")):
                draft.finish, draft.ending, event.waits, finishes = reason, None, True, True
        if delta and len(choices) == 1 and not finishes:
            self._put_delta(event, draft, *delta)
            return
        self._outbox.put(event)
        if finishes and all(map(_is_over, self.drafts.values())):
            self._conclude()

    def _take_delta(self, delta: Json, event: Event, index: int, position: int) -> Delta | None:
        draft = self.drafts[index]
        found: list[Delta | None] = []
        if field := parts.reasoning_field(delta, draft):
            self._add_text(event, draft, "reasoning", delta[field], (position, index, field))
            found.append((draft.reasoning, field, delta[field]))
        if text := sse.text_in(delta.get("content")):
            self._add_text(event, draft, "content", text, (position, index, "content"))
            found.append((draft.content, "content", text))
        if nodes := parts.calls_in(delta):
            self._mark_call(event, draft)
            if index not in self.call_deltas:
                self.call_deltas[index] = CallDeltas(draft)
            calls = [self.call_deltas[index].add(node) for node in nodes]
            if len(set(calls)) < len(calls):
                draft.note_garbled("One chunk has several deltas of a call.")
            function = nodes[0].get("function") or {}
            text = sse.text_in(function.get("arguments"))
            goes_on = len(nodes) == 1 and not (nodes[0].get("id") or function.get("name"))
            is_plain = text and goes_on and not draft.done
            found.append((calls[0], "arguments", text) if is_plain and calls[0] else None)
        return found[0] if len(found) == 1 else None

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
        envelope = {key: value for key, value in self._envelope.items() if key != "usage"}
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
        events.append(Event(run.raw[at:end]))
        events[-1].waits, at = True, end
    return events
