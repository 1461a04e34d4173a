"""A whole Responses reply."""

from seekmend.core.streams import codes
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.responses import parts
from seekmend.core.streams.sse import text_in
from seekmend.core.streams.whole import WholeReply
from seekmend.core.wire import Json, objects


class WholeResponse(WholeReply):
    dialect = "responses"
    announcement = parts.ANNOUNCEMENT

    def _take(self, payload: Json) -> None:
        self.reply.usage = parts.usage_in(payload.get("usage"))
        status = text_in(payload.get("status")) or "completed"
        if status in ("queued", "in_progress"):
            return  # A background response, which the client will poll for.
        if "output" not in payload:
            raise UnreadableError(codes.EMPTY)
        draft = self._draft()
        items = objects(payload["output"])
        for item in items:
            if parts.is_call(item):
                parts.state_call(parts.new_call(item, draft), item, draft)
            else:
                for _, channel, part in parts.texts_in(item, draft):
                    self._add_text(draft, channel, part, "text")
        draft.finish = parts.finish_of(payload, status)
        ending = self._conclude(draft)
        if ending.calls is not None:
            payload["output"] = [item for item in items if not parts.is_call(item)]
            payload["output"] += [parts.call_item(*each) for each in ending.calls]
        if ending.announces:
            parts.mark_completed(payload)
