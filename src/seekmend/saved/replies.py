"""Checking the replies of a file, each against its request where that is known."""

import json
import re
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from seekmend.core.catalog import code_for_error, codes_off
from seekmend.core.errors import InputError
from seekmend.core.findings import Code
from seekmend.core.offline import Examined
from seekmend.core.profiles import CURRENT_MODELS
from seekmend.core.report import Located
from seekmend.core.request.expected import expected_of
from seekmend.core.rules.upstream import REFUSED
from seekmend.core.streams.reply import Expected
from seekmend.core.streams.saved import inspect_stream
from seekmend.core.wire import objects
from seekmend.saved.contents import Exchange, Saved, member
from seekmend.saved.entries import Gathering, Placed, each_entry, why_nothing
from seekmend.saved.excerpts import Excerpt
from seekmend.saved.locator import parsed
from seekmend.saved.settings import Settings

_MODEL = r'"model"\s*:\s*"([^"\\]{1,200})"'


def check_replies(
    saved: Saved, settings: Settings, answered: Exchange | None = None, *, show_text: bool = False
) -> Located:
    """`answered` is the request of every reply; otherwise each has the one saved with it."""
    gathering = Gathering(saved, "stream")
    given = _examined(answered, settings) if answered else None

    def inspect(exchange: Exchange, reply: Excerpt) -> tuple[list[Placed], dict[str, Any]]:
        examined = given
        with suppress(InputError):  # a reply can be checked without its request
            examined = given or _examined(exchange, settings)
        url = (answered and answered.url) or exchange.url
        expected = expected_for(examined, reply.text, url, settings)
        return inspect_reply(reply, saved.source.name, expected, show_text)

    for number, _, _, (findings, facts) in each_entry(saved, "stream", inspect):
        gathering.add(number, findings, facts)
    return gathering.located


def answered_in(saved: Saved) -> Exchange:
    """The last request of a file, or one made around the tool list that the file holds."""
    value = parsed(saved.source.text)
    tools = objects(value if isinstance(value, list) else member(value, "tools") or [value])
    is_tool_list = tools and all(tool.keys() & {"name", "function"} for tool in tools)
    if is_tool_list and not saved.exchanges:
        return Exchange(Excerpt(json.dumps(_request_around(tools))))
    if requests := [exchange for exchange in saved.exchanges if exchange.request]:
        return requests[-1]
    raise InputError(why_nothing(saved, "request"))


def expected_for(
    examined: Examined | None, reply: str, url: str | None, settings: Settings
) -> Expected:
    profile, options = settings.host(url), settings.options
    options = replace(options, ignore=codes_off(profile, options.ignore))
    if examined and examined.reading:
        return expected_of(examined.reading, options)
    model = re.search(_MODEL, reply)
    return Expected(governed=not model or profile.governs(model[1], options.match), options=options)


def refusal_causes(reply: Excerpt) -> list[Code] | None:
    """For a reply that is only an error body: the faults that its message stands for."""
    message = member(parsed(reply.text), "error", "message")
    return code_for_error(message) if isinstance(message, str) else None


def inspect_reply(
    reply: Excerpt, source: str, expected: Expected, show_text: bool
) -> tuple[list[Placed], dict[str, Any]]:
    report, offsets = inspect_stream(
        reply.text, source=source, expected=expected, show_text=show_text
    )
    if report.errors and (causes := refusal_causes(reply)) is not None:
        report.findings = [(causes or [REFUSED])[0].at("reply", severity="error")]
    starts = {f"events[{number}]": offset for number, offset in enumerate(offsets)}
    placed = [(each, starts.get(each.path.partition(".")[0], 0)) for each in report.findings]
    return [(finding, reply.origin(offset)) for finding, offset in placed], report.facts


def _examined(exchange: Exchange, settings: Settings) -> Examined | None:
    request = exchange.request
    return settings.examine(request.encode(), "", exchange.url) if request else None


def _request_around(tools: list[dict[str, Any]]) -> dict[str, Any]:
    is_flat = all(tool.keys().isdisjoint(("function", "input_schema")) for tool in tools)
    history = "input" if is_flat else "messages"
    return {"model": CURRENT_MODELS[0], history: [{"role": "user", "content": "."}], "tools": tools}
