"""What a rule reports: a `Code` explains a kind of fault, a `Finding` is one case of it."""

from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "info"]
Party = Literal["client", "model", "relay", "host", "seekmend"]

#: Each severity as deepseek-compat-kit's reports write it.
LEVELS = {"error": "ERROR", "warning": "WARN", "info": "INFO"}


class Finding(Struct, frozen=True, gc=False):
    """One fault or one edit.

    `message`, `hint` and `mend` are our own words and numbers, so they may be shown anywhere.
    A name taken from the traffic (a tool, a model, a parameter) goes in `subject`, which logs
    and sanitized files leave out. No field ever holds a prompt, a result, reasoning or a key.
    """

    code: str
    severity: Severity
    party: Party
    path: str
    message: str
    hint: str
    subject: str = ""
    #: What was changed, such as "moved the result". Empty where nothing was.
    mend: str = ""
    #: deepseek-compat-kit's code for the same thing.
    kit_code: str = ""
    #: True where only DeepSeek's own host is known to mind.
    official_only: bool = False


class Code(Struct, frozen=True):
    """A kind of fault. `explain`, the rules page and SARIF's help are all made from this text."""

    name: str
    severity: Severity
    party: Party
    #: One sentence; the message of a finding that gives none.
    summary: str
    #: Why it happens and what seekmend does about it.
    explanation: str
    #: What the user should do.
    hint: str
    #: Regular expressions that find DeepSeek's error for this fault inside any wrapping.
    upstream_errors: tuple[str, ...] = ()
    kit_code: str = ""
    official_only: bool = False

    def at(
        self,
        path: str,
        message: str = "",
        *,
        subject: str = "",
        mend: str = "",
        severity: Severity | None = None,
    ) -> Finding:
        """A finding at a JSON path such as `messages[2].tool_calls[0]`, or `events[7]`."""
        return Finding(
            self.name,
            severity or self.severity,
            self.party,
            path,
            message or self.summary,
            self.hint,
            subject,
            mend,
            self.kit_code,
            self.official_only,
        )
