"""A streamed Responses reply, which says each text and call in deltas and then whole, thrice."""

from typing import Any, TypedDict

import msgspec

from seekmend.core.dsml import Channel
from seekmend.core.streams import codes, failures, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.notes import MAX_CALLS, UnreadableError
from seekmend.core.streams.outbox import Event
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.responses import parts
from seekmend.core.streams.responses.writer import Place, Writer, place_of
from seekmend.core.streams.stream import ReplyStream
from seekmend.core.wire import Json, objects

_TEXT_EVENTS = {f"response.{kind}": channel for kind, channel in parts.CHANNELS.items()}
_CALL_EVENTS = ("response.function_call_arguments", "response.custom_tool_call_input")
_FIRST_EVENT = "response.created"
#: The first two repeat the request's instructions and tools, so they are worth not decoding.
_NO_NEWS = (
    _FIRST_EVENT,
    "response.in_progress",
    "response.content_part.added",
    "response.content_part.done",
)
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class _Outcome(TypedDict, total=False):
    """A response without the instructions and tools that it repeats."""

    status: Any
    output: Any
    usage: Any
    error: Any
    incomplete_details: Any


class _Completed(msgspec.Struct, tag_field="type", tag="response.completed"):
    response: _Outcome
    error: None = None


_decode_completed = msgspec.json.Decoder(_Completed).decode


class ResponsesStream(ReplyStream):
    dialect = "responses"
    announcement = parts.ANNOUNCEMENT

    def __init__(self, expected: Expected) -> None:
        super().__init__(expected)
        self._writer = Writer()
        self._calls: dict[int, Fragments] = {}
        #: The parts whose text has been read, and their channels.
        self._read_parts: dict[Place, Channel] = {}

    def _take(self, payload: Json, event: Event) -> None:
        kind = sse.text_in(payload.get("type")) or event.name
        topic, _, stage = kind.rpartition(".")
        if topic in _TEXT_EVENTS and stage == "delta":
            self._take_text_delta(payload, _TEXT_EVENTS[topic], event)
            return
        if topic in _CALL_EVENTS:
            self._take_arguments(payload, event)
            return
        if kind in _LAST_EVENTS:
            self._take_last(sse.object_in(payload.get("response")), stage, event)
            return
        if topic in _TEXT_EVENTS:
            self._take_text(payload, place_of(payload), _TEXT_EVENTS[topic], event)
        elif topic == "response.output_item":
            self._take_item(sse.object_in(payload.get("item")), place_of(payload)[0], stage, event)
        elif kind == _FIRST_EVENT:
            self._open(event)
        self._note_number(payload)
        self._outbox.put(event)

    def _skim(self, data: bytes, event: Event) -> bool:
        if event.name == "response.completed":
            try:
                outcome = _decode_completed(data).response
            except sse.FAULTS:
                return False
            self._take_last(dict(outcome), "completed", event)
            return True
        if event.name not in _NO_NEWS or not self.notes.mends:
            return False
        if event.name == _FIRST_EVENT:
            self._open(event)
        self._outbox.put(event)
        return True

    def _open(self, event: Event) -> None:
        self._draft()
        self._writer.first = event

    def _note_number(self, payload: Json) -> None:
        number = payload.get("sequence_number")
        if type(number) is int and not (self._outbox.waiting or self._outbox.renumbers):
            self._writer.offset = number - self.notes.event

    def _take_text_delta(self, payload: Json, channel: Channel, event: Event) -> None:
        text, place, draft = sse.text_in(payload.get("delta")), place_of(payload), self._draft()
        if not text:
            self._outbox.put(event)
            return
        self._note_part(place, channel)
        self._put_text(event, draft, channel, "delta", text, place)

    def _take_text(self, part: Json, place: Place, channel: Channel, event: Event) -> None:
        """A whole text counts only where no delta of it came."""
        if place not in self._read_parts and (text := sse.text_in(part.get("text"))):
            self._note_part(place, channel)
            self._add_text(event, self._draft(), channel, text, place)

    def _note_part(self, place: Place, channel: Channel) -> None:
        self._read_parts[place] = channel
        if len(self._read_parts) > 4 * MAX_CALLS:
            raise UnreadableError

    def _take_item(self, item: Json, index: int, stage: str, event: Event) -> None:
        draft = self._draft()
        if stage == "added":
            self._writer.items += 1
        if not parts.is_call(item):
            for position, channel, part in parts.texts_in(item, draft):
                if stage == "done":
                    self._take_text(part, (index, position), channel, event)
            return
        self._mark_call(event, draft)
        call = self._calls.get(index)
        id = sse.text_in(item.get("call_id"))
        if stage == "done" and call and id and call.id not in ("", id):
            call = next((each for each in draft.calls if each.id == id), None)
        if stage == "added" and call and call.is_opened_again(id):
            draft.note_garbled("A call was opened twice.")
        elif call is None or stage == "added":
            if call or (stage == "added" and index != self._writer.items - 1):
                draft.note_garbled(code=codes.INDEX_INVALID, mend="numbered the items from 0")
            call = self._calls[index] = parts.new_call(item, draft)
        if stage == "done":
            self._close_call(call, item)

    def _close_call(self, call: Fragments, item: Json) -> None:
        draft = self._draft()
        id, name = sse.text_in(item.get("call_id")), sse.text_in(item.get("name"))
        call.id, call.name, call.closed = call.id or id, name or call.name, True
        call.namespace = sse.text_in(item.get("namespace")) or call.namespace
        parts.state_call(call, item, draft)
        if (call.id, call.name) != (id, name) or (
            call.text and not item.get(parts.arguments_key(call))
        ):
            draft.note_garbled("A finished call lacks what its earlier events said.")

    def _take_arguments(self, payload: Json, event: Event) -> None:
        draft = self._draft()
        self._mark_call(event, draft)
        item_id = payload.get("item_id")
        call = self._calls.get(place_of(payload)[0])
        if item_id and (call is None or call.source.get("id") != item_id):
            call = next((each for each in draft.calls if each.source.get("id") == item_id), call)
        if call is None:
            draft.note_garbled("Arguments came for a call that was never opened.")
        elif text := sse.text_in(payload.get("delta")):
            call.pieces += self.notes.spend([text])
            self._put_arguments(event, call, "delta", text)
            return
        else:
            call.stated = sse.text_in(payload.get(parts.arguments_key(call))) or call.stated
        self._outbox.put(event)

    def _take_last(self, response: Json, status: str, event: Event) -> None:
        draft = self._draft()
        self.reply.usage = parts.usage_in(response.get("usage"))
        self._writer.last = event
        if response.get("status") in ("incomplete", "failed"):
            status = response["status"]
        if status == "failed":
            self.error = sse.object_in(response.get("error"))
            self._fail(failures.note_upstream_error(self.error, self.notes))
        else:
            self._take_output(objects(response.get("output")), event)
            draft.finish, draft.ending, event.waits = parts.finish_of(response, status), None, True
        if not self._stopped:
            self._outbox.put(event)
            self._conclude()
        if not self._stopped:
            self._finish()

    def _take_output(self, items: list[Json], event: Event) -> None:
        """What only the last event says."""
        draft = self._draft()
        streamed, calls = set(self._read_parts.values()), list(draft.calls)
        by_id = {call.id: call for call in calls}
        for index, item in enumerate(items):
            if not parts.is_call(item):
                for position, channel, part in parts.texts_in(item, draft):
                    if channel not in streamed:
                        self._take_text(part, (index, position), channel, event)
                continue
            call = by_id.get(sse.text_in(item.get("call_id"))) or self._calls.get(index)
            if call is None:
                self.started, call = True, parts.new_call(item, draft)
                if self._writer.items:
                    draft.note_garbled("A call is only in the last event.")
            if not call.closed:
                parts.state_call(call, item, draft)
            elif item.get(parts.arguments_key(call)) != (call.stated or ""):
                draft.note_garbled("The last event differs from a call's own events.")
        if any(call.is_whole and not call.closed for call in calls):
            draft.note_garbled("A call's item never ended.")

    def _end_marker(self, event: Event) -> None:
        """A relay's `[DONE]` does not stand for the response's own last event."""
        self._fail(self.notes.fail(codes.CUT if self.drafts else codes.EMPTY))
        if not self._stopped:
            self._pass_last(event)

    def _is_raised(self, payload: Json, name: str) -> bool:
        return False  # Agents wait for `response.failed`, and pass over an `error` event.

    def _error_event(self, code: str, message: str) -> bytes:
        return self._writer.failure(code, message, self.notes.event + 1, self.error or {})

    def _rewrite(self, event: Event) -> bytes:
        return self._writer.rewrite(event)

    def _write_ending(self, events: list[Event]) -> bytes:
        ending = self.drafts[0].ending if self.drafts else None
        return self._writer.ending(events, ending, failed=self._failed)
