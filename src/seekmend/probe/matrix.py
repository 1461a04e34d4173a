"""Many probe reports side by side, and the gates on them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seekmend.core.errors import InputError
from seekmend.core.wording import timestamp
from seekmend.probe.catalog import CHECKS
from seekmend.probe.saved import FORMAT_VERSION, RANKS, NotAReport, SavedReport, read_report


def collect_reports(names: Iterable[str]) -> list[SavedReport]:
    reports = [
        report
        for name in names
        for report in (_in_folder(Path(name)) if Path(name).is_dir() else [read_report(name)])
    ]
    if not reports:
        raise InputError("found no probe report; make one with `seekmend probe --out FILE`")
    return reports


def _in_folder(folder: Path) -> Iterator[SavedReport]:
    # A file that is not JSON is an error: it may be the torn report of the endpoint that failed.
    for path in sorted(folder.glob("*.[jJ][sS][oO][nN]")):
        if path.is_file() and not path.name.startswith("."):
            with suppress(NotAReport):
                yield read_report(path)


def build_matrix(
    reports: list[SavedReport],
    required: list[str],
    *,
    require_tested: bool = False,
    fail_on_fail: bool = False,
    fail_on_warn: bool = False,
    fail_on_regression: bool = False,
) -> dict[str, Any]:
    """With `require_tested`, each report must also pass whatever else it tested."""
    rows = [_row(report, required, require_tested) for report in reports]
    counts = Counter(row["status"] for row in rows)
    return {
        "version": FORMAT_VERSION,
        "generated_at": timestamp(),
        "gate": {
            "fail_on_fail": fail_on_fail,
            "fail_on_warn": fail_on_warn,
            "fail_on_regression": fail_on_regression,
            "required_capabilities": required,
        },
        "summary": {
            "reports": len(rows),
            "passed": counts["PASS"],
            "warned": counts["WARN"],
            "failed": counts["FAIL"],
            "unknown": counts["UNKNOWN"],
            "regressed": sum(row["baseline_status"] == "REGRESSED" for row in rows),
            "required_failures": sum(len(row["required_failures"]) for row in rows),
        },
        "reports": rows,
    }


def _row(report: SavedReport, required: list[str], require_tested: bool) -> dict[str, Any]:
    tested = report.summary.capabilities
    capabilities = {c.name: tested[c.name] for c in CHECKS if c.name in tested} | tested
    return {
        "source": report.source,
        "name": report.name or Path(report.source).name,
        "generated_at": report.generated_at,
        "endpoint": report.endpoint,
        "profile": report.profile,
        "model": report.model,
        "checks_requested": report.checks_requested or list(capabilities),
        "status": report.summary.status if report.summary.status in RANKS else "UNKNOWN",
        "capabilities": capabilities,
        "required_failures": [
            {"capability": name, "status": capabilities.get(name, "MISSING")}
            for name in dict.fromkeys([*required, *(tested if require_tested else ())])
            if capabilities.get(name) != "PASS"
        ],
        "baseline_status": (report.baseline.status if report.baseline else None) or "none",
    }


def failed_gates(matrix: dict[str, Any]) -> list[str]:
    """The flags whose gates failed."""
    gate, summary = matrix["gate"], matrix["summary"]
    gates = {
        "--require": summary["required_failures"],
        "--fail-on-fail": gate["fail_on_fail"] and summary["failed"],
        "--fail-on-warn": gate["fail_on_warn"] and summary["failed"] + summary["warned"],
        "--fail-on-regression": gate["fail_on_regression"] and summary["regressed"],
    }
    return [flag for flag, failed in gates.items() if failed]
