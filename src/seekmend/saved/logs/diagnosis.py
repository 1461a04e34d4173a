"""What went wrong in a log, in the shape of the kit's report with our own keys added."""

from collections import Counter
from typing import Any

from msgspec import Struct, structs

from seekmend import __version__
from seekmend.core.findings import LEVELS, Finding
from seekmend.core.tracking.event import Event
from seekmend.core.wording import timestamp
from seekmend.saved.logs.reading import Log
from seekmend.saved.logs.step import Step

#: For each code and level, and for each kind of trouble. The counts cover the rest too.
MAX_FINDINGS = 200
MAX_CONVERSATIONS = 500
MAX_CODES = 500

#: A conversation's first cause is its first of the gravest kind.
_WARNED, _COSTLY, _FAULTY, _FAILED = range(4)
_PRIVACY = [
    "This report holds codes, positions and counts: no prompt, result, reasoning or key.",
    "Before you post the log itself, run it through `seekmend sanitize`.",
]


class _Troubled(Struct):
    gravity: int
    cause: dict[str, Any]
    dialect: str
    model: str = ""
    requests: int = 0
    failed: int = 0
    lost: int = 0


class Diagnosis:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._conversations = 0
        self._failed = 0
        self._findings: list[dict[str, Any]] = []
        self._by_code: Counter[tuple[str, str]] = Counter()
        self._troubled: dict[str, _Troubled] = {}
        self._by_gravity: Counter[int] = Counter()

    def add(self, step: Step) -> None:
        event = step.event
        failed = event.failed()
        self._conversations += step.opens
        self._failed += failed
        cause = _cause(event.findings) if failed else None
        for path, finding in step.cited:
            level = _level(finding, cause)
            key = finding.kit_code or finding.code, level
            if key not in self._by_code and len(self._by_code) >= MAX_CODES:
                key = "", level
            self._by_code[key] += 1
            if self._by_code[key] <= MAX_FINDINGS:
                self._findings.append(_described(finding, level, path, step))
            if finding is cause:
                self._blame(step, _FAILED, finding, level)
            elif level == "ERROR":
                self._blame(step, _FAULTY, finding, level)
            elif level == "WARN":
                self._blame(step, _COSTLY if _cost(event, finding) else _WARNED, finding, level)
        if troubled := self._troubled.get(event.conversation):
            troubled.model, troubled.requests = event.model, max(troubled.requests, event.turn)
            troubled.failed += failed
            troubled.lost += event.lost

    def report(self, *, fail_on_warn: bool) -> dict[str, Any]:
        levels = {level for _, level in self._by_code}
        status = "FAIL" if "ERROR" in levels else "WARN" if "WARN" in levels else "PASS"
        troubled = sorted(self._troubled.items(), key=lambda t: (-t[1].gravity, -t[1].lost))
        cures = [each.cause["hint"] for _, each in troubled]
        cures += [each["hint"] for each in self._findings if each["level"] != "INFO"]
        return {
            "tool": "seekmend",
            "version": __version__,
            "report_type": "diagnose",
            "source": self._log.name,
            "generated_at": timestamp(),
            "summary": {
                "status": status,
                **structs.asdict(self._log.counts),
                "findings": self._by_code.total(),
                "conversations": self._conversations,
                "failed_requests": self._failed,
                "skipped_lines": self._log.skipped,
            },
            "gate": {
                "fail_on_warn": fail_on_warn,
                "failed": status == "FAIL" or (fail_on_warn and status == "WARN"),
            },
            "findings": self._findings,
            "codes": [
                {"code": code, "level": level, "count": count}
                for (code, level), count in self._by_code.items()
            ],
            "conversations": [
                {
                    "id": name,
                    "dialect": each.dialect,
                    "model": each.model,
                    "requests": each.requests,
                    "failed_requests": each.failed,
                    "tokens_lost": each.lost,
                    "first_cause": each.cause,
                }
                for name, each in troubled
            ],
            "next_steps": list(dict.fromkeys(cures))[:8]
            or ["If the fault persists, test the endpoint itself with `seekmend probe`."],
            "privacy_notes": _PRIVACY,
        }

    def _blame(self, step: Step, gravity: int, finding: Finding, level: str) -> None:
        event = step.event
        known = self._troubled.get(event.conversation)
        if known and known.gravity >= gravity:
            return
        if not known and self._by_gravity[gravity] >= MAX_CONVERSATIONS:
            return
        self._by_gravity[gravity] += 1
        cause = _described(finding, level, finding.path, step) | {"status": event.status}
        if known:
            known.gravity, known.cause = gravity, cause
        else:
            self._troubled[event.conversation] = _Troubled(gravity, cause, event.dialect)


def _cause(findings: list[Finding]) -> Finding | None:
    """Why a request failed: what the upstream said, else the first fault that was not mended."""

    def weight(finding: Finding) -> tuple[bool, ...]:
        said = finding.code.startswith("UPSTREAM_")
        error = finding.severity == "error"
        return said, error, not finding.mend, error and finding.path == "$"

    return max((each for each in findings if each.severity != "info"), key=weight, default=None)


def _level(finding: Finding, cause: Finding | None) -> str:
    harmless = finding.severity == "error" and finding.mend and finding is not cause
    return "WARN" if harmless else LEVELS[finding.severity]


def _cost(event: Event, finding: Finding) -> bool:
    return event.lost > 0 and finding.code.startswith("CACHE_")


def _described(finding: Finding, level: str, path: str, step: Step) -> dict[str, Any]:
    return {
        "level": level,
        "code": finding.kit_code or finding.code,
        "path": path[:400],
        "message": finding.message[:400],
        "seekmend_code": finding.code,
        "party": finding.party,
        "hint": finding.hint,
        "mend": finding.mend[:400],
        "conversation": step.event.conversation,
        "turn": step.event.turn,
        "line": step.line,
    }
