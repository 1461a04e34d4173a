"""Reports as one SARIF 2.1.0 run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from seekmend import __version__
from seekmend.core.findings import Code, Finding
from seekmend.core.report import Located, Place
from seekmend.reports.text import OFFICIAL_ONLY

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def render_sarif(results: list[Located], problems: list[str], codes: Mapping[str, Code]) -> str:
    """`problems` are the inputs that could not be read."""
    fired = sorted({finding.code for report, _ in results for finding in report.findings})
    notifications = [{"level": "error", "message": _message(problem)} for problem in problems]
    run = {
        "tool": {
            "driver": {
                "name": "seekmend",
                "version": __version__,
                "rules": [_rule(codes[name]) for name in fired],
            }
        },
        "invocations": [
            {"executionSuccessful": not problems, "toolExecutionNotifications": notifications}
        ],
        "columnKind": "unicodeCodePoints",
        "results": [
            _result(finding, fired.index(finding.code), artifact, place)
            for report, places in results
            for artifact in [_artifact(report.source)]
            for finding, place in zip(report.findings, places, strict=True)
        ],
    }
    log = {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2, sort_keys=True) + "\n"


def _rule(code: Code) -> dict[str, Any]:
    return {
        "id": code.name,
        "shortDescription": {"text": code.summary},
        "fullDescription": {"text": code.explanation},
        "help": {"text": f"{code.explanation}\n\n{code.hint}"},
        "defaultConfiguration": {"level": _LEVELS[code.severity]},
    }


def _result(finding: Finding, rule: int, artifact: dict[str, Any], place: Place) -> dict[str, Any]:
    location: dict[str, Any] = {
        "physicalLocation": {
            "artifactLocation": artifact,
            "region": {"startLine": place["line"], "startColumn": place["column"]},
        }
    }
    if finding.path:
        location["logicalLocations"] = [{"fullyQualifiedName": finding.path}]
    notes = (finding.subject, finding.kit_code, finding.official_only and OFFICIAL_ONLY)
    properties = {"party": finding.party, "mend": finding.mend, "kit_code": finding.kit_code}
    return {
        "ruleId": finding.code,
        "ruleIndex": rule,
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message + "".join(f" ({note})" for note in notes if note)),
        "locations": [location],
        "properties": {name: value for name, value in properties.items() if value},
    }


def _message(text: str) -> dict[str, str]:
    # Viewers make `[words](target)` a link, and names from the traffic must stay text.
    return {"text": text.replace("](", "] (")}


def _artifact(source: str) -> dict[str, Any]:
    """Relative to the current folder where it can be, which is what code scanning matches on."""
    if source == "<stdin>":
        return {"uri": "stdin", "description": {"text": "standard input"}}
    path = Path(source)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    if path.is_absolute():
        return {"uri": path.as_uri()}
    return {"uri": quote(path.as_posix(), errors="surrogateescape")}
