"""Writing Responses events anew: whole texts, output indices and sequence numbers must agree."""

from functools import cached_property

from seekmend.core.streams import failures, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.draft import Ending
from seekmend.core.streams.outbox import Event
from seekmend.core.streams.responses import parts
from seekmend.core.streams.stream import payload_of
from seekmend.core.wire import Json, objects

#: An output index and a content index.
Place = tuple[int, int]


def place_of(payload: Json) -> Place:
    return sse.number_in(payload.get("output_index")), sse.number_in(payload.get("content_index"))


class Writer:
    def __init__(self) -> None:
        #: The events that opened the response and closed it.
        self.first: Event | None = None
        self.last: Event | None = None
        #: How many items the upstream has opened.
        self.items = 0
        #: An event's sequence number less its position in the stream.
        self.offset = 0
        #: The least sequence number that the next written event may have.
        self._number = 0
        #: For each part whose end has changed: how long that end was, and what it is now.
        self._ends: dict[Place, tuple[int, str]] = {}

    @cached_property
    def response(self) -> Json | None:
        """The response that the last event has. Asked for only once the stream is over."""
        return sse.object_in(payload_of(self.last).get("response")) if self.last else None

    def rewrite(self, event: Event) -> bytes:
        payload = payload_of(event)
        if event.plain and event.spans:
            payload["delta"] = event.spans[0].read()
        self._reach(payload)
        return self._frame(payload, event.name) if payload else event.raw

    def ending(self, events: list[Event], ending: Ending | None, *, failed: bool) -> bytes:
        """The other items first, numbered without gaps; then the calls; then the last event."""
        calls = ending.calls if ending else None
        self._reach(next(filter(None, map(payload_of, events)), {}))
        self._note_ends(events)
        opened = [e for e in events if not e.plain and _opens_item(payload_of(e))]
        self.items -= len(opened) if calls is not None else 0
        out, last = [], None
        moved: dict[int, int] = {}
        for event in events:
            if event.call:
                out += [event.raw] if calls is None else []
            elif event.waits:
                last = payload_of(event)
            elif not (payload := payload_of(event)):
                out.append(event.raw)
            elif self._retell(payload, event):
                if type(index := payload.get("output_index")) is int:
                    if calls is not None and _opens_item(payload):
                        moved[index], self.items = self.items, self.items + 1
                    payload["output_index"] = moved.get(index, index)
                out.append(self._frame(payload, event.name))
        others = self._retell_response(keep_calls=calls is None)
        if failed or last is None or self.response is None:
            return b"".join(out)
        self.items = max(self.items, others)
        for call, fragments in calls or ():
            item = parts.call_item(call, fragments)
            self.response["output"].append(item)
            out += self._call_events(item, fragments)
        if ending and ending.announces:
            parts.mark_completed(self.response)
            last["type"] = "response.completed"
        kind = sse.text_in(last.get("type"))
        return b"".join([*out, self._frame(last | {"response": self.response}, kind)])

    def failure(self, code: str, message: str, position: int, upstream: Json) -> bytes:
        self._number = max(self._number, position + self.offset)
        response = self.response or (self.first and payload_of(self.first).get("response"))
        if type(response) is not dict:
            error = failures.error_object("responses", code, message)
            fields = {"type": "error", "code": code, "message": message, "param": None}
            return self._frame(fields | error, "error")
        # Clients know only a few codes here, and retry on `server_error`.
        error = {"code": sse.text_in(upstream.get("code")) or "server_error", "message": message}
        response = response | {"status": "failed", "error": response.get("error") or error}
        return self._frame({"type": "response.failed", "response": response}, "response.failed")

    def _reach(self, payload: Json) -> None:
        self._number = max(self._number, sse.number_in(payload.get("sequence_number")))

    def _frame(self, payload: Json, name: str) -> bytes:
        payload["sequence_number"] = self._number
        self._number += 1
        return sse.frame(payload, name if name.isprintable() else "")

    def _note_ends(self, events: list[Event]) -> None:
        spans = [span for event in events for span in event.spans]
        starts = {span.place: span for span in reversed(spans)}
        for place, last in {span.place: span for span in spans}.items():
            start = starts[place].start
            self._ends[place] = last.end - start, last.text.between(start, last.end)

    def _retell(self, payload: Json, event: Event) -> bool:
        """Give the event its final text. Whether it still says anything."""
        if event.plain:
            payload["delta"] = event.spans[0].read()
            return bool(payload["delta"])
        kind, place = sse.text_in(payload.get("type")), place_of(payload)
        if kind == "response.output_item.done":
            self._retell_item(sse.object_in(payload.get("item")), place[0])
        elif kind == "response.content_part.done":
            self._retell_part(sse.object_in(payload.get("part")), place)
        elif kind.removeprefix("response.").removesuffix(".done") in parts.CHANNELS:
            self._retell_part(payload, place)
        return True

    def _retell_response(self, *, keep_calls: bool) -> int:
        """Gives how many items the response is left with."""
        if self.response is None:
            return 0
        items = objects(self.response.get("output"))
        for index, item in enumerate(items):
            self._retell_item(item, index)
        self.response["output"] = [each for each in items if keep_calls or not parts.is_call(each)]
        return len(self.response["output"])

    def _retell_item(self, item: Json, index: int) -> None:
        for position, part in enumerate(objects(item.get("content"))):
            self._retell_part(part, (index, position))

    def _retell_part(self, part: Json, place: Place) -> None:
        if place in self._ends and (text := sse.text_in(part.get("text"))):
            size, end = self._ends[place]
            part["text"] = text[: max(len(text) - size, 0)] + end

    def _call_events(self, item: Json, fragments: Fragments) -> list[bytes]:
        key = parts.arguments_key(fragments)
        topic = "custom_tool_call_input" if fragments.custom else "function_call_arguments"
        where = {"output_index": self.items}
        about = where | {"item_id": item["id"]}
        self.items += 1
        events = {
            "response.output_item.added": where
            | {"item": item | {key: "", "status": "in_progress"}},
            f"response.{topic}.delta": about | {"delta": item[key]},
            f"response.{topic}.done": about | {"name": item["name"], key: item[key]},
            "response.output_item.done": where | {"item": item},
        }
        return [self._frame({"type": kind} | fields, kind) for kind, fields in events.items()]


def _opens_item(payload: Json) -> bool:
    return payload.get("type") == "response.output_item.added"
