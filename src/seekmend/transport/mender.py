"""What both transports share: the settings, the store, and where findings go."""

import logging
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from threading import Lock
from typing import TypedDict, Unpack

from seekmend.core.catalog import CODES
from seekmend.core.errors import InputError
from seekmend.core.exchange import Host
from seekmend.core.options import MAX_BUFFER_CHARS, Options
from seekmend.core.profiles import PROFILES, profile_for
from seekmend.core.record import Record
from seekmend.core.routes import service_address
from seekmend.core.tracking import Event
from seekmend.reports.live import finding_line
from seekmend.store import DEFAULT_TTL, open_store
from seekmend.store.journal import Journal

logger = logging.getLogger("seekmend")


class Settings(TypedDict, total=False):
    """Each means what the proxy's flag of that name does."""

    profile: str | None
    state: str | PathLike[str] | None
    diagnostics_log: str | PathLike[str] | None
    ignore: Iterable[str]
    model_aliases: Mapping[str, str]
    match: Iterable[str]
    observe: bool
    strict: bool
    dsml: bool
    max_buffer_chars: int
    #: Called once for each request, when its reply is over.
    on_event: Callable[[Event], object] | None


class Mender:
    def __init__(self, **settings: Unpack[Settings]) -> None:
        if unknown := sorted(settings.keys() - Settings.__optional_keys__):
            raise TypeError(f"there is no setting named {unknown[0]}")
        self._options = Options(
            ignore=frozenset(_words(settings.get("ignore", ()))),
            model_aliases=tuple(settings.get("model_aliases", {}).items()),
            match=_words(settings.get("match", ())),
            observe=settings.get("observe", False),
            strict=settings.get("strict", False),
            dsml=settings.get("dsml", True),
            max_buffer_chars=settings.get("max_buffer_chars", MAX_BUFFER_CHARS),
        )
        if unknown := sorted(self._options.ignore - CODES.keys()):
            raise InputError(f"no rule is named {unknown[0]}")
        profile, state = settings.get("profile"), settings.get("state")
        log = settings.get("diagnostics_log")
        if profile and profile not in PROFILES:
            raise InputError(f"the profile must be one of {', '.join(PROFILES)}")
        self._profile = PROFILES.get(str(profile))
        self._on_event = settings.get("on_event")
        self._journal = Journal(Path(log) if log else None, logger.warning)
        self._lock = Lock()
        self.store = open_store(fspath(state) if state else None)
        self.host_at = lru_cache(32)(self._host_at)

    def report(self, record: Record) -> None:
        with self._lock:
            event = self._journal.add(record)
        if event is None:
            return
        for finding in event.fresh:
            level = logging.INFO if finding.severity == "info" else logging.WARNING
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


def _words(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
