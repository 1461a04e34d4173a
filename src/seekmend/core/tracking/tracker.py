"""From records to events."""

from hashlib import blake2b

from seekmend.core.record import Record
from seekmend.core.tracking.digests import keyed, pack
from seekmend.core.tracking.event import Event, believable
from seekmend.core.tracking.follower import Follower
from seekmend.core.tracking.outliner import Outliner, reply_tag
from seekmend.core.tracking.visit import Visit
from seekmend.core.wire import digest, encode


class Tracker:
    """The one place that knows which requests make a conversation. Its memory is bounded.
    It serves one thread at a time.

    `key` is a secret for the log's digests. While it stays the same, `diagnose` can follow a
    conversation across restarts and processes.
    """

    def __init__(self, key: bytes, *, logged: bool = False) -> None:
        self._key = blake2b(key).digest()
        self._logged = logged
        self._outliner = Outliner()
        self._follower = Follower()
        self._opened = 0
        self._time = 0.0

    def observe(self, record: Record) -> Event:
        reading, reply, findings = record.reading, record.reply, record.findings
        usage = believable(reply.usage) if reply else None
        # What is new with this request even if the conversation has had its like before.
        own = record.troubles + reply.findings if reply else record.troubles
        digests, self._time = b"", record.time
        if reading and reading.thread:
            outline = self._outliner.outline(reading, record.sent or reading.request.entries)
            tag, distinct = reply_tag(reply.turns[0]) if reply and reply.turns else (b"", False)
            served = record.status == 200
            visit = Visit(record.scope, record.time, outline, served, usage, tag, distinct)
            placed = self._follower.place(visit, self._name)
            if self._logged:
                digests = encode(keyed(pack(visit, placed.kin), self._key))
            if placed.finding and placed.finding.code not in reading.request.setting.off:
                findings, own = [*findings, placed.finding], [*own, placed.finding]
        else:
            key = (record.scope, record.dialect, digest(record.model))
            placed = self._follower.unread(key, self._name)
        conversation = placed.conversation
        fresh = happened = conversation.fresh(findings) if findings else findings
        if own or record.status >= 400:
            anew = {*fresh, *own}
            happened = [each for each in findings if each in anew or each.severity == "error"]
        return Event(
            record.time,
            conversation.id,
            conversation.turns,
            record.path,
            record.dialect,
            record.model,
            record.stream,
            record.status,
            record.attempts,
            record.restored,
            usage,
            record.seconds,
            record.first_token,
            findings,
            fresh,
            placed.lost,
            happened,
            reply is not None and not reply.complete and record.status < 400,
            digests,
        )

    def _name(self) -> str:
        self._opened += 1
        return digest(b"%d %f" % (self._opened, self._time))[:4].hex()
