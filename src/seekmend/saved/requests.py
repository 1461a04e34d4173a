"""Checking and mending the requests of a file."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.offline import Examined
from seekmend.core.report import Located, Report
from seekmend.core.rules.upstream import REFUSED
from seekmend.saved.contents import Exchange, Saved
from seekmend.saved.entries import Gathering, Placed, each_entry
from seekmend.saved.excerpts import Excerpt
from seekmend.saved.locator import Locator
from seekmend.saved.replies import expected_for, inspect_reply, refusal_causes
from seekmend.saved.settings import Settings


class MendedFile(msgspec.Struct, frozen=True):
    text: str
    changed: bool
    changes: Located
    #: The errors that no mend cures.
    remaining: Located


def check_requests(saved: Saved, settings: Settings) -> Located:
    gathering = Gathering(saved, "request")
    for number, exchange, request, examined in _examined(saved, settings):
        findings = _placed(request, examined.report.findings)
        if ending := _ending(saved, exchange, examined.report, settings):
            # A conversation's last reply is in its history too, and one cause gives one finding.
            findings = [each for each in findings if each[1] != ending[0][1]] + ending
        gathering.add(number, findings, examined.report.facts)
    return gathering.located


def mend_requests(saved: Saved, settings: Settings, entry: int | None) -> MendedFile:
    if saved.form == "dsh":
        cause = "a DeepSeek Harness conversation holds no request to mend; use `seekmend check`"
        raise InputError(f"{saved.source.name}: {cause}")
    changes, remaining = Gathering(saved, "request"), Gathering(saved, "request")
    bodies, changed = [], False
    for number, _, request, examined in _examined(saved, settings, entry):
        mends = [finding for finding in examined.report.findings if finding.mend]
        changes.add(number, _placed(request, mends), {})
        remaining.add(number, _placed(request, examined.remaining), {})
        original = request.encode()
        changed |= examined.mended != original
        bodies.append(_laid_out(examined.mended, original).decode())
    if len(bodies) > 1:
        bodies = [re.sub(r"[\r\n]\s*", "", body) for body in bodies]
    text = "".join(body if body.endswith("\n") else body + "\n" for body in bodies)
    return MendedFile(text, changed, changes.located, remaining.located)


def _examined(
    saved: Saved, settings: Settings, only: int | None = None
) -> Iterator[tuple[int, Exchange, Excerpt, Examined]]:
    def examine(exchange: Exchange, request: Excerpt) -> Examined:
        return settings.examine(request.encode(), saved.source.name, exchange.url)

    return each_entry(saved, "request", examine, only)


def _placed(request: Excerpt, findings: Iterable[Finding]) -> list[Placed]:
    locator = Locator(request)
    return [(finding, locator.find(finding.path)) for finding in findings]


def _ending(saved: Saved, exchange: Exchange, report: Report, settings: Settings) -> list[Placed]:
    """What the saved reply adds: why the host refused, or how a conversation's last turn failed."""
    reply = exchange.reply
    if reply is None:
        return []
    if (causes := refusal_causes(reply)) is not None:
        causes = causes or ([REFUSED] if report.ok else [])
        told = {finding.code for finding in report.findings} | settings.options.ignore
        if not causes or any(cause.name in told for cause in causes):
            return []
        return [(causes[0].at("reply"), reply.origin(0))]
    if saved.form != "dsh":
        return []
    expected = expected_for(None, reply.text, exchange.url, settings)
    return inspect_reply(reply, saved.source.name, expected, show_text=False)[0]


def _laid_out(mended: bytes, original: bytes) -> bytes:
    """With the original's indent and line ends, so that a diff shows only the mends."""
    layout = re.match(rb"\s*[\[{][ \t]*(\r?\n)([ \t]*)", original)
    if mended == original or not layout:
        return mended
    line_end, indent = layout.groups()
    lines = msgspec.json.format(mended, indent=1) + b"\n"
    return re.sub(rb"\n( *)", lambda start: line_end + indent * len(start[1]), lines)
