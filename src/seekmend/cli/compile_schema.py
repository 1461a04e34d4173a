"""`seekmend compile-schema`"""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from seekmend.core.errors import InputError
from seekmend.core.redact import printable
from seekmend.core.schema.batch import Batch, restore_call
from seekmend.core.schema.documents import find_tools
from seekmend.core.schema.exact import read_exactly
from seekmend.files import read_json, read_text, replacing
from seekmend.reports.schema import render_markdown, render_plan, render_summary

OUTPUT = click.Path(dir_okay=False)


@click.command("compile-schema")
@click.argument("file", required=False)
@click.option("-i", "--input", "named", metavar="FILE", help="The same as FILE.")
@click.option("-o", "--out", type=OUTPUT, help="Write here, not to standard output.")
@click.option("--report", type=OUTPUT, help="Write the changes as JSON.")
@click.option("--markdown", "--out-md", type=OUTPUT, help="Write the changes as Markdown.")
@click.option("--dry-run", is_flag=True, help="Print the changes and write nothing.")
@click.option("--check", is_flag=True, help="Like --dry-run, and exit 1 if a change is needed.")
@click.option(
    "--restore",
    metavar="ARGUMENTS",
    help="Turn the model's arguments in this file back into the shape of FILE, the original, "
    "and exit 1 if they break it.",
)
@click.option("--tool", metavar="NAME", help="With --restore: whose arguments they are.")
@click.pass_context
def command(
    ctx: click.Context,
    file: str | None,
    named: str | None,
    out: str | None,
    report: str | None,
    markdown: str | None,
    dry_run: bool,
    check: bool,
    restore: str | None,
    tool: str | None,
) -> None:
    """Compile tool schemas for strict mode, or take the model's arguments back.

    FILE holds a schema, a tool, a list of tools, an MCP tools/list result or a request; - is
    standard input. The output keeps the wrapper.

    \b
    Example:
      seekmend compile-schema tools.json -o strict.json --report report.json
      seekmend compile-schema tools.json --restore arguments.json --tool search
    """
    if not (source := file or named) or (file and named):
        raise click.UsageError("name one input file, as FILE or with --input")
    if restore and (report or markdown or dry_run or check or restore == source == "-"):
        raise click.UsageError("--restore takes only --tool and --out, and one standard input")
    if tool and not restore:
        raise click.UsageError("--tool goes with --restore")
    if restore:
        ctx.exit(_restore(source, restore, tool, out))
    batch = Batch(read_json(source))
    if dry_run or check:
        click.echo(render_plan(batch))
        ctx.exit(check and bool(batch.changes))
    reports = [(report, _as_json(batch.report()))] if report else []
    reports += [(markdown, render_markdown(batch))] if markdown else []
    if any(Path(name).resolve() == Path(source).resolve() for name, _ in reports):
        raise click.UsageError("a report would overwrite the input")
    _write(batch.document, out, reports)
    click.echo(render_summary(batch), err=True)


def _restore(source: str, arguments: str, tool: str | None, out: str | None) -> bool:
    tools, text = find_tools(read_json(source)), read_text(arguments)
    try:
        given = read_exactly(text)
    except ValueError as error:
        raise InputError(f"{arguments}: not usable JSON: {error}") from None
    restored = restore_call(tools, given, tool)
    _write(restored.value, out, [])
    for fault in restored.violations:
        click.echo(printable(f"ERROR {fault.keyword} {fault.path}: {fault.message}"), err=True)
    return bool(restored.violations)


def _write(data: Any, out: str | None, reports: list[tuple[str, str]]) -> None:
    """No file is replaced until all can be written."""
    files = [*reports, *([(out, _as_json(data))] if out else [])]
    if len({Path(name).resolve() for name, _ in files}) < len(files):
        raise click.UsageError("--out, --report and --markdown need different files")
    with ExitStack() as drafts:
        for name, text in files:
            drafts.enter_context(replacing(name)).write(text)
    if not out:
        click.echo(_as_json(data), nl=False)


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
