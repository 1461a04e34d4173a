"""A finding on one line, as every report for a terminal writes it."""

from seekmend.core.findings import Finding

#: By severity, in the order of a report's counts.
COLOURS = {"error": "red", "warning": "yellow", "info": "cyan"}


def headline(finding: Finding, text: str, subject_chars: int | None = None) -> str:
    """`CODE (KIT_CODE) path: text [subject]`. The caller makes it printable."""
    code = f"{finding.code} ({finding.kit_code})" if finding.kit_code else finding.code
    subject = f" [{finding.subject[:subject_chars]}]" if finding.subject else ""
    return f"{code} {finding.path}".rstrip() + f": {text}{subject}"
