"""What both transports share: the settings, the store, and where findings go."""

import logging
from collections.abc import Callable
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from threading import Lock
from typing import Unpack

from seekmend.core.exchange import Host
from seekmend.core.keywords import RuleKeywords, options_from, profile_named, refuse_unknown
from seekmend.core.profiles import profile_for
from seekmend.core.record import Record
from seekmend.core.routes import service_address
from seekmend.core.tracking import Event
from seekmend.reports.live import finding_line
from seekmend.store import DEFAULT_TTL, open_store
from seekmend.store.journal import Journal

logger = logging.getLogger("seekmend")

_TUNING = ("observe", "strict", "dsml", "max_buffer_chars")


class Settings(RuleKeywords, total=False):
    """Each means what the proxy's flag of that name does."""

    profile: str | None
    state: str | PathLike[str] | None
    diagnostics_log: str | PathLike[str] | None
    observe: bool
    strict: bool
    dsml: bool
    max_buffer_chars: int
    #: Called once for each request, when its reply is over.
    on_event: Callable[[Event], object] | None


class Mender:
    def __init__(self, **settings: Unpack[Settings]) -> None:
        refuse_unknown(settings, Settings.__annotations__)
        tuning = {name: value for name, value in settings.items() if name in _TUNING}
        self._options = options_from(settings, **tuning)
        self._profile = profile_named(settings.get("profile") or None)
        state, log = settings.get("state"), settings.get("diagnostics_log")
        self._on_event = settings.get("on_event")
        self._journal = Journal(Path(log) if log else None, logger.warning)
        self._lock = Lock()
        #: A service with many conversations is warned once of each kind of fault.
        self._warned: set[str] = set()
        self.store = open_store(fspath(state) if state else None)
        self.host_at = lru_cache(32)(self._host_at)

    def report(self, record: Record) -> None:
        with self._lock:
            event = self._journal.add(record)
        if event is None:
            return
        for finding in event.fresh:
            is_news = finding.severity != "info" and finding.code not in self._warned
            self._warned.add(finding.code)
            level = logging.WARNING if is_news else logging.INFO
            logger.log(level, "seekmend: %s", finding_line(finding))
        if self._on_event:
            try:
                self._on_event(event)
            except Exception:  # the reply is paid for, so it is not thrown away
                logger.exception("seekmend: on_event failed")

    def close(self) -> None:
        self.store.close()
        self._journal.close()

    def _host_at(self, url: str) -> Host:
        profile = self._profile or profile_for(url)
        return Host(service_address(url), profile, self._options, DEFAULT_TTL)
