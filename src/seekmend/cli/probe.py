"""`seekmend probe`"""

import json
import sys

import click

from seekmend.cli.output import save, show
from seekmend.core.errors import InputError
from seekmend.core.profiles import CURRENT_MODELS
from seekmend.core.redact import printable
from seekmend.probe.catalog import CHECKS, select_checks
from seekmend.probe.plan import describe_plan, planned_requests
from seekmend.probe.saved import read_report
from seekmend.probe.target import make_target
from seekmend.reports.probe import probe_markdown, result_line, summary_text


class _Command(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Checks (basic is the first two, agent the next two)"):
            formatter.write_dl([(check.name, check.description) for check in CHECKS])


@click.command("probe", cls=_Command)
@click.option("--endpoint", "--base-url", required=True, metavar="URL", help="The base URL.")
@click.option("--name", "--label", help="A name for the endpoint in reports.")
@click.option(
    "--model",
    default=CURRENT_MODELS[0],
    metavar="NAME",
    show_default=True,
    help="As the host spells it.",
)
@click.option(
    "--profile",
    metavar="NAME",
    help="official, openai, relay or self-hosted.  [default: by the host]",
)
@click.option(
    "--checks",
    multiple=True,
    default=["all"],
    show_default=True,
    metavar="LIST",
    help="all, basic, agent, or names from below, with commas.",
)
@click.option(
    "--api-key-env",
    metavar="VARIABLE",
    help="The key's variable.  [default: DEEPSEEK_API_KEY, for DeepSeek and loopback only]",
)
@click.option(
    "--timeout-ms",
    type=click.IntRange(1, 86_400_000),
    default=15_000,
    show_default=True,
    help="For each request.",
)
@click.option("--header", "headers", multiple=True, metavar='"N: V"', help="Send this header.")
@click.option("--header-env", multiple=True, metavar="N=VARIABLE", help="Send a secret header.")
@click.option("--baseline", metavar="FILE", help="An earlier report to compare with.")
@click.option("--fail-on-regression", is_flag=True, help="Exit 1 if a check fell below it.")
@click.option("--fail-on-warn", is_flag=True, help="Exit 1 on WARN or SKIP, as on FAIL.")
@click.option("--out", metavar="FILE", help="Write the JSON here, and not to standard output.")
@click.option("--markdown", "--out-md", metavar="FILE", help="Write a Markdown report too.")
@click.option("--dry-run", is_flag=True, help="Print every request that might be sent; send none.")
def command(
    endpoint: str,
    name: str | None,
    model: str,
    profile: str | None,
    checks: tuple[str, ...],
    api_key_env: str | None,
    timeout_ms: int,
    headers: tuple[str, ...],
    header_env: tuple[str, ...],
    baseline: str | None,
    fail_on_regression: bool,
    fail_on_warn: bool,
    out: str | None,
    markdown: str | None,
    dry_run: bool,
) -> None:
    """Test whether an endpoint can carry an agent, and say which gaps the proxy mends.

    Sends about twenty small, fixed requests, which the host bills. Exits 1 if a check fails or
    nothing could be tested.

    \b
    Example:
      seekmend probe --endpoint https://api.deepseek.com --out official.json
      seekmend probe --endpoint http://localhost:8000/v1 --model my-deepseek --checks agent
    """
    target = make_target(
        endpoint,
        model=model,
        profile=profile,
        named_variable=api_key_env,
        headers=headers,
        header_variables=header_env,
    )
    chosen = select_checks(checks)
    earlier = read_report(baseline) if baseline else None
    notes = [note["message"] for note in target.diagnostics]
    if fail_on_regression and not baseline:
        notes.append("--fail-on-regression has nothing to compare with until --baseline is given.")
    for note in [*notes, *describe_plan(target, chosen)]:
        click.echo(printable(note), err=True)
    if dry_run:
        click.echo(json.dumps(planned_requests(target, chosen), indent=2))
        return

    import asyncio

    from seekmend.probe.run import gate_failed, probe

    report = asyncio.run(
        probe(
            target,
            chosen,
            name=name,
            timeout_ms=timeout_ms,
            baseline=earlier,
            fail_on_warn=fail_on_warn,
            fail_on_regression=fail_on_regression,
            on_result=lambda result: show(result_line(result) + "\n", err=True),
        )
    )
    text = json.dumps(report, indent=2) + "\n"
    if out:
        try:
            save(out, text)
        except InputError:
            click.echo(text, nl=False)  # The requests were paid for.
            raise
    else:
        click.echo(text, nl=False)
    if markdown:
        save(markdown, probe_markdown(report))
    show(summary_text(report), err=not out or "-" in (out, markdown))
    if gate_failed(report):
        sys.exit(1)
