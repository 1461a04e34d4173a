"""What came back for one request, and what any check makes of a reply that it cannot use."""

import re
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.findings import Finding
from seekmend.core.streams.reply import Reply, Turn

Status = Literal["PASS", "WARN", "FAIL", "SKIP"]

#: Why a check could not see its feature, and what to do about it.
CAUSES = {
    "key": "The key was refused. Check it, and name its variable with --api-key-env.",
    "balance": "The account has no balance.",
    "rate_limit": "The endpoint is limiting requests. Try again later, or with fewer --checks.",
    "model": "The endpoint does not serve this model. Name one that it does with --model.",
    "not_found": "There is no such route. Check the base URL, and whether it needs /v1.",
    "redirect": "The endpoint redirects, and the probe never follows. Give the final URL.",
    "refused": "The endpoint refused the request.",
    "server": "The endpoint answered with a server error.",
    "timeout": "There was no whole reply in time. Raise --timeout-ms for a slow model.",
    "network": "The connection failed. Check the URL, and HTTPS_PROXY if you need one.",
    "tls": "The TLS handshake failed. For a private CA, set SSL_CERT_FILE.",
    "too_large": "The reply was far larger than the request allows.",
    "bad_reply": "The reply is unusable.",
    "token_limit": "The model used up the probe's small token limit before it answered.",
}
#: These say nothing of the feature: the request never reached the model.
BLOCKING = ("key", "balance", "rate_limit", "model")
_STATUS_CAUSES = {401: "key", 402: "balance", 403: "key", 429: "rate_limit"}
_UNKNOWN_MODEL = re.compile(
    r"supported API model names|model_not_found|(invalid|unknown|valid|no such) model"
    r"|model\b.{0,200}?\bnot (exist|found)",
    re.IGNORECASE,
)


class Verdict(Struct):
    status: Status
    notes: list[str] = []
    #: Whether the proxy closes the gap. None where there is no gap.
    proxy_mends: bool | None = None
    #: A key of `CAUSES`, where the fault is not the feature's own.
    cause: str | None = None
    #: The codes of the reply rules that fired.
    findings: list[str] = []
    facts: dict[str, Any] = {}
    #: What the proxy needs in order to close the gap.
    proxy_flags: tuple[str, ...] = ()


class Settled(Exception):
    """Ends a check early with its verdict."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Exchange(Struct):
    status: int | None = None
    #: A key of `CAUSES`; None for a 2xx that was read to its end.
    cause: str | None = None
    #: Never shown: an error can quote the key.
    body: bytes = b""
    streamed: bool = False
    first_token_ms: int | None = None
    #: The reply as it came, and as a client of the proxy would get it.
    seen: Reply | None = None
    mended: Reply | None = None

    @property
    def refused(self) -> bool:
        return self.cause == "refused"

    @property
    def findings(self) -> list[Finding]:
        found = self.seen.findings if self.seen else []
        return [finding for finding in found if finding.severity != "info"]

    def require_answer(self) -> None:
        if not self.cause:
            return
        note = f"HTTP {self.status}. " * bool(self.status) + CAUSES[self.cause]
        if self.cause in BLOCKING:
            raise Settled(Verdict("SKIP", [note], cause=self.cause))
        status: Status = "WARN" if self.cause in ("refused", "not_found", "redirect") else "FAIL"
        raise Settled(Verdict(status, [note], False, self.cause))

    def turn(self) -> Turn:
        """The assistant's turn, if no rule has anything against it."""
        self.require_answer()
        if not (self.seen and self.seen.complete and self.seen.turns):
            raise Settled(self.faulted(self.findings, "FAIL"))
        turn = self.seen.turns[0]
        if turn.finish in ("length", "max_tokens", "max_output_tokens"):
            raise Settled(Verdict("SKIP", [CAUSES["token_limit"]], cause="token_limit"))
        if self.findings:
            is_error = any(finding.severity == "error" for finding in self.findings)
            raise Settled(self.faulted(self.findings, "FAIL" if is_error else "WARN"))
        return turn

    def through_proxy(self) -> "Exchange":
        """As a client of the proxy would have had it."""
        if not self.mended:
            return self
        left = [finding for finding in self.mended.findings if not finding.mend]
        return replace(self, seen=replace(self.mended, findings=left))

    def turn_with_calls(self) -> Turn:
        """For checks that a mendable flaw in a native call says nothing about."""
        native = self.seen and any(turn.calls for turn in self.seen.turns)
        usable = self.mended and self.mended.complete
        return (self.through_proxy() if native and usable else self).turn()

    def faulted(self, findings: list[Finding], status: Status) -> Verdict:
        notes = {finding.code: f"{finding.code}: {finding.message}" for finding in findings}
        return Verdict(
            status, list(notes.values()) or [CAUSES["bad_reply"]], False, "bad_reply", list(notes)
        )


def cause_of(status: int, body: bytes) -> str | None:
    if status < 300:
        return None
    if status < 400:
        return "redirect"
    if status in _STATUS_CAUSES:
        return _STATUS_CAUSES[status]
    if status >= 500:
        return "server"
    if _UNKNOWN_MODEL.search(body[:4096].decode(errors="replace")):
        return "model"
    return "not_found" if status in (404, 405) else "refused"
