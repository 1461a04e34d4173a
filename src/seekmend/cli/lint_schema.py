"""`seekmend lint-schema`"""

import click

from seekmend.core.schema.documents import find_tools
from seekmend.core.schema.routes import lint_tools
from seekmend.files import read_json
from seekmend.reports.schema import render_findings


@click.command("lint-schema")
@click.argument("file")
@click.option("--strict", is_flag=True, help="Treat every tool as strict, marked so or not.")
@click.option("--base-url", metavar="URL", help="Where the tools are sent; strict needs /beta.")
@click.option("--fail-on-warning", "--fail-on-warn", is_flag=True, help="Exit 1 on a warning too.")
@click.pass_context
def command(
    ctx: click.Context, file: str, strict: bool, base_url: str | None, fail_on_warning: bool
) -> None:
    """Say what DeepSeek refuses (ERROR) or silently changes (WARN) in tool schemas.

    FILE holds a schema, a tool, a list of tools, an MCP tools/list result or a request; - is
    standard input. Exits 1 on an error.

    \b
    Example:
      seekmend lint-schema tools.json
      seekmend lint-schema tools.json --strict --base-url https://api.deepseek.com/beta
    """
    tools = find_tools(read_json(file))
    findings = lint_tools(tools, all_strict=strict, base_url=base_url)
    click.echo(render_findings(findings, len(tools)))
    if not strict and not any(tool.strict for tool in tools):
        click.echo("Nothing here is marked strict. Add --strict for the rules of /beta.", err=True)
    failing = ("error", "warning") if fail_on_warning else ("error",)
    ctx.exit(any(finding.severity in failing for finding in findings))
