"""A request and its conversation, as far as the tracker remembers them."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.streams.reply import Usage
from seekmend.core.tracking.outline import Outline

#: Past this many, a conversation's findings are told apart by their code alone.
MAX_TOLD = 64


class Conversation(Struct, gc=False):
    id: str
    turns: int = 0
    told: set[int] = set()

    def fresh(self, findings: list[Finding]) -> list[Finding]:
        """Those that are new to it. One fault at several turns of the history counts once."""
        told, fresh = self.told, []
        for finding in findings:
            tool = finding.path if finding.path.startswith("tools") else ""
            key = hash((finding.code, finding.severity, finding.subject, tool))
            if key not in told and len(told) >= MAX_TOLD:
                key = hash(finding.code)
            if key not in told:
                told.add(key)
                fresh.append(finding)
        return fresh


class Landmarks(NamedTuple):
    """A later request that holds none of these is no kin."""

    #: The identities of the history's first and last part, and of its last turn.
    first: bytes
    last: bytes
    spoken: bytes
    reply: bytes


class Visit(Struct, eq=False, gc=False):
    scope: bytes
    time: float
    outline: Outline
    #: The upstream took the prompt, so it may have cached it.
    served: bool
    usage: Usage | None
    #: The tag of its reply, and whether that alone is enough to know the reply by.
    reply: bytes
    distinct: bool

    # What the follower adds.
    conversation: Conversation | None = None
    turn: int = 0
    key: Hashable = None
    #: The earlier request of the conversation that it was compared with, while that is kept.
    parent: "Visit | None" = None
    #: Worked out once they are needed.
    landmarks: Landmarks | None = None
