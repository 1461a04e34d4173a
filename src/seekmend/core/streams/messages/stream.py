"""A streamed Messages reply."""

from seekmend.core.streams import codes, failures, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.messages import parts
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.outbox import Event
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.stream import ReplyStream, payload_of
from seekmend.core.wire import Json


class MessagesStream(ReplyStream):
    dialect = "messages"
    announcement = parts.ANNOUNCEMENT

    def __init__(self, expected: Expected) -> None:
        super().__init__(expected)
        self._usage: Json = {}
        self._calls: dict[int, Fragments] = {}
        #: How many blocks the client will have had, were all that waits sent as it came.
        self._blocks = 0

    def _take(self, payload: Json, event: Event) -> None:
        kind = sse.text_in(payload.get("type")) or event.name
        if not event.name and kind.isidentifier() and kind.isascii():
            found = self.notes.report(codes.FRAMING, "An event has no name.", mend="named it")
            if found and self.notes.mends:
                event.name, event.raw = kind, sse.frame(payload, kind)
        index = sse.number_in(payload.get("index"))
        if kind == "content_block_delta":
            self._take_delta(payload.get("delta"), index, event)
            return
        if kind == "message_stop":
            self._end_marker(event)
            return
        if kind == "message_start":
            self._draft()
            self._take_usage(sse.object_in(payload.get("message")))
        elif kind == "content_block_start":
            self._start_block(sse.object_in(payload.get("content_block")), index, event)
        elif kind == "content_block_stop" and index in self._calls:
            self._mark_call(event, self._draft())
            self._calls[index].closed = True
        elif kind == "message_delta":
            self._take_usage(payload)
            if reason := sse.text_in(sse.object_in(payload.get("delta")).get("stop_reason")):
                draft = self._draft()
                draft.finish, draft.ending, event.waits = reason, None, True
                self._outbox.put(event)
                self._conclude()
                return
        self._outbox.put(event)

    def _take_usage(self, holder: Json) -> None:
        counts = sse.object_in(holder.get("usage"))
        self._usage |= {key: count for key, count in counts.items() if type(count) is int}
        self.reply.usage = parts.usage_in(self._usage)

    def _start_block(self, block: Json, index: int, event: Event) -> None:
        draft = self._draft()
        kind = parts.note_block(block, draft)
        before = self._calls.pop(index, None)
        if before and before.is_opened_again(block.get("id")):
            self._mark_call(event, draft)
            self._calls[index] = before
            draft.note_garbled("A call was opened twice.")
        elif kind == "tool_use":
            self._mark_call(event, draft)
            self._calls[index] = parts.new_call(block, draft)
            if index != self._blocks:
                draft.note_garbled(code=codes.INDEX_INVALID, mend="numbered the blocks from 0")
        elif kind in parts.CHANNELS and (text := sse.text_in(block.get(kind))):
            self._add_text(event, draft, parts.CHANNELS[kind], text, ("content_block", kind, index))
        self._blocks += 1

    def _take_delta(self, delta: object, index: int, event: Event) -> None:
        if type(delta) is not dict:
            raise UnreadableError(codes.DELTA_INVALID)
        draft = self._draft()
        key = sse.text_in(delta.get("type")).removesuffix("_delta")
        if call := self._calls.get(index):
            self._mark_call(event, draft)
            if text := sse.text_in(delta.get("partial_json")):
                if call.closed:
                    draft.note_garbled("A delta of a call came after its block had ended.")
                call.pieces += self.notes.spend([text])
                self._put_arguments(event, call, "partial_json", text)
                return
        elif key in parts.CHANNELS and (text := sse.text_in(delta.get(key))):
            self._put_text(event, draft, parts.CHANNELS[key], key, text, ("delta", key, index))
            return
        elif key == "signature":
            draft.turn.reasoning_tag = sse.text_in(delta.get("signature"))
        self._outbox.put(event)

    def _conclude(self) -> None:
        draft = self._draft()
        for call in draft.calls[draft.done :]:
            # With no delta, the block's own `input` stands: an empty one, once the block has ended.
            if not call.pieces and (call.source.get("input") or call.closed):
                call.pieces.append(parts.input_text(call.source))
            if not call.closed and call.is_whole:
                draft.note_garbled("A call's block never ended.")
        super()._conclude()

    def _is_raised(self, payload: Json, name: str) -> bool:
        return name == "error"

    def _error_event(self, code: str, message: str) -> bytes:
        return sse.frame(failures.error_object(self.dialect, code, message), "error")

    def _rewrite(self, event: Event) -> bytes:
        return sse.frame(_retold(event), event.name)

    def _write_ending(self, events: list[Event]) -> bytes:
        """The other blocks first, numbered without gaps; then the calls; then the stop reason."""
        ending = self.drafts[0].ending if self.drafts else None
        calls = ending.calls if ending else None
        out, stops = [], []
        moved: dict[int, int] = {}
        starts = [
            e for e in events if not e.plain and payload_of(e).get("type") == "content_block_start"
        ]
        if calls is not None:
            self._blocks -= len(starts)
        for event in events:
            if event.call:
                out += [event.raw] if calls is None else []
                continue
            payload = _retold(event)
            index = payload.get("index")
            if event.waits:
                stops.append(payload)
            elif type(index) is not int:
                out.append(event.raw)
            elif not (event.plain and not event.spans[0].read()):
                if calls is not None and payload.get("type") == "content_block_start":
                    moved[index], self._blocks = self._blocks, self._blocks + 1
                out.append(sse.frame(payload | {"index": moved.get(index, index)}, event.name))
        if self._failed or ending is None:
            return b"".join(out)
        for call, fragments in calls or ():
            block = parts.call_block(call, fragments, {})
            delta = {"type": "input_json_delta", "partial_json": call.arguments}
            out += (
                _framed("content_block_start", index=self._blocks, content_block=block),
                _framed("content_block_delta", index=self._blocks, delta=delta),
                _framed("content_block_stop", index=self._blocks),
            )
            self._blocks += 1
        made_up: Json = {"delta": {}, "usage": {"output_tokens": 0} | self._usage}
        stop = stops[-1] if stops else made_up
        stop["delta"]["stop_reason"] = self.drafts[0].turn.finish
        return b"".join([*out, sse.frame(stop | {"type": "message_delta"}, "message_delta")])


def _retold(event: Event) -> Json:
    payload = payload_of(event)
    for span in event.spans:
        holder, key, _ = span.place
        payload[holder][key] = span.read()
    return payload


def _framed(kind: str, **fields: object) -> bytes:
    return sse.frame({"type": kind, **fields}, kind)
