"""The result of checking one saved request or stream."""

from typing import Any, Literal

from msgspec import Struct, to_builtins

from seekmend import __version__
from seekmend.core.findings import Finding


class Report(Struct):
    kind: Literal["request", "stream"]
    source: str
    findings: list[Finding]
    facts: dict[str, Any]

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    @property
    def ok(self) -> bool:
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        errors, warnings = len(self.errors), len(self.warnings)
        infos = len(self.findings) - errors - warnings
        return {
            "tool": "seekmend",
            "version": __version__,
            "kind": self.kind,
            "source": self.source,
            "ok": self.ok,
            "summary": {"errors": errors, "warnings": warnings, "infos": infos},
            "facts": self.facts,
            "findings": [
                {name: value for name, value in to_builtins(finding).items() if value}
                for finding in self.findings
            ],
        }


#: A finding's `line` and `column`, and its `entry` in a file that holds several exchanges.
Place = dict[str, int]
#: A report, and the place of each of its findings.
Located = tuple[Report, list[Place]]
