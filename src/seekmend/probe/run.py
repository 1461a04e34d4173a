"""Runs the chosen checks together, and writes their results as a report."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import aiohttp

from seekmend import __version__
from seekmend.core.wording import timestamp
from seekmend.probe.catalog import Check
from seekmend.probe.guidance import GUIDANCE
from seekmend.probe.saved import FORMAT_VERSION, SavedReport, compare
from seekmend.probe.session import Session
from seekmend.probe.target import Target
from seekmend.probe.verdicts import BLOCKING, CAUSES, Exchange, Settled, Verdict

SCOPE = "A few small requests at one moment. It shows what works, not how well or how reliably."
#: Where deepseek-compat-kit's name for a check is not that of its capability.
REPORT_NAMES = {"strict_schema": "strict_schema_request"}

Result = dict[str, Any]


class _Witness:
    """One check's view of the session, which keeps the last status that it saw."""

    def __init__(self, session: Session) -> None:
        self.target = session.target
        self.http_status: int | None = None
        self._session = session

    async def ask(self, name: str, *, again: bool = False) -> Exchange:
        exchange = await self._session.ask(name, again=again)
        self.http_status = exchange.status
        return exchange


class _BehindProxy(_Witness):
    """The same replies as the proxy would pass them on, so nothing is sent twice."""

    async def ask(self, name: str, *, again: bool = False) -> Exchange:
        return (await super().ask(name)).through_proxy()


async def _verdict(check: Check, witness: _Witness) -> Verdict:
    try:
        return await check.run(witness)
    except Settled as settled:
        return settled.verdict


async def probe(
    target: Target,
    checks: list[Check],
    *,
    name: str | None = None,
    timeout_ms: int = 15_000,
    baseline: SavedReport | None = None,
    fail_on_warn: bool = False,
    fail_on_regression: bool = False,
    on_result: Callable[[Result], None] = lambda result: None,
) -> dict[str, Any]:
    async def run(check: Check) -> tuple[Result, Verdict]:
        witness, started = _Witness(session), time.monotonic()
        verdict = await _verdict(check, witness)
        if verdict.findings:
            after = await _verdict(check, _BehindProxy(session))
            verdict.proxy_mends = after.status == "PASS" or bool(after.proxy_mends)
            verdict.proxy_flags = after.proxy_flags
        result = _result(check, verdict, witness.http_status, time.monotonic() - started)
        on_result(result)
        return result, verdict

    generated_at = timestamp()
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as http:
        session = Session(target, http, timeout_ms)
        outcomes = await asyncio.gather(*map(run, checks))
    results = [result for result, _ in outcomes]
    summary = _summary(results, session)
    variables = [header for header in target.headers if header.variable]
    names = sorted({header.name for header in target.headers})
    report = {
        "version": FORMAT_VERSION,
        "tool": f"seekmend {__version__}",
        "generated_at": generated_at,
        "name": name,
        "endpoint_input": target.shown(target.given),
        "endpoint": target.shown(target.url),
        "endpoint_diagnostics": target.diagnostics,
        "profile": target.profile,
        "profile_guidance": GUIDANCE[target.profile],
        "model": target.model,
        "auth": {"api_key_env": target.key_variable, "api_key_present": bool(target.key)},
        "extra_headers": {
            "count": len(names),
            "names": names,
            "env": [{"name": h.name, "env": h.variable, "present": True} for h in variables],
        },
        "checks_requested": [check.name for check in checks],
        "baseline_path": baseline.source if baseline else None,
        "fail_on_regression": fail_on_regression,
        "timeout_ms": timeout_ms,
        "fail_on_warn": fail_on_warn,
        "scope": SCOPE,
        "requests_sent": session.requests_sent,
        "checks": results,
        "summary": summary,
    }
    if baseline:
        report["baseline"] = compare(baseline, summary["capabilities"])
    flags = [flag for _, verdict in outcomes for flag in verdict.proxy_flags]
    return report | {"proxy_command": target.proxy_command(flags)}


def gate_failed(report: dict[str, Any]) -> bool:
    status = report["summary"]["status"]
    regressed = report.get("baseline", {}).get("status") == "REGRESSED"
    return bool(
        status == "FAIL"
        or (report["fail_on_warn"] and status == "WARN")
        or (report["fail_on_regression"] and regressed)
    )


def _result(check: Check, verdict: Verdict, http_status: int | None, seconds: float) -> Result:
    if verdict.proxy_mends:
        recommendation = "Run the proxy, which mends this."
    elif verdict.status == "PASS":
        recommendation = "Nothing to do."
    else:
        recommendation = (
            CAUSES[verdict.cause] if verdict.cause in BLOCKING else check.recommendation
        )
    return {
        "name": REPORT_NAMES.get(check.name, check.name),
        "capability": check.name,
        "description": check.description,
        "impact": check.impact,
        "recommendation": recommendation,
        "status": verdict.status,
        "http_status": http_status,
        "duration_ms": round(seconds * 1000),
        "notes": verdict.notes,
        "proxy_mends": verdict.proxy_mends,
        "cause": verdict.cause,
        "findings": verdict.findings,
        "facts": verdict.facts,
    }


def _summary(results: list[Result], session: Session) -> dict[str, Any]:
    counts = Counter(result["status"] for result in results)
    # A model list is often served to anyone, so it alone does not show that anything works.
    telling = [result for result in results if result["capability"] != "models"]
    tested = session.answered if telling else results[0]["cause"] is None
    causes = Counter(result["cause"] for result in telling or results if result["cause"])
    untested = None
    if not tested or counts["SKIP"] == len(results):
        untested = CAUSES[causes.most_common(1)[0][0] if causes else "refused"]
    status = "WARN" if counts["WARN"] or counts["SKIP"] else "PASS"
    return {
        "status": "FAIL" if untested or counts["FAIL"] else status,
        "passed": counts["PASS"],
        "warned": counts["WARN"],
        "failed": counts["FAIL"],
        "skipped": counts["SKIP"],
        "nothing_tested": untested,
        "capabilities": {result["capability"]: result["status"] for result in results},
    }
