"""The findings of one reply, and which rules may act on it."""

from msgspec.structs import replace

from seekmend.core.findings import Code, Finding, Severity
from seekmend.core.streams import codes
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.sse import well_formed

MAX_FINDINGS = 200
#: For one event, one channel's text, the calls, and what waits. See `codes.TOO_LARGE`.
MAX_BYTES = 32 * 2**20
MAX_CALLS, MAX_CHOICES = 1024, 128

_MAX_SUBJECT = 128
_STRING_BYTES = 56
_FAILED = "withheld any call and ended the turn with an error"


class UnreadableError(Exception):
    """The reply cannot be read on from here."""

    def __init__(self, code: Code = codes.TOO_LARGE) -> None:
        self.code = code


class Notes:
    __slots__ = ("event", "expected", "findings", "mends", "remarks", "spent")

    def __init__(self, expected: Expected) -> None:
        self.expected = expected
        #: False where the client gets the upstream's bytes, whatever the rules find.
        self.mends = expected.governed and not expected.options.observe
        self.findings: list[Finding] = []
        #: Valid traits that only a saved stream's report mentions, with where each first showed.
        self.remarks: dict[Code, int] = {}
        #: The number of the event being read; -1 before the first, and in a whole reply.
        self.event = -1
        #: The memory that the deltas of calls take.
        self.spent = 0

    @property
    def path(self) -> str:
        return f"events[{self.event}]" if self.event >= 0 else "reply"

    def report(
        self,
        code: Code,
        message: str = "",
        *,
        subject: str = "",
        mend: str = "",
        severity: Severity | None = None,
    ) -> Finding | None:
        """The finding, or None if the user has switched its rule off."""
        subject = well_formed(subject[:_MAX_SUBJECT])
        return self.add(code.at(self.path, message, subject=subject, mend=mend, severity=severity))

    def fail(self, code: Code, message: str = "", *, subject: str = "") -> Finding | None:
        return self.report(code, message, subject=subject, mend=_FAILED)

    def add(self, finding: Finding) -> Finding | None:
        if finding.code in self.expected.options.ignore:
            return None
        if not self.mends:
            finding = replace(finding, mend="")
        cause = finding.code, finding.message, finding.subject
        is_new = all((each.code, each.message, each.subject) != cause for each in self.findings)
        if is_new and len(self.findings) < MAX_FINDINGS:
            self.findings.append(finding)
        return finding

    def spend(self, texts: list[str]) -> list[str]:
        self.spent += sum(map(len, texts)) + _STRING_BYTES * len(texts)
        if self.spent > MAX_BYTES:
            raise UnreadableError
        return texts

    def remark(self, code: Code) -> None:
        self.remarks.setdefault(code, self.event)
