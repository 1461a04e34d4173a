"""From network chunks to events. Runs of like deltas are dealt with here, and never decoded."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate

from seekmend.core.findings import Code
from seekmend.core.streams import codes, runs, sse
from seekmend.core.streams.calls import Fragments
from seekmend.core.streams.channels import markup_start
from seekmend.core.streams.notes import MAX_BYTES, Notes, UnreadableError
from seekmend.core.streams.outbox import Event, Outbox
from seekmend.core.streams.runs import decode_string
from seekmend.core.streams.text import Text

#: After a larger chunk, the next is not expected to be one event.
_ONE_EVENT_BYTES = 1024
_MAX_LOOSE = 256
#: A token that may start markup is read together with the next, which nearly always rules that out.
_TOKEN_CHARS = 5


class EventReader(ABC):
    __slots__ = (
        "_blind",
        "_loose",
        "_outbox",
        "_partial",
        "_quick",
        "_run",
        "_stopped",
        "_target",
        "_undecided",
        "_withheld",
        "notes",
    )

    #: Where the run's strings go.
    _target: Text | Fragments

    def __init__(self, notes: Notes, outbox: Outbox) -> None:
        self.notes, self._outbox = notes, outbox
        #: The rest of the reply is not read: it is dropped, or passed on if `_blind`.
        self._stopped = self._blind = False
        self._partial = bytearray()
        self._run: runs.Run | None = None
        #: The run, while the next chunk starts an event.
        self._quick: runs.Run | None = None
        #: Its deltas that came a chunk each, and are not yet counted or in `_target`.
        self._loose: list[str] = []
        #: In a run of a call's deltas, their events.
        self._withheld: list[bytes] | None = None
        #: In a run of text, the event of the last, if that has not gone out.
        self._undecided = b""

    def feed(self, chunk: bytes) -> bytes:
        """What to send on for this chunk of the upstream's body."""
        # A live model sends an event a chunk, and then every call from here counts.
        run, loose = self._quick, self._loose
        if run is None or len(loose) == _MAX_LOOSE:
            return self._feed_slowly(chunk)
        if run.is_numbered:
            run.move_to(self.notes.event + len(loose) + 1)
        string = chunk[run.inside]
        if string.join(run.ends) != chunk:
            return self._feed_slowly(chunk)
        try:
            text = decode_string(string)
        except sse.FAULTS:
            return self._feed_slowly(chunk)
        if self._withheld is not None:
            self._withheld.append(chunk)
            chunk = b""
        elif "<" in text or self._undecided:
            return self._feed_angled(chunk, text)
        loose.append(text)
        return chunk

    def _feed_angled(self, chunk: bytes, text: str) -> bytes:
        before = self._undecided
        if markup_start(self._loose[-1] + text if before else text) < 0:
            self._undecided, chunk = b"", before + chunk
        elif not before and len(text) <= _TOKEN_CHARS:
            self._undecided, chunk = chunk, b""
        else:
            return self._feed_slowly(chunk)
        self._loose.append(text)
        return chunk

    def _feed_slowly(self, chunk: bytes) -> bytes:
        if self._stopped:
            return chunk if self._blind else b""
        self._read(self._settle_loose() + chunk if self._loose else chunk)
        self._quick = self._withheld = None
        if self._run and not self._partial and len(chunk) < _ONE_EVENT_BYTES:
            if type(self._target) is Text:
                self._quick = self._run
            elif self.notes.mends:
                self._quick, self._withheld = self._run, []
        return self._outbox.take()

    def _settle_loose(self) -> bytes:
        """Gives the event that is still to be read, if any."""
        loose, undecided = self._loose, self._undecided
        if loose:
            texts = loose[:-1] if undecided else loose
            self.notes.event += len(texts)
            try:
                if isinstance(self._target, Text):
                    self._target.add("".join(texts))
                else:
                    self._withhold(self._target, texts, b"".join(self._withheld or ()))
                    self.notes.spend(texts)
            except UnreadableError:
                pass  # The next delta meets the same limit, where it can be reported.
            self._loose, self._undecided = [], b""
        return undecided

    def _read_rest(self) -> None:
        """At the body's end. A last event without its blank line counts if it is whole."""
        rest = self._settle_loose() + self._partial
        if not rest:
            return
        self._run = None
        self._partial.clear()
        self._read(rest)
        rest, ready = bytes(self._partial), self._outbox.ready
        self._partial.clear()
        before, data = len(ready), (sse.parse(rest)[1] or rest).strip()
        with suppress(ValueError):
            if data == sse.DONE or type(sse.read_json(data)) is dict:
                self._read(rest + b"\n\n")
        if not self.notes.mends:
            ready[before:] = [rest]

    def _read(self, data: bytes) -> None:
        if partial := self._partial:
            is_open = b"\n\n" not in data and not sse.event_end(partial[-sse.OVERLAP :] + data, 0)
            if is_open and len(partial) <= MAX_BYTES:
                partial += data
                return
            data = b"".join((partial, data))
            partial.clear()
        find_end = sse.event_end if sse.CR in data else sse.lf_event_end
        at, size, raw = 0, len(data), b""
        try:
            while at < size and not self._stopped:
                if self._run and (end := self._read_run(self._run, data, at)) > at:
                    at = end
                elif end := find_end(data, at):
                    self._read_event(raw := data[at:end])
                    at, raw = end, b""
                elif size - at > MAX_BYTES:
                    raise UnreadableError
                else:
                    partial += data[at:]
                    return
        except UnreadableError as error:
            self._give_up(error.code)
            self._pass_unread()
        except Exception as error:
            self.notes.report(codes.UNREAD, subject=type(error).__name__)
            self._pass_unread()
        if self._blind:
            was_put = self._outbox.last and self._outbox.last.raw is raw
            self._outbox.ready.append(data[at + len(raw) if was_put else at :])

    def _pass_unread(self) -> None:
        if not self._stopped:
            self._outbox.release()
            self._stop(blind=True)

    def _read_run(self, run: runs.Run, data: bytes, at: int) -> int:
        number, target = self.notes.event + 1, self._target
        texts, end = run.read(data, at, number)
        if not texts:
            return at
        if isinstance(target, Fragments):
            self._withhold(target, self.notes.spend(texts), data[at:end])
        else:
            joined = "".join(texts)
            if (start := markup_start(joined)) >= 0:
                plain = bisect_right(list(accumulate(map(len, texts))), start)
                if not plain and len(texts) == 1 and len(joined) <= _TOKEN_CHARS:
                    if sse.event_end(data, end):
                        return at
                    self._partial += data[at:]
                    return len(data)
                texts, end = run.read(data, at, number, plain) if plain else ([], at)
                joined = "".join(texts)
            target.add(joined)
            self._outbox.ready.append(data[at:end])
        self.notes.event += len(texts)
        return end

    def _withhold(self, call: Fragments, texts: list[str], raw: bytes) -> None:
        call.pieces += texts
        self._outbox.put(Event(raw, call=True, waits=True, plain=True))

    def _expect_more(self, event: Event, target: Text | Fragments, key: str, text: str) -> None:
        if number := self.notes.event:  # The first event has the role too, so no other is like it.
            self._run, self._target = runs.learn(event.raw, key, text, number), target

    def _stop(self, *, blind: bool = False) -> None:
        self._stopped, self._blind, self._run, self._quick = True, blind, None, None
        self._outbox.detach()

    @abstractmethod
    def _read_event(self, raw: bytes) -> None:
        """Any event that is not part of a run."""

    @abstractmethod
    def _give_up(self, code: Code) -> None:
        """A limit is passed. Unless this stops the stream, the rest goes on unread."""
