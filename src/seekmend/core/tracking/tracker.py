"""From records to events."""

from seekmend.core.record import Record
from seekmend.core.tracking.event import Event


class Tracker:
    def __init__(self, key: bytes, *, logged: bool = False) -> None:
        self._key = key
        self._logged = logged

    def observe(self, record: Record) -> Event:
        return Event(
            record.time,
            record.scope[:4].hex(),
            1,
            record.path,
            record.dialect,
            record.model,
            record.stream,
            record.status,
            record.attempts,
            record.restored,
            record.usage,
            record.seconds,
            record.first_token,
            record.findings,
            record.findings,
        )
