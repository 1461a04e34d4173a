"""What a probe will send, said before it sends anything."""

from typing import Any

from seekmend.probe.asks import ASKS, MAX_TOKENS
from seekmend.probe.catalog import Check
from seekmend.probe.target import Target


def planned_requests(target: Target, checks: list[Check]) -> list[dict[str, Any]]:
    """Each distinct request. Some are sent only if another is refused."""
    planned = []
    for name in dict.fromkeys(name for check in checks for name in check.asks):
        ask = ASKS[name]
        body = ask.body(target)
        planned.append(
            {
                "checks": [check.name for check in checks if name in check.asks],
                "method": "POST" if body else "GET",
                "urls": [target.shown(url) for url in ask.urls(target)],
                "body": body and body | ask.switches(target),
            }
        )
    return planned


def describe_plan(target: Target, checks: list[Check]) -> list[str]:
    return [
        f"Probing {target.model} at {target.shown(target.url)} {target.key_note}.",
        f"Checks: {len(checks)}. Requests: about {len(planned_requests(target, checks))}, each of "
        f"fixed text and at most {MAX_TOKENS} output tokens (--dry-run prints them).",
    ]
