"""A streamed reply, from its events to its end. Each dialect has a subclass."""

from abc import abstractmethod
from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any, ClassVar, Literal

from seekmend.core.dsml import Channel
from seekmend.core.findings import Code, Finding
from seekmend.core.options import DialectName
from seekmend.core.streams import codes, failures, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.draft import Draft, Ending
from seekmend.core.streams.notes import MAX_CHOICES, Notes, UnreadableError
from seekmend.core.streams.outbox import Event, Outbox, Span
from seekmend.core.streams.reader import EventReader
from seekmend.core.streams.reply import Expected, Reply
from seekmend.core.streams.text import Text
from seekmend.core.wire import Json

Close = Literal["closed", "dropped", "stalled"]


class ReplyStream(EventReader):
    """Whatever `feed` and `close` return ends on an event's boundary."""

    dialect: ClassVar[DialectName]
    #: The finish reason of a turn with calls.
    announcement: ClassVar[str]

    #: Some reasoning, text or call has come.
    started = False
    #: The client may now take the turn as final, and `reply.turns` is complete.
    ended = False
    #: The last event has gone out, and nothing more is needed from the upstream.
    finished = False
    #: The upstream's own error. Its text can quote a prompt or a key.
    error: Json | None = None

    _failed = False

    def __init__(self, expected: Expected) -> None:
        notes = Notes(expected)
        super().__init__(notes, Outbox(notes, self._rewrite, numbered=self.dialect == "responses"))
        self.reply = Reply(findings=notes.findings)
        self.drafts: dict[int, Draft] = {}

    def close(self, how: Close) -> bytes:
        """The body is over. Gives the dialect's error event if the turn was not."""
        if not self._stopped:
            self._read_rest()
        if not self._stopped:
            drafts = self.drafts.values()
            if self._failed or (drafts and all(draft.finish for draft in drafts)):
                self._conclude()
            elif how == "stalled":
                self._fail(self.notes.fail(codes.STALLED))
            elif how == "dropped":
                self._fail(self.notes.fail(codes.CUT, "The connection was lost in mid-turn."))
            else:
                self._fail(self.notes.fail(codes.CUT if drafts else codes.EMPTY))
            self._outbox.release()
        self.ended = self.finished = True
        self._stop()
        return self._outbox.take()

    def abandon(self) -> None:
        """The client has hung up, which is nobody's fault."""
        self._settle_loose()
        for draft in self.drafts.values():
            draft.record_text()
        self._stop()

    def _read_event(self, raw: bytes) -> None:
        if self.notes.event < 0 and raw.startswith(BOM_UTF8):
            message = "The stream starts with a byte order mark."
            found = self.notes.report(codes.FRAMING, message, mend="removed it", severity="info")
            raw = raw[len(BOM_UTF8) :] if found and self.notes.mends else raw
        name, data = sse.parse(raw)
        event = Event(raw, name)
        if data is None:
            self._read_dataless(event)
            return
        self.notes.event += 1
        self._run = None
        if name and self.notes.mends and self._skim(event):
            self._outbox.put(event)
            return
        if data.strip() == sse.DONE:
            self._end_marker(event)
            return
        try:
            payload = sse.read_json(data)
        except ValueError:
            self._read_unparsed(event, data, codes.JSON_INVALID)
            return
        if type(payload) is not dict:
            self._read_unparsed(event, data, codes.PAYLOAD_INVALID)
        elif (error := failures.error_in(payload, name)) is not None:
            self._upstream_failed(error, event, is_raised=self._is_raised(payload, name))
        else:
            try:
                self._take(payload, event)
            except UnreadableError as unreadable:
                if unreadable.code is codes.TOO_LARGE:
                    raise
                self._malformed(event, unreadable.code)

    def _give_up(self, code: Code) -> None:
        self._fail(self.notes.fail(code))

    def _read_dataless(self, event: Event) -> None:
        """A comment, or an error that a host wrote as bare JSON."""
        error = None
        if event.raw.lstrip().startswith(b"{"):
            with suppress(ValueError):
                error = failures.error_in(sse.read_json(event.raw))
        if error is None:
            self._outbox.put(event)
        else:
            self._upstream_failed(error, event, is_raised=False)

    def _read_unparsed(self, event: Event, data: bytes, code: Code) -> None:
        if event.name == "error":
            self._upstream_failed({"message": data.decode(errors="replace")}, event, False)
        elif event.name in ("ping", "keepalive", "keep-alive", "heartbeat"):
            self._outbox.put(event)
        elif data.strip(b" :").lower() in (b"", b"ping", b"keepalive", b"keep-alive", b"heartbeat"):
            found = self.notes.report(
                codes.FRAMING, "A heartbeat is sent as data.", mend="dropped it"
            )
            if not (found and self.notes.mends):
                self._outbox.put(event)
        else:
            self._malformed(event, code)

    def _malformed(self, event: Event, code: Code) -> None:
        if self.reply.complete and all(draft.ending for draft in self.drafts.values()):
            found = self.notes.report(code, mend="dropped the event", severity="warning")
            if found and self.notes.mends:
                return
        elif failure := self.notes.fail(code):
            self._failed = True
            if self.notes.mends:
                self._fail(failure)
                return
        self._outbox.put(Event(event.raw))

    def _end_marker(self, event: Event) -> None:
        """`[DONE]`, or the dialect's equal."""
        if self.drafts or self._failed:
            self._conclude()
        else:
            self._fail(self.notes.fail(codes.EMPTY))
        if not self._stopped:
            self._pass_last(event)

    def _pass_last(self, event: Event) -> None:
        self._outbox.put(event)
        self._finish()

    def _finish(self) -> None:
        self._outbox.release()
        self.ended = self.finished = True
        self._stop(blind=True)

    def _upstream_failed(self, error: Json, event: Event, is_raised: bool) -> None:
        self.error = error
        failure = failures.note_upstream_error(error, self.notes)
        message = sse.text_in(error.get("message"))
        self._fail(failure, event.raw if is_raised else None, message)
        if not self._stopped:
            self._pass_last(event)

    def _fail(self, failure: Finding | None, event: bytes | None = None, message: str = "") -> None:
        """End every open turn in this error. None stands for a rule that is switched off."""
        if failure is None:
            return
        for draft in self.drafts.values():
            if draft.ending is None:
                draft.conclude(failure)
        self._failed, self.reply.complete, self.ended = True, False, True
        if self.notes.mends:
            self._outbox.release(self._write_ending)
            message = message or failures.message_for(failure)
            self._outbox.ready.append(event or self._error_event(failure.code, message))
            self.finished = True
            self._stop()

    def _conclude(self) -> None:
        """End every open turn by its finish reason, and let go of what waited for that."""
        open_drafts = [draft for draft in self.drafts.values() if draft.ending is None]
        if not open_drafts:
            return
        self._run = None
        for draft in open_drafts:
            draft.garbled |= self._outbox.lost_calls or self._outbox.renumbers
            if self._failed:
                # Only observed: what a malformed event has spoilt is not a second fault.
                draft.conclude(self.notes.findings[-1])
            elif (failure := draft.conclude().failure) is not None:
                self._fail(failure)
                return
        self.ended, self.reply.complete = True, not self._failed
        if any(draft.ending and draft.ending.changes for draft in open_drafts):
            self._outbox.release(self._write_ending)
        else:
            self._outbox.release()
        for draft in open_drafts:
            draft.ending = Ending()  # It has been carried out.

    def _draft(self, index: int = 0) -> Draft:
        draft = self.drafts.get(index)
        if draft is None:
            if len(self.drafts) >= MAX_CHOICES:
                raise UnreadableError
            draft = self.drafts[index] = Draft(self.notes, self.announcement)
            self.reply.turns = [self.drafts[each].turn for each in sorted(self.drafts)]
        return draft

    def _add_text(
        self, event: Event, draft: Draft, channel: Channel, text: str, place: Any
    ) -> None:
        self.started = True
        draft.add(channel, text)
        event.spans += (Span(draft.text(channel), len(text), place),)
        draft.ending = None

    def _mark_call(self, event: Event, draft: Draft) -> None:
        self.started = event.call = event.waits = True
        draft.ending = None

    def _put_delta(
        self, event: Event, draft: Draft, target: Text | Fragments, key: str, text: str
    ) -> None:
        """Put an event that is one delta and no more, and expect others like it."""
        event.plain = True
        self._outbox.put(event, may_overtake=self.dialect == "chat")
        is_free = event.call or not (self._outbox.waiting or draft.holding)
        if is_free and not (event.edited or self._outbox.renumbers):
            self._expect_more(event, target, key, text)

    def _skim(self, event: Event) -> bool:
        """Whether the event's name says all that the rules need to know."""
        return False

    def _is_raised(self, payload: Json, name: str) -> bool:
        """Whether the dialect's SDK raises on this error event as it is."""
        return type(payload.get("error")) is dict

    def _error_event(self, code: str, message: str) -> bytes:
        return sse.frame(failures.error_object(self.dialect, code, message))

    @abstractmethod
    def _take(self, payload: Json, event: Event) -> None:
        """Read an event into the drafts, and put it in the outbox."""

    @abstractmethod
    def _rewrite(self, event: Event) -> bytes:
        """The event with the text that its spans now have."""

    @abstractmethod
    def _write_ending(self, events: list[Event]) -> bytes:
        """The events that waited, as the drafts' endings would have them."""


def payload_of(event: Event) -> Json:
    """An event is decoded again only in the rare case that it must change."""
    try:
        return sse.object_in(sse.read_json(sse.parse(event.raw)[1] or b""))
    except ValueError:
        return {}
