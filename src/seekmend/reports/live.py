"""Findings on live traffic, as a line of text and as response headers."""

from seekmend.core.findings import Finding
from seekmend.core.record import Record
from seekmend.core.redact import printable
from seekmend.reports.line import headline

_MAX_SUBJECT = 300


def finding_line(finding: Finding) -> str:
    mend = f" Mend: {finding.mend}." if finding.mend else ""
    return printable(headline(finding, finding.message, _MAX_SUBJECT) + mend)


def finding_headers(record: Record) -> dict[str, str]:
    """The first three are deepseek-compat-kit's."""
    findings = record.findings + record.reply.findings if record.reply else record.findings
    codes, on_tools = {}, 0
    for finding in findings:
        codes[finding.code] = True
        on_tools += finding.path.startswith("tools")
    headers = {
        "x-deepseek-compat-kit": "proxy-alpha",
        "x-deepseek-compat-reasoning-injected": str(record.restored),
        "x-deepseek-compat-schema-findings": str(on_tools),
    }
    if codes:
        headers["x-seekmend-findings"] = ", ".join(codes)
    return headers
