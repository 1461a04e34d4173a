"""The comparison of two requests, for a terminal and as JSON."""

import json
import time
from os.path import commonprefix

from click import style
from msgspec import to_builtins

from seekmend import __version__
from seekmend.core.prices import Prices
from seekmend.core.redact import printable
from seekmend.core.tracking.difference import Comparison

CONTEXT_CHARS = 30
SHOWN_CHARS = 120


def diff_text(result: Comparison, prices: Prices, *, show_text: bool) -> str:
    old, new, finding = printable(result.old_name), printable(result.new_name), result.finding
    if finding is None:
        relation = (
            "extends" if result.added > 0 else "is the start of" if result.added else "equals"
        )
        return f"{style('OK', 'green', bold=True)} The prompt of {new} {relation} that of {old}.\n"
    lines = [f"{style(finding.code, 'yellow', bold=True)} {finding.path}: {finding.message}"]
    if show_text:
        for mark, colour, name, excerpt in zip(
            "-+", ("red", "green"), (old, new), _excerpts(result), strict=True
        ):
            if excerpt:
                path, *pieces = excerpt
                before, changed, after = map(printable, pieces)
                marked = before + style(changed, colour, bold=True) + after
                lines += [style(f"  {mark} {name} {path}", colour), f"    {marked}"]
    lines += [f"  at fault: {finding.party}", f"  cure: {finding.hint}"]
    if (cost := _cost(result, prices)) is not None:
        lines.append(f"  cost: {prices.money(cost)} more than a hit. {prices.caveat}")
    return "\n".join(lines) + "\n"


def diff_json(result: Comparison, prices: Prices, *, show_text: bool) -> str:
    was, now = (
        excerpt and {"path": excerpt[0]} | ({"text": "".join(excerpt[1:])} if show_text else {})
        for excerpt in _excerpts(result)
    )
    findings = [to_builtins(result.finding)] if result.finding else []
    report = {
        "tool": "seekmend",
        "version": __version__,
        "kind": "diff",
        "sources": [result.old_name, result.new_name],
        "ok": not findings,
        "findings": [{key: value for key, value in each.items() if value} for each in findings],
        "was": was,
        "now": now,
        "tokens_lost": result.lost,
        "estimated_cost_lost": _cost(result, prices),
        "currency": prices.currency,
        "prices_date": prices.date,
    }
    return json.dumps(report, indent=2) + "\n"


def _cost(result: Comparison, prices: Prices) -> float | None:
    rate = prices.rate(result.model, time.time())
    return round(result.lost * (rate.miss - rate.hit), 6) if rate and result.lost else None


def _excerpts(result: Comparison) -> list[tuple[str, str, str, str] | None]:
    """For each side: its path, a little of the shared start, what differs, and a little more."""
    sides = result.was, result.now
    texts = [side[1] if side else "" for side in sides]
    start = len(commonprefix(texts))  # noqa: RUF071
    tail = len(commonprefix([text[start:][::-1] for text in texts]))  # noqa: RUF071
    return [side and (side[0], *_window(side[1], start, len(side[1]) - tail)) for side in sides]


def _window(text: str, start: int, end: int) -> tuple[str, str, str]:
    first, last = max(start - CONTEXT_CHARS, 0), min(end + CONTEXT_CHARS, start + SHOWN_CHARS)
    before = "…" * (first > 0) + text[first:start]
    return before, text[start : min(end, last)], text[end:last] + "…" * (last < len(text))
