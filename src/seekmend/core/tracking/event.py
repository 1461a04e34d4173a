"""One request as the terminal, the log, `diagnose`, the page and the metrics see it."""

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.record import HUNG_UP
from seekmend.core.streams.reply import Usage

_COUNT_BITS = 32


class Event(Struct, gc=False):
    """Holds no prompt, result, reasoning or key, so it may be kept.

    Live, `path`, `model` and a finding's `subject` and `path` can hold names from the traffic:
    show them as text. The log leaves them out.
    """

    #: When the request came, in seconds since 1970.
    time: float
    #: Eight hex digits, the same for every request of a conversation.
    conversation: str
    #: Its place in the conversation, from 1.
    turn: int
    path: str
    dialect: DialectName
    model: str
    stream: bool
    status: int
    attempts: int = 1
    #: How many turns got their reasoning back.
    restored: int = 0
    usage: Usage | None = None
    seconds: float = 0.0
    first_token: float | None = None
    #: The record's findings, then the `CACHE_` ones.
    findings: list[Finding] = []
    #: Those not reported before in this conversation.
    fresh: list[Finding] = []
    #: Prompt tokens that were billed as a miss because this request broke the prefix.
    lost: int = 0
    #: Those that came about in this exchange, such as a third leaked call or cache break. A fault
    #: that only stays in the history is left out after its first turn.
    happened: list[Finding] = []
    #: The status was below 400, but the reply ended in an error.
    broken: bool = False
    #: The digests for the log, as JSON. Only a tracker with `logged=True` fills it.
    outline: bytes = b""

    def failed(self) -> bool:
        """A stream that stops through nobody's fault was stopped by the client."""
        if self.status >= 400:
            return self.status != HUNG_UP
        return self.broken and any(map(spoils_reply, self.findings))


def spoils_reply(finding: Finding) -> bool:
    return finding.severity == "error" and finding.party != "client"


def believable(usage: Usage | None) -> Usage | None:
    """One negative or absurd count from a host would spoil every sum for good."""
    if usage is None or (usage.prompt | usage.output | (usage.cache_hit or 0)) >> _COUNT_BITS:
        return None
    return usage
