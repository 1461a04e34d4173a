"""The order of things in one exchange."""

import re
import time
import weakref
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.catalog import code_for_error
from seekmend.core.dialects.base import Dialect
from seekmend.core.errors import InputError, StoreError
from seekmend.core.exchange.host import Host
from seekmend.core.exchange.outbound import Outbound
from seekmend.core.exchange.port import Head, Port, UpstreamError
from seekmend.core.exchange.refusal import (
    blame,
    diagnosis,
    error_text,
    for_another_model,
    with_diagnosis,
)
from seekmend.core.findings import Code, Finding
from seekmend.core.reasoning.restore import Restorer, Write
from seekmend.core.record import Record
from seekmend.core.request.expected import expected_of
from seekmend.core.request.reader import NotAnObjectError
from seekmend.core.routes import is_beta
from seekmend.core.rules import body as body_rules
from seekmend.core.rules import reasoning, thinking, upstream
from seekmend.core.streams import ReplyStream, mend_whole, open_stream
from seekmend.core.streams.failures import error_body
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.stream import Close

#: Work on a larger body would be felt by other requests.
INLINE_BYTES = 5 * 2**18
#: The first, and one after each lesson that a host can teach about one request.
MAX_ATTEMPTS = 6
_EVENTS = re.compile(rb"\s*(data|event)?:")
_BEHIND = (
    "the store may lack replies from an outage, so only turns with random call ids are restored"
)
_UNGOVERNED = Expected(governed=False)


class Whole(Struct, gc=False):
    status: int
    body: bytes
    #: Our own error: the upstream's headers, if any came, do not describe it.
    own: bool = False


class Exchange:
    """Call `answer`. If it gives None, a stream follows: `feed` it, `close` it, and `remember`
    whenever `due` before passing bytes on. Whatever happened, `finish` gives the record."""

    __slots__ = (
        "_dialect",
        "_ended",
        "_expected",
        "_host",
        "_mending",
        "_outbound",
        "_port",
        "_start",
        "_stream",
        "due",
        "ends_clearly",
        "finished",
        "record",
    )

    def __init__(self, host: Host, port: Port, dialect: Dialect, path: str, key: str) -> None:
        self.record = Record(time.time(), path, dialect.name, host.scope(key))
        #: The turn is complete, and its reasoning is not stored yet.
        self.due = False
        #: The stream has ended properly, so nothing more is needed from the upstream.
        self.finished = False
        #: The client can tell how the stream ended. If not, a break has to be passed on as one.
        self.ends_clearly = False
        self._host = host
        self._port = port
        self._dialect = dialect
        self._start = time.perf_counter()
        self._outbound: Outbound | None = None
        self._mending = not host.options.observe
        self._stream: ReplyStream | None = None
        self._ended = False

    async def answer(self, body: bytes) -> Whole | None:
        try:
            whole = await self._send_until_settled(body)
        except UpstreamError as error:
            whole = self._own_error(error.status, error.code.at("$", str(error)))
        if whole:
            self.record.status = whole.status
        return whole

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    # Up

    async def _send_until_settled(self, body: bytes) -> Whole | None:
        record, port = self.record, self._port
        data = await self._prepare(body)
        while isinstance(data, bytes):
            self._note_request()
            record.attempts += 1
            outbound = self._outbound if self._mending else None
            head = await port.send(data, bool(outbound and outbound.moves_to_beta))
            if head.status >= 400:
                whole = Whole(head.status, await port.read())
            else:
                reply = await self._take_reply(head)
                if reply is None or reply.status < 400:
                    return reply
                whole = reply  # some relays send their refusals under 200
            text = error_text(whole.body)
            causes = code_for_error(text)
            again = None
            curable = head.status not in (401, 402, 429) if causes else head.status in (400, 422)
            if outbound and curable and record.attempts < MAX_ATTEMPTS:
                again = await self._after_refusal(outbound, data, causes, text)
            if again is None or again == data:
                return self._diagnosed(whole, causes) if head.status >= 400 else whole
            data, record.reply = again, None
        return data

    async def _prepare(self, body: bytes) -> bytes | Whole:
        host, record = self._host, self.record
        try:
            read = partial(
                host.reader.read,
                self._dialect,
                body,
                scope=record.scope,
                beta=is_beta(record.path),
                off=host.codes_off(body),
            )
            inline = len(body) < INLINE_BYTES
            reading = read() if inline else await self._port.aside(read)
            outbound = self._outbound = Outbound(reading, body)
            record.reading, record.model = reading, reading.request.model_name
            record.stream = reading.request.fields.get("stream") is True
            if not self._mending:
                return body
            if outbound.restorer and outbound.restorer.thread.turns:
                await self._look_up(outbound.restorer)
            if fault := outbound.refusal():
                return self._own_error(400, fault)
            return outbound.body() if inline else await self._port.aside(outbound.body)
        except NotAnObjectError:
            self.record.troubles.append(body_rules.NOT_OBJECT.at("$"))
        except InputError as error:
            fault = body_rules.UNREADABLE.at("$", f"The body cannot be read: {error}.")
            if self._mending:
                return self._own_error(400, fault)
            self.record.troubles.append(fault)
        except Exception as error:
            self._rule_failed(error)
            self._outbound = record.reading = None
        return body

    async def _after_refusal(
        self, outbound: Outbound, refused: bytes, causes: list[Code], error: str
    ) -> bytes | Whole | None:
        """What to send next, if there is anything left to try."""
        try:
            if outbound.restorer and outbound.thinks_after_all(causes):
                await self._look_up(outbound.restorer)
                if (again := outbound.body()) != refused:
                    return again
            # With no wait between: a look-alike request shares these turns, and would reset them.
            while outbound.give_way(causes, error):
                if (again := outbound.body()) != refused:
                    return again
            if not causes and outbound.withdraw_reasoning(error):
                return outbound.body()
        except Exception as failure:
            self._rule_failed(failure)
            return None
        if outbound.restorer and self._host.learn(outbound.original, causes):
            return await self._prepare(outbound.original)
        return None

    def _diagnosed(self, refusal: Whole, causes: list[Code]) -> Whole:
        record = self.record
        reasons = blame(refusal.status, causes, record.findings)
        if self._outbound and self._outbound.restorer is None:
            reasons = for_another_model(reasons)
        record.findings += [each for each in reasons if each not in record.findings]
        if not self._mending:
            return refusal
        return Whole(refusal.status, with_diagnosis(refusal.body, reasons))

    def _note_request(self) -> None:
        record, outbound = self.record, self._outbound
        if outbound is None:
            record.findings = []
        elif self._mending:
            record.findings, record.sent = outbound.findings(), outbound.entries
            record.restored = len(outbound.restorer.restored) if outbound.restorer else 0
        else:
            record.findings, record.sent = outbound.findings_unmended(), outbound.request.as_given
            record.restored = 0

    # Down

    async def _take_reply(self, head: Head) -> Whole | None:
        record, outbound = self.record, self._outbound
        if head.status != 200:
            return Whole(head.status, await self._port.read())
        if record.findings:
            # The upstream is the judge, and it has accepted the request.
            record.findings = [
                replace(each, severity="warning") if each.severity == "error" else each
                for each in record.findings
            ]
        expected = _UNGOVERNED
        if outbound:
            # The DSML scanner is freed only by the collector, and must not keep the body till then.
            self._expected = expected_of(outbound.reading, self._host.options)
            expected = replace(self._expected, is_echo=weakref.proxy(self._expected.is_echo))
        kind = head.content_type.lower()
        if "event-stream" in kind or (record.stream and "json" not in kind):
            self._stream = open_stream(record.dialect, expected)
            record.status = 200
            return None
        body = await self._port.read()
        if record.stream and _EVENTS.match(body):  # a stream, labelled as JSON
            self._stream = open_stream(record.dialect, expected)
            body = self.feed(body) + self.close("closed")
            await self.remember()
            return Whole(200, body)
        try:
            mend = partial(mend_whole, record.dialect, body, expected)
            inline = len(body) < INLINE_BYTES
            status, mended, record.reply = mend() if inline else await self._port.aside(mend)
        except Exception as error:
            self._rule_failed(error)
            return Whole(200, body)
        if status == 200:
            await self.remember()
        return Whole(status, mended)

    def feed(self, chunk: bytes) -> bytes:
        """The bytes to pass on for these; none while a call is held back."""
        stream = self._stream
        if stream is None:
            return chunk
        data = stream.feed(chunk)
        if self.record.first_token is None and stream.started:
            self.record.first_token = self.elapsed()
        if stream.ended:
            if not (stream.started or self._ended):
                self._learn_from(data)
            self._note_end(stream)
        return data

    def _learn_from(self, events: bytes) -> None:
        """A refusal inside a stream comes too late for a retry, but the client's own can work."""
        text = error_text(events)
        if self._outbound and self._mending and reasoning.MISSING in code_for_error(text):
            self._outbound.give_way([reasoning.MISSING], text)

    def close(self, how: Close) -> bytes:
        """The last bytes, once the upstream's stream is over."""
        stream = self._stream
        if stream is None:
            return b""
        data = stream.close(how)
        self._note_end(stream)
        self._stream = None
        self.ends_clearly = stream.notes.mends or stream.reply.complete
        return data

    def _note_end(self, stream: ReplyStream) -> None:
        self.record.reply, self.finished = stream.reply, stream.finished
        if stream.ended and not self._ended:
            self._ended = self.due = True

    async def remember(self) -> None:
        self.due = False
        outbound, reply = self._outbound, self.record.reply
        if outbound and outbound.restorer and reply and self._mending:
            while outbound.lessons:
                await self._save(outbound.lessons.pop())
                self._host.lately.forget()  # it knows no notes
            for turn in reply.turns:
                if turn.finish is not None:
                    await self._save(outbound.restorer.remember(turn, self._host.lately))

    def finish(self) -> Record:
        record, stream = self.record, self._stream
        if stream:
            if not stream.finished:
                stream.abandon()
            record.reply = stream.reply
        record.findings += record.troubles
        if record.reply:
            record.findings += record.reply.findings
            if self._thinking_was_lost():
                record.findings.append(thinking.LOST.at("$"))
        record.seconds = self.elapsed()
        return record

    def _thinking_was_lost(self) -> bool:
        outbound, reply = self._outbound, self.record.reply
        if not (outbound and outbound.restorer and reply and reply.complete and reply.turns):
            return False
        turn = reply.turns[0]
        return (
            turn.reasoning is None
            and not self._host.profile.official
            and bool(outbound.request.asks_for_thinking)
            and thinking.LOST.name not in self._host.options.ignore
            and not any(reasoning.thought_nothing(call.id) for call in turn.calls)
        )

    # Failures

    async def _look_up(self, restorer: Restorer) -> None:
        lately = self._host.lately
        if keys := restorer.wanted(lately.now(self._port.edition()), lately):
            behind = self._port.is_behind()  # also before, as the gap can close meanwhile
            try:
                found = await self._port.load(keys)
            except StoreError as error:
                self._store_failed(error)
                found, behind = {}, True
            if restorer.learn(found, lately.fresh_until(), behind=behind or self._port.is_behind()):
                self._store_failed(StoreError(_BEHIND))

    async def _save(self, write: Write) -> None:
        try:
            await self._port.save(*write)
        except StoreError as error:
            self._store_failed(error)

    def _store_failed(self, error: StoreError) -> None:
        if not any(each.code == upstream.STORE_FAILED.name for each in self.record.troubles):
            self.record.troubles.append(upstream.STORE_FAILED.at("$", subject=str(error)))

    def _rule_failed(self, error: Exception) -> None:
        # The error's own text could quote the traffic.
        message = f"{upstream.RULE_FAILED.summary} It raised {type(error).__name__}."
        self.record.troubles.append(upstream.RULE_FAILED.at("$", message))

    def _own_error(self, status: int, finding: Finding) -> Whole:
        self.record.findings.append(finding)
        body = error_body(self.record.dialect, finding.code, diagnosis([finding]), status=status)
        return Whole(status, body, own=True)
