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
from seekmend.core.wire import Json

Close = Literal["closed", "dropped", "stalled"]

_HEARTBEATS = ("ping", "keepalive", "keep-alive", "heartbeat")


class ReplyStream(EventReader):
    """Whatever `feed` and `close` return ends on an event's boundary."""

    dialect: ClassVar[DialectName]
    #: The finish reason of a turn with calls.
    announcement: ClassVar[str]

    #: The upstream's own error. Its text can quote a prompt or a key.
    error: Json | None = None
    #: A JSON object has come bare, outside any event.
    _has_bare_json = False

    def __init__(self, expected: Expected) -> None:
        notes = Notes(expected)
        super().__init__(notes, Outbox(notes, self._rewrite, numbered=self.dialect == "responses"))
        self.reply = Reply(findings=notes.findings)
        self.drafts: dict[int, Draft] = {}
        #: Some reasoning, text or call has come.
        self.started = False
        #: The client may now take the turn as final, and `reply.turns` is complete.
        self.ended = False
        #: The last event has gone out, and nothing more is needed from the upstream.
        self.finished = False
        self._failed = False

    def close(self, how: Close) -> bytes:
        """The body is over. Gives the dialect's error event if the turn was not."""
        if self.finished:
            return b""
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
                nothing = codes.NOT_A_STREAM if self._has_bare_json else codes.EMPTY
                self._fail(self.notes.fail(codes.CUT if drafts else nothing))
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
        try:
            if data == sse.DONE:
                self._end_marker(event)
            elif not self._skim(data, event):
                self._read_data(data, event)
        except UnreadableError as unreadable:
            if unreadable.code is codes.TOO_LARGE:
                raise
            self._malformed(event, unreadable.code)

    def _read_data(self, data: bytes, event: Event) -> None:
        try:
            payload = sse.read_json(data)
        except ValueError:
            self._read_unparsed(event, data, codes.JSON_INVALID)
            return
        if type(payload) is not dict:
            self._read_unparsed(event, data, codes.PAYLOAD_INVALID)
        elif (error := failures.error_in(payload, event.name)) is not None:
            self._upstream_failed(error, event, is_raised=self._is_raised(payload, event.name))
        else:
            self._take(payload, event)

    def _give_up(self, code: Code) -> None:
        self._fail(self.notes.fail(code))

    def _read_dataless(self, event: Event) -> None:
        """A comment, or an error that a host wrote as bare JSON."""
        error = None
        if event.raw.lstrip().startswith(b"{"):
            with suppress(ValueError):
                error = failures.error_in(sse.read_json(event.raw))
                self._has_bare_json = True
        if error is None:
            self._outbox.put(event)
        else:
            self._upstream_failed(error, event, is_raised=False)

    def _read_unparsed(self, event: Event, data: bytes, code: Code) -> None:
        text = data.decode(errors="replace")
        if data.strip() == sse.DONE:
            self._end_marker(event)
        elif event.name == "error":
            self._upstream_failed({"message": text}, event, is_raised=False)
        elif event.name in _HEARTBEATS:
            self._outbox.put(event)
        elif text.strip(" :").lower() in ("", *_HEARTBEATS):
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
        if self._outbox.waiting:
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
        self._run, changes = None, False
        for draft in open_drafts:
            draft.garbled |= self._outbox.lost_calls or self._outbox.renumbers
            if self._failed:
                # Only observed: what a malformed event has spoilt is not a second fault.
                draft.conclude(self.notes.findings[-1])
                continue
            ending = draft.conclude()
            if ending.failure:
                self._fail(ending.failure)
                return
            changes |= ending.changes
        self.ended, self.reply.complete = True, not self._failed
        self._outbox.release(self._write_ending if changes else None)
        for draft in open_drafts:
            draft.ending = Ending()  # It has been carried out.

    def _draft(self, index: int = 0) -> Draft:
        draft = self.drafts.get(index)
        if draft is None:
            if len(self.drafts) >= MAX_CHOICES:
                raise UnreadableError
            draft = self.drafts[index] = Draft(self.notes, announcement=self.announcement)
            self.reply.turns.insert(sorted(self.drafts).index(index), draft.turn)
        return draft

    def _add_text(
        self, event: Event, draft: Draft, channel: Channel, text: str, place: Any
    ) -> None:
        self.started, draft.ending = True, None
        event.spans += (Span(draft.add(channel, text), len(text), place),)

    def _mark_call(self, event: Event, draft: Draft) -> None:
        self.started = event.call = event.waits = True
        draft.ending = None

    def _put_text(
        self, event: Event, draft: Draft, channel: Channel, key: str, text: str, place: Any
    ) -> None:
        """Put an event that is one delta of text and no more, and expect others like it."""
        self.started, draft.ending = True, None
        target, outbox = draft.add(channel, text), self._outbox
        if draft.holding or outbox.waiting or outbox.renumbers:
            event.plain, event.spans = True, (Span(target, len(text), place),)
            outbox.put(event, may_overtake=self.dialect == "chat")
            if draft.holding or outbox.waiting or outbox.renumbers or event.edited:
                return
        else:
            outbox.put(event)
        self._expect_more(event, target, key, text)

    def _put_arguments(self, event: Event, call: Fragments, key: str, text: str) -> None:
        """The same for one delta of a call's arguments."""
        event.plain = True
        self._outbox.put(event)
        if not self._outbox.renumbers:
            self._expect_more(event, call, key, text)

    def _skim(self, data: bytes, event: Event) -> bool:
        """`_take` for a usual event, which need not be decoded in full. Whether it was one."""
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
