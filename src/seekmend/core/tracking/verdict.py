"""Whose miss it was and what it cost, by the upstream's own figures."""

from msgspec.structs import replace

from seekmend.core.findings import Finding
from seekmend.core.streams.reply import Usage
from seekmend.core.tracking import codes
from seekmend.core.tracking.difference import Difference, user_difference
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.tracking.visit import Visit

#: DeepSeek keeps a prefix "for hours or days".
EXPIRY_SECONDS = 2 * 3600
#: The cache works in blocks, so a small miss is usual.
NOTABLE_TOKENS = 1024
#: After this many total misses on sound prompts, and no hit ever, a host is taken to have no cache.
MISSES_WITHOUT_CACHE = 3
_CACHES = -1

#: The finding, if any, and the tokens lost through the client.
Verdict = tuple[Finding | None, int]


def tokens_missed(before: Usage | None, now: Usage | None) -> int | None:
    """How much of the earlier prompt was billed as a miss. None if the host does not say."""
    if before is None or now is None or now.cache_hit is None:
        return None
    return max(min(before.prompt, now.prompt) - now.cache_hit, 0)


def with_cost(finding: Finding, missed: int | None) -> Finding:
    if missed is None:
        return finding
    if not missed:
        return replace(finding, severity="info", message=f"{finding.message} No hit was lost.")
    return replace(finding, message=f"{finding.message} {missed:,} tokens missed the cache.")


class Judge:
    def __init__(self) -> None:
        #: By scope and model: its total misses so far, or `_CACHES`.
        self._hosts: Shelf[int] = Shelf(1024)

    def verdict(
        self, old: Visit, new: Visit, difference: Difference | None, whole: bool
    ) -> Verdict:
        """`whole` says that the new prompt was meant to contain all of the old one."""
        missed = tokens_missed(old.usage, new.usage)
        if missed is None or new.usage is None:
            return (difference.finding if difference else None), 0
        hit, host = new.usage.cache_hit or 0, (new.scope, new.outline.settings.model)
        misses = self._hosts.get(host) or 0
        if hit and misses != _CACHES:
            self._hosts.put(host, misses := _CACHES)
        notable = whole and missed >= NOTABLE_TOKENS and missed > hit
        if not hit and new.time - old.time > EXPIRY_SECONDS:
            return (with_cost(codes.EXPIRED.at("$"), missed) if notable else None), 0
        if notable:
            difference = difference or user_difference(old.outline, new.outline)
        if difference:
            lost = 0 if misses >= MISSES_WITHOUT_CACHE else missed
            return with_cost(difference.finding, lost), lost
        if not notable:
            return None, 0
        if misses != _CACHES:
            self._hosts.put(host, misses := misses + 1)
        code = codes.UNAVAILABLE if misses >= MISSES_WITHOUT_CACHE else codes.MISSED
        return with_cost(code.at("$"), missed), 0
