"""Text and Markdown for `lint-schema` and `compile-schema`."""

from collections import Counter
from typing import TYPE_CHECKING

from seekmend.core.findings import LEVELS, Finding
from seekmend.core.redact import printable
from seekmend.core.wording import counted
from seekmend.reports.line import headline
from seekmend.reports.markdown import code, fenced, table

if TYPE_CHECKING:
    from seekmend.core.schema.batch import Batch

#: For each kind of change: its verb in the plan, its heading, and what it means.
SECTIONS = {
    "constraint": ("MOVE", "Constraints moved into descriptions", "The way back checks them."),
    "required": ("NULLABLE", "Optional properties", "The way back takes the nulls out."),
    "closed": ("CLOSE", "Closed objects", "The model can give only the properties listed."),
    "encoded": ("ENCODE", "Encodings", "The way back undoes them."),
    "ambiguous": ("NOTE", "Ambiguities", "Here null and absent cannot be told apart."),
    "mended": ("MEND", "Mends", "These keywords were not valid JSON Schema."),
    "annotation": ("DROP", "Annotations", "They constrain nothing."),
}


def render_findings(findings: list[Finding], tools: int) -> str:
    lines = []
    for finding in findings:
        lines.append(f"{LEVELS[finding.severity]} {headline(finding, finding.message)}")
        lines += [f"  seekmend's mend: {finding.mend}"] if finding.mend else []
    lines += dict.fromkeys(f"hint: {f.hint}" for f in findings if f.severity != "info")
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    totals = ", ".join(counted(counts[severity], severity) for severity in LEVELS)
    lines.append(f"{'FAIL' if counts['error'] else 'PASS'} {counted(tools, 'schema')}: {totals}")
    return "\n".join(map(printable, lines))


def render_summary(batch: "Batch") -> str:
    schemas = counted(len(batch.tools), "schema")
    if not batch.changes:
        return f"{schemas}: fit for strict mode already"
    counts = Counter(change.kind for _, change in batch.changes)
    moved = counted(counts["constraint"], "constraint")
    return f"{schemas}: {counted(len(batch.changes), 'change')}; {moved} moved into descriptions"


def render_plan(batch: "Batch") -> str:
    lines = [
        f"{SECTIONS[change.kind][0]} {batch.path(tool, change)}: {batch.sentence(tool, change)}"
        for tool, change in batch.changes
    ]
    if appendix := batch.report()["system_prompt_appendix"]:
        lines += ["system_prompt_appendix:", *appendix.split("\n")]
    return "\n".join(map(printable, [*lines, render_summary(batch)]))


def render_markdown(batch: "Batch") -> str:
    blocks = ["# Strict schema report", f"{render_summary(batch)}."]
    for kind, (_, heading, meaning) in SECTIONS.items():
        changes = [(tool, change) for tool, change in batch.changes if change.kind == kind]
        if rows := [(code(batch.path(*pair)), batch.sentence(*pair)) for pair in changes]:
            blocks += [f"## {heading}", meaning, table(("Path", "Change"), rows)]
    if appendix := batch.report()["system_prompt_appendix"]:
        blocks += ["## System prompt appendix", fenced(appendix, "text")]
    return "\n\n".join(blocks) + "\n"
