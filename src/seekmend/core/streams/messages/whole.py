"""A whole Messages reply."""

from seekmend.core.streams import codes
from seekmend.core.streams.messages import parts
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.sse import object_in, read_json, text_in
from seekmend.core.streams.whole import WholeReply
from seekmend.core.wire import Json, objects


class WholeMessage(WholeReply):
    dialect = "messages"
    announcement = parts.ANNOUNCEMENT

    def _take(self, payload: Json) -> None:
        self.reply.usage = parts.usage_in(object_in(payload.get("usage")))
        if "content" not in payload:
            raise UnreadableError(codes.EMPTY)
        draft = self._draft()
        draft.has_other = type(payload["content"]) is str
        blocks = objects(payload["content"])
        for block in blocks:
            kind = parts.note_block(block, draft)
            if kind == "tool_use":
                parts.new_call(block, draft).pieces.append(parts.input_text(block))
            elif kind in parts.CHANNELS:
                self._add_text(draft, parts.CHANNELS[kind], block, kind)
        draft.finish = text_in(payload.get("stop_reason"))
        ending = self._conclude(draft)
        if ending.retold:
            blocks = payload["content"] = [b for b in blocks if b.get("text") != ""]
        if ending.calls is not None:
            payload["content"] = [block for block in blocks if block.get("type") != "tool_use"] + [
                parts.call_block(call, fragments, read_json(call.arguments.encode()))
                for call, fragments in ending.calls
            ]
        if ending.announces:
            payload["stop_reason"] = self.announcement
