"""Probe reports on disk, ours or deepseek-compat-kit's, and how two of them compare."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.files import read_json, shareable
from seekmend.probe.target import showable

FORMAT_VERSION = "0.1"
RANKS = {"FAIL": 1, "WARN": 2, "PASS": 3}


class NotAReport(InputError):
    """JSON of some other kind."""


class Summary(Struct):
    capabilities: dict[str, str]
    status: str | None = None


class Comparison(Struct):
    status: str | None = None


class SavedReport(Struct):
    summary: Summary
    source: str = ""
    name: str | None = None
    generated_at: str | None = None
    endpoint: str | None = None
    profile: str | None = None
    model: str | None = None
    checks_requested: list[str] | None = None
    baseline: Comparison | None = None


def read_report(name: str | Path) -> SavedReport:
    fields = read_json(name)
    summary = fields.get("summary") if isinstance(fields, dict) else None
    if not isinstance(summary, dict) or "capabilities" not in summary:
        raise NotAReport(f"{name}: not a probe report: it has no summary.capabilities")
    try:
        report = msgspec.convert(fields | {"source": shareable(Path(name))}, SavedReport)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{name}: a damaged probe report: {error}") from None
    report.endpoint = report.endpoint and showable(report.endpoint)
    return report


def compare(baseline: SavedReport, capabilities: dict[str, str]) -> dict[str, Any]:
    """Only what both runs tested can have changed."""
    groups: dict[str, list[dict[str, str]]] = {
        "regressions": [],
        "improvements": [],
        "unchanged": [],
    }
    for capability, current in capabilities.items():
        previous = baseline.summary.capabilities.get(capability, "")
        if previous in RANKS and current in RANKS:
            rise = RANKS[current] - RANKS[previous]
            group = "unchanged" if not rise else "improvements" if rise > 0 else "regressions"
            groups[group].append(
                {"capability": capability, "previous": previous, "current": current}
            )
    status = "IMPROVED" if groups["improvements"] else "UNCHANGED"
    return {
        "path": baseline.source,
        "generated_at": baseline.generated_at,
        "endpoint": baseline.endpoint,
        "status": "REGRESSED" if groups["regressions"] else status,
        **groups,
    }
