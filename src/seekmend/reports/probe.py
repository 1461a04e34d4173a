"""A probe report for the terminal and as Markdown."""

from collections.abc import Iterator
from typing import Any

from click import style

from seekmend.core.redact import printable
from seekmend.reports.markdown import code, escape, fenced, table

STATUS_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "red"}
_PROXY = {True: "The proxy mends this.", False: "The proxy cannot mend this.", None: ""}


def result_line(result: dict[str, Any]) -> str:
    words = " ".join([*result["notes"], _PROXY[result["proxy_mends"]]])
    return f"{_coloured(result['status'])} {result['capability']:<24} {printable(words)}".rstrip()


def summary_text(report: dict[str, Any]) -> str:
    lines = [f"{_coloured(report['summary']['status'])} {_counts(report)}"]
    lines += map(printable, _conclusions(report))
    if not report["summary"]["nothing_tested"]:
        lines += ["Proxy for this endpoint:", f"  {printable(report['proxy_command'])}"]
    return "\n".join(lines) + "\n"


def probe_markdown(report: dict[str, Any]) -> str:
    return "\n\n".join(_sections(report)) + "\n"


def _coloured(status: str) -> str:
    return style(status, STATUS_COLOURS.get(status), bold=True)


def _counts(report: dict[str, Any]) -> str:
    names = ("passed", "warned", "failed", "skipped")
    return ", ".join(f"{report['summary'][name]} {name}" for name in names)


def _conclusions(report: dict[str, Any]) -> Iterator[str]:
    if reason := report["summary"]["nothing_tested"]:
        yield f"Nothing could be tested. {reason}"
        return
    for mended, title in (True, "The proxy mends"), (False, "The proxy cannot mend"):
        if gaps := [c["capability"] for c in report["checks"] if c["proxy_mends"] is mended]:
            yield f"{title}: {', '.join(gaps)}."
    if baseline := report.get("baseline"):
        changes = [
            f"{change['capability']} {change['previous']} to {change['current']}"
            for change in baseline["regressions"] + baseline["improvements"]
        ]
        detail = ", ".join(changes) or f"{len(baseline['unchanged'])} compared"
        yield f"Against {baseline['path']}: {baseline['status']} ({detail})."


def _sections(report: dict[str, Any]) -> Iterator[str]:
    auth, guidance = report["auth"], report["profile_guidance"]
    yield f"# Probe of {escape(report['name'] or report['endpoint'])}"
    yield f"**{report['summary']['status']}**: {_counts(report)}. {report['scope']}"
    yield from map(escape, _conclusions(report))
    yield table(
        ["Setting", "Value"],
        [
            ["Endpoint", code(report["endpoint"])],
            ["Model", code(report["model"])],
            ["Profile", report["profile"]],
            ["Key", f"from {auth['api_key_env']}" if auth["api_key_present"] else "none"],
            ["Extra headers", ", ".join(report["extra_headers"]["names"]) or "none"],
            ["Requests sent", report["requests_sent"]],
            ["Generated", report["generated_at"]],
        ],
    )
    for note in report["endpoint_diagnostics"]:
        yield f"{note['level']} {code(note['code'])}: {note['message']}"
    yield "## Checks"
    yield table(
        ["Check", "Status", "HTTP", "ms", "Proxy mends", "Notes"],
        [
            [
                code(check["capability"]),
                check["status"],
                check["http_status"] or "",
                check["duration_ms"],
                {True: "yes", False: "no", None: ""}[check["proxy_mends"]],
                " ".join(check["notes"]) or check["description"],
            ]
            for check in report["checks"]
        ],
    )
    gaps = [check for check in report["checks"] if check["proxy_mends"] is not None]
    if gaps and not report["summary"]["nothing_tested"]:
        yield "## Gaps"
        yield "\n".join(
            f"- {code(gap['capability'])}: {escape(gap['impact'])} {escape(gap['recommendation'])}"
            for gap in gaps
        )
    yield f"## Advice: {guidance['name']}"
    hints = [guidance["endpoint_hint"], guidance["strict_schema_hint"]]
    yield "\n".join(
        f"- {line}" for line in hints + guidance["known_risks"] + guidance["next_steps"]
    )
    yield "## Proxy for this endpoint"
    yield fenced(printable(report["proxy_command"]), "sh")
