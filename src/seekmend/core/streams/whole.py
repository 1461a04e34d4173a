"""A reply that is not streamed. A subclass for each dialect reads and edits the body."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from seekmend.core.dsml import Channel
from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.streams import codes, failures, sse
from seekmend.core.streams.draft import Draft, Ending
from seekmend.core.streams.notes import Notes, UnreadableError
from seekmend.core.streams.outbox import Span
from seekmend.core.streams.reply import Expected, Reply
from seekmend.core.wire import Json

OK = 200


class WholeReply(ABC):
    dialect: ClassVar[DialectName]
    announcement: ClassVar[str]

    #: The upstream's own error. Its text can quote a prompt or a key.
    error: Json | None = None
    _failure: Finding | None = None
    _changed = False

    def __init__(self, expected: Expected) -> None:
        self.notes = Notes(expected)
        self.reply = Reply(findings=self.notes.findings)
        self._texts: list[tuple[Json, str, Span]] = []

    def mend(self, body: bytes) -> tuple[int, bytes, Reply]:
        notes, reply = self.notes, self.reply
        try:
            payload = _payload(body)
            self.error = failures.error_in(payload)
            if self.error is None:
                self._take(payload)
            else:
                self._failure = failures.note_upstream_error(self.error, notes)
        except UnreadableError as unreadable:
            self._failure = notes.fail(unreadable.code)
        else:
            reply.complete = self._failure is None and self.error is None
            if reply.complete and self._changed:
                return OK, sse.write_json(payload), reply
        if self._failure is None or not notes.mends:
            return OK, body, reply
        if self.error is None:
            message = failures.message_for(self._failure)
            body = failures.error_body(self.dialect, self._failure.code, message)
        return failures.BAD_GATEWAY, body, reply

    def _draft(self) -> Draft:
        draft = Draft(self.notes, announcement=self.announcement)
        self.reply.turns.append(draft.turn)
        return draft

    def _add_text(self, draft: Draft, channel: Channel, holder: Json, key: str) -> None:
        text: Any = holder.get(key)
        if text and type(text) is str:
            target = draft.add(channel, text)
            if draft.holding:
                self._texts.append((holder, key, Span(target, len(text), None)))

    def _conclude(self, draft: Draft) -> Ending:
        """End the turn, and give the body its final text."""
        ending = draft.conclude()
        self._failure = self._failure or ending.failure
        self._changed |= ending.changes
        if ending.retold:
            for holder, key, span in self._texts:
                holder[key] = span.read()
        self._texts.clear()
        return ending

    @abstractmethod
    def _take(self, payload: Json) -> None:
        """Read the body, and edit it as the rules decide."""


def _payload(body: bytes) -> Json:
    try:
        payload = sse.read_json(body)
    except ValueError:
        raise UnreadableError(codes.JSON_INVALID if body.strip() else codes.EMPTY) from None
    if type(payload) is not dict:
        raise UnreadableError(codes.PAYLOAD_INVALID)
    return payload
