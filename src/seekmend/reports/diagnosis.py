"""A log's diagnosis for a terminal, and as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator

from click import style

from seekmend.core.redact import printable
from seekmend.core.wire import Json
from seekmend.core.wording import counted
from seekmend.reports.ledger import Ledger
from seekmend.reports.markdown import Markup, code, escape, table

#: What a person reads. The JSON report has more.
SHOWN_FINDINGS = 3
SHOWN_CONVERSATIONS = 10

_COLOURS = {"ERROR": "red", "FAIL": "red", "WARN": "yellow", "INFO": "cyan", "PASS": "green"}


def usage_of(ledger: Ledger) -> Json:
    """The report's `usage`."""
    total, prices = ledger.total(), ledger.prices
    return {
        "cache_hit_tokens": total.hit,
        "cache_miss_tokens": total.miss,
        "cache_unknown_tokens": total.unknown,
        "output_tokens": total.output,
        "tokens_lost": total.lost,
        "estimated_cost": round(total.cost, 6) if total.priced else None,
        "estimated_cost_lost": round(total.wasted, 6) if total.priced else None,
        "unpriced_requests": total.unpriced,
        "currency": prices.currency,
        "prices_date": prices.date,
    }


def diagnosis_text(report: Json, ledger: Ledger) -> str:
    findings = []
    for each, more in _sampled(report):
        line = printable(f"{each['code']} {each['path']}: {_told(each)}")
        findings.append(f"{_badge(each['level'])} {line}")
        if more:
            findings.append(style(f"  and {more:,} more of {each['code']}", dim=True))
    blocks = [findings]
    for each in report["conversations"][:SHOWN_CONVERSATIONS]:
        cause = each["first_cause"]
        where = (
            f"{cause['code']} at {cause['path']}, on turn {cause['turn']} (line {cause['line']})"
        )
        blocks.append(
            [
                style(printable(f"Conversation {each['id']}: {_facts(each)}"), bold=True),
                f"  first cause: {printable(where)}",
                f"    {printable(_told(cause))}",
                f"  at fault: {cause['party']}",
                f"  cure: {cause['hint']}",
            ]
        )
    if len(report["conversations"]) > SHOWN_CONVERSATIONS:
        blocks.append(["More conversations have findings; --out lists them."])
    verdict = f"{_badge(report['summary']['status'])} {printable(report['source'])}"
    blocks.append([f"{verdict}: {_totals(report)}", *(f"  {line}" for line in _spending(ledger))])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def diagnosis_markdown(report: Json, ledger: Ledger) -> str:
    gate = "failed" if report["gate"]["failed"] else "passed"
    summary = [f"Status: {report['summary']['status']} (the gate {gate})", _totals(report)]
    blocks = [
        "# Diagnosis",
        f"Of {code(report['source'])}, made {report['generated_at']}.",
        _bullets([*summary, *_spending(ledger)]),
    ]
    if conversations := report["conversations"][: 5 * SHOWN_CONVERSATIONS]:
        header = ("Conversation", "Turn", "First cause", "Path", "At fault", "Cure")
        blocks += ["## Conversations", table(header, map(_conversation_row, conversations))]
    if report["findings"]:
        rows = (
            (each["level"], code(each["code"]), code(each["path"]), _told(each), more or "")
            for each, more in _sampled(report)
        )
        blocks += ["## Findings", table(("Level", "Code", "Path", "Message", "More"), rows)]
    blocks += ["## Next steps", _bullets(map(Markup, report["next_steps"]))]
    blocks += ["## Privacy", _bullets(map(Markup, report["privacy_notes"]))]
    return "\n\n".join(blocks) + "\n"


def _sampled(report: Json) -> Iterator[tuple[Json, int]]:
    """The first few findings of each code, the last of them with the number left out."""
    counts = {(each["code"], each["level"]): each["count"] for each in report["codes"]}
    seen: Counter[tuple[str, str]] = Counter()
    for finding in report["findings"]:
        key = finding["code"], finding["level"]
        seen[key] += 1
        if seen[key] < SHOWN_FINDINGS:
            yield finding, 0
        elif seen[key] == SHOWN_FINDINGS:
            yield finding, counts.get(key, SHOWN_FINDINGS) - SHOWN_FINDINGS


def _conversation_row(conversation: Json) -> tuple[object, ...]:
    cause = conversation["first_cause"]
    name = f"{conversation['id']}: {_facts(conversation)}"
    where = code(cause["code"]), code(cause["path"])
    return name, cause["turn"], *where, cause["party"], Markup(cause["hint"])


def _told(finding: Json) -> str:
    mend = f" The proxy {finding['mend']}." if finding["mend"] else ""
    return f"{finding['message']}{mend}"


def _facts(conversation: Json) -> str:
    failed, lost = conversation["failed_requests"], conversation["tokens_lost"]
    facts = (
        conversation["dialect"],
        conversation["model"],
        counted(conversation["requests"], "request"),
        failed and f"{failed} failed",
        lost and f"{lost:,} tokens lost",
    )
    return ", ".join(filter(None, facts))


def _totals(report: Json) -> str:
    summary = report["summary"]
    requests = counted(summary["requests"], "request")
    conversations = counted(summary["conversations"], "conversation")
    findings = counted(summary["findings"], "finding")
    return f"{requests} in {conversations}, {summary['failed_requests']} failed, {findings}"


def _spending(ledger: Ledger) -> Iterator[str]:
    total, prices = ledger.total(), ledger.prices
    if known := total.hit + total.miss:
        yield (
            f"The cache served {total.hit / known:.0%} of {known:,} prompt tokens; "
            f"{total.lost:,} were lost to breaks."
        )
    if total.priced:
        rest = f" {counted(total.unpriced, 'request')} had no price." if total.unpriced else ""
        yield f"Cost {prices.money(total.cost)}, of which {prices.money(total.wasted)} lost.{rest}"
        yield prices.caveat


def _badge(word: str) -> str:
    return style(word, _COLOURS[word], bold=True)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)
