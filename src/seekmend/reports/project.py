"""The inventory and the doctor's report as Markdown."""

from collections import defaultdict
from typing import Any

from seekmend.reports.markdown import code, escape, table

DOCTOR_FINDINGS = 20
_PATHS_NAMED = 20


def inventory_markdown(inventory: dict[str, Any]) -> str:
    return "\n\n".join(["# DeepSeek inventory", *_sections(inventory, limit=None)]) + "\n"


def doctor_markdown(inventory: dict[str, Any] | None, recipes: list[str]) -> str:
    """`recipes` are Markdown already, each under a second-level heading."""
    parts = ["# seekmend doctor", "This is advice only: no file was changed."]
    if inventory:
        parts += _sections(inventory, limit=DOCTOR_FINDINGS)
    return "\n\n".join([*parts, *(recipe.rstrip() for recipe in recipes)]) + "\n"


def _sections(inventory: dict[str, Any], limit: int | None) -> list[str]:
    summary = inventory["summary"]
    reached = "reached" if summary["scan_limit_reached"] else "not reached"
    facts = {
        "Root": code(inventory["root"]),
        "Generated": inventory["generated_at"],
        "Files scanned": summary["files_scanned"],
        "Scan limit": f"{reached} ({summary['max_files']} files)",
        "Findings": summary["findings"],
        "Warnings": summary["warnings"],
        "DeepSeek references": summary["deepseek_references"],
        "Base URLs": summary["base_urls"],
        "Models": summary["models"],
        "Detected targets": ", ".join(map(code, summary["detected_targets"])) or "none",
    }
    parts = [
        "## Summary",
        inventory["scope"],
        "\n".join(f"- {label}: {value}" for label, value in facts.items()),
        "## Findings",
        table(["Level", "Code", "File", "Line", "Value", "Detail"], _rows(inventory, limit)),
        "## Recommendations",
        "\n".join(
            f"- {escape(advice['message'])} {code(advice['command'])}"
            for advice in inventory["recommendations"]
        ),
    ]
    if skipped := _skipped(inventory):
        parts += ["## Not read", "\n".join(skipped)]
    return parts


def _rows(inventory: dict[str, Any], limit: int | None) -> list[list[object]]:
    # Warnings first and bare mentions last, so that a cut list keeps what matters.
    findings = sorted(
        inventory["findings"],
        key=lambda finding: (finding["level"] != "WARN", finding["code"].endswith("_REFERENCE")),
    )
    rows: list[list[object]] = [
        [
            finding["level"],
            code(finding["code"]),
            code(finding["file"]),
            finding["line"] or "",
            code(finding.get("value") or finding.get("variable") or ""),
            finding["message"],
        ]
        for finding in findings[:limit]
    ]
    if not findings:
        rows.append(["INFO", code("DSK_INV_EMPTY"), "", "", "", "Nothing was found."])
    if left_out := len(findings[len(rows) :]):
        message = f"{left_out} more: seekmend inventory lists them all."
        rows.append(["INFO", code("DSK_INV_TRUNCATED"), "", "", "", message])
    return rows


def _skipped(inventory: dict[str, Any]) -> list[str]:
    by_reason: defaultdict[str, list[str]] = defaultdict(list)
    for item in inventory["skipped"]:
        by_reason[item["reason"]].append(code(item["path"]))
    for ending, count in inventory["skipped_types"].items():
        by_reason["other types of file"].append(f"{code(ending)} ({count})")
    return [
        f"- {escape(reason)}: {', '.join(names[:_PATHS_NAMED])}"
        + (f" and {len(names) - _PATHS_NAMED} more" if len(names) > _PATHS_NAMED else "")
        for reason, names in by_reason.items()
    ]
