"""Which rules a list of tools meets on its way: strict mode's on `/beta`, else the ordinary."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from seekmend.core.errors import InputError
from seekmend.core.findings import Code, Finding
from seekmend.core.schema.documents import Tool, path_of
from seekmend.core.schema.lint import lint_strict
from seekmend.core.schema.loose import mend_schema
from seekmend.core.schema.walk import check_size

IGNORED = Code(
    "STRICT_IGNORED",
    "warning",
    "client",
    "The strict mark is ignored here, so arguments can break the schema.",
    "DeepSeek enforces strict only on /beta, and never in the Messages dialect. Elsewhere it "
    "accepts the mark and does nothing with it.",
    "Use Chat Completions at https://api.deepseek.com/beta, or start the proxy with --strict.",
    kit_code="DSK_SCHEMA_002",
)
MIXED = Code(
    "STRICT_TOOLS_MIXED",
    "error",
    "client",
    "Some tools are strict and others are not.",
    "On /beta, either every tool of a request is strict or none is.",
    'Mark every tool "strict": true, and compile their schemas.',
    (r"Cannot use strict tool with non-strict tool",),
)
CODES = (IGNORED, MIXED)


def lint_tools(tools: list[Tool], *, all_strict: bool, base_url: str | None) -> list[Finding]:
    """With no base URL, a strict tool is held to the rules of both routes."""
    beta = base_url is None or _is_beta(base_url)
    marked = [tool for tool in tools if all_strict or tool.strict]
    enforced = [tool for tool in marked if beta and not tool.in_messages_dialect]
    findings = [IGNORED.at("$")] if len(enforced) < len(marked) else []
    findings += [MIXED.at("$")] if enforced and len(marked) < len(tools) else []
    for tool in tools:
        check_size(tool.schema, path := path_of(tool, tools))
        strict = all_strict or tool.strict
        found = lint_strict(tool.schema, path) if strict else []
        if not (strict and beta) or tool.in_messages_dialect:
            found = [*mend_schema(tool.schema, path)[1], *map(_only_on_beta, found)]
        elif base_url is None:
            refused = {finding.path for finding in found if finding.severity == "error"}
            found += [f for f in mend_schema(tool.schema, path)[1] if f.path not in refused]
        findings += [_naming(tool, finding) for finding in found]
    return findings


def _is_beta(base_url: str) -> bool:
    try:
        parts = urlsplit(base_url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.netloc:
        raise InputError("--base-url must be a URL such as https://api.deepseek.com/beta")
    return "beta" in parts.path.split("/")


def _only_on_beta(finding: Finding) -> Finding:
    return replace(finding, severity="info", message=f"Only on /beta: {finding.message}")


def _naming(tool: Tool, finding: Finding) -> Finding:
    return replace(finding, subject=": ".join(filter(None, (tool.name, finding.subject))))
