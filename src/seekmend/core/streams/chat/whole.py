"""A whole Chat reply."""

from seekmend.core.streams import codes
from seekmend.core.streams.chat import parts
from seekmend.core.streams.notes import UnreadableError
from seekmend.core.streams.sse import text_in
from seekmend.core.streams.whole import WholeReply
from seekmend.core.wire import Json


class WholeChat(WholeReply):
    dialect = "chat"
    announcement = parts.ANNOUNCEMENT

    def _take(self, payload: Json) -> None:
        self.reply.usage = parts.usage_in(payload.get("usage"))
        choices = parts.choices_in(payload)
        if not choices:
            raise UnreadableError(codes.EMPTY)
        for choice in choices:
            self._take_choice(choice)

    def _take_choice(self, choice: Json) -> None:
        draft = self._draft()
        message = parts.message_in(choice, "message", draft)
        delta = parts.delta_of(message)
        field, reasoning = parts.reasoning_in(delta, draft)
        self._add_text(draft, "reasoning", message, field)
        self._add_text(draft, "content", message, "content")
        for node in parts.calls_in(delta):
            parts.new_call(node, draft).pieces.append(parts.arguments_in(node, draft))
        parts.add_old_call(message, draft)
        draft.finish = text_in(choice.get("finish_reason"))
        ending = self._conclude(draft)
        if ending.retold and reasoning:
            twins = [key for key in parts.REASONING_FIELDS if message.get(key) == reasoning]
            message.update(dict.fromkeys(twins, message[field]))
        if ending.calls:
            message["tool_calls"] = [parts.call_object(*each) for each in ending.calls]
        elif ending.calls is not None:
            message.pop("tool_calls", None)
            message.pop("function_call", None)
            # Sent back with neither content nor calls, the message would be refused.
            message["content"] = message.get("content") or ""
        if ending.announces:
            choice["finish_reason"] = self.announcement
