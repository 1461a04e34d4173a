"""What became of one request. The terminal, the log, the page and the metrics are made of these."""

from msgspec import Struct

from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.request.entry import Entry
from seekmend.core.request.reader import Reading
from seekmend.core.streams.reply import Reply, Usage

#: The status of a request whose client hung up before any answer.
HUNG_UP = 499


class Record(Struct, eq=False):
    """It refers to the traffic itself, so whoever receives one keeps none of it."""

    #: When the request came, in seconds since 1970.
    time: float
    #: The client's path, without its query.
    path: str
    dialect: DialectName
    #: Stands for the credential and the upstream.
    scope: bytes
    #: None where the body could not be read.
    reading: Reading | None = None
    #: The history as it last went up: mended, with its reasoning restored.
    sent: list[Entry] = []
    model: str = ""
    stream: bool = False
    #: As the client got it.
    status: int = HUNG_UP
    attempts: int = 0
    #: On the request, then on the upstream's answer.
    findings: list[Finding] = []
    #: Those of them on a body that could not be read, or on a failure of the store or a rule.
    troubles: list[Finding] = []
    #: How many turns got their reasoning back.
    restored: int = 0
    reply: Reply | None = None
    seconds: float = 0.0
    #: Seconds until a stream's first reasoning, text or call.
    first_token: float | None = None

    @property
    def usage(self) -> Usage | None:
        return self.reply.usage if self.reply else None
