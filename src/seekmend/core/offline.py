"""The request rules on a saved request: no store, no upstream."""

import json
from typing import Any, Literal

from msgspec import Struct

from seekmend.core.catalog import codes_off
from seekmend.core.dialects import DIALECTS, dialect_at, dialect_of
from seekmend.core.dialects.base import Dialect
from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.options import DialectName, Options
from seekmend.core.profiles import CURRENT_MODELS, OFFICIAL, Profile, profile_for
from seekmend.core.reasoning.restore import Restorer
from seekmend.core.report import Report
from seekmend.core.request.outgoing import blank_findings, outgoing_entries, turn_path
from seekmend.core.request.reader import Reader, Reading
from seekmend.core.request.steps import is_paired, match
from seekmend.core.request.view import Request
from seekmend.core.routes import is_beta, path_of
from seekmend.core.rules import body as body_rules
from seekmend.core.rules import model, parameters, reasoning, server_state
from seekmend.core.rules import thinking as thinking_rules
from seekmend.core.wire import Json, TooDeepError

Thinking = Literal["auto", "enabled", "disabled"]

_URL_FIELDS = ("base_url", "endpoint")
_DEFAULTS = Options()


class Examined(Struct):
    report: Report
    mended: bytes
    #: The errors that no mend cures.
    remaining: list[Finding]
    #: The request as the rules left it; None where there was none to read.
    reading: Reading | None = None


def examine(
    body: bytes,
    *,
    source: str = "",
    url: str | None = None,
    profile: Profile | None = None,
    dialect: DialectName | None = None,
    thinking: Thinking = "auto",
    options: Options = _DEFAULTS,
) -> Examined:
    """Check and mend a request of any dialect, or a bare messages array."""
    value = _loaded(body)
    if not isinstance(value, dict | list):
        findings = [body_rules.NOT_OBJECT.at("$")]
        return Examined(Report("request", source, findings, {}), body, findings)
    is_bare = isinstance(value, list)
    fields = _bare_request(value) if isinstance(value, list) else value
    named = [fields[key] for key in _URL_FIELDS if isinstance(fields.get(key), str)]
    url = url or next(iter(named), None)
    path = path_of(url) if url else ""
    view = DIALECTS[dialect] if dialect else dialect_at(path) or dialect_of(fields)
    profile = profile or (profile_for(url) if url and "://" in url else OFFICIAL)
    sent = _as_sent(fields, view, thinking)
    data = body if sent == value else _dumped(sent)
    off = codes_off(profile, options.ignore)
    reading = Reader(profile, options).read(view, data, scope=b"", beta=is_beta(path), off=off)
    request = reading.request
    mended = _finish(reading)
    if reading.thread is None:
        if request.model_name and not profile.governs(request.model_name, options.match):
            request.report(model.NOT_DEEPSEEK, "model", subject=request.model_name)
    elif is_bare:
        request.report(parameters.MAX_TOKENS_UNKNOWN, "$")
    elif request.asks_for_thinking is None and request.thinking:
        request.report(thinking_rules.NOT_EXPLICIT, "$")
    if mended and data is not body:
        mended = _as_saved(json.loads(mended), value, view)
    findings = request.findings
    remaining = [each for each in findings if each.severity == "error" and not each.mend]
    report = Report("request", source, findings, _facts(request, is_bare))
    return Examined(report, mended or body, remaining, reading)


def _loaded(body: bytes) -> Any:
    try:
        return json.loads(body.decode(errors="surrogatepass"))
    except ValueError as error:
        raise InputError(f"not JSON: {error}") from None
    except RecursionError:
        raise TooDeepError from None


def _bare_request(history: list[Any]) -> Json:
    kinds = {str(item.get("type")) for item in history if isinstance(item, dict)}
    is_input = kinds & {"function_call", "function_call_output", "reasoning", "item_reference"}
    return {"model": CURRENT_MODELS[0], "input" if is_input else "messages": history}


def _as_sent(fields: Json, dialect: Dialect, thinking: Thinking) -> Json:
    """The body that an SDK would make of these arguments, with the user's word on thinking."""
    extra = fields.get("extra_body")
    sent = {key: value for key, value in fields.items() if key not in _URL_FIELDS}
    if isinstance(extra, dict):
        del sent["extra_body"]
        sent |= extra
    if thinking == "auto":
        return sent
    if dialect.has_thinking_switch:
        return sent | {"thinking": {"type": thinking}}
    return sent | {"reasoning": {"effort": "high" if thinking == "enabled" else "none"}}


def _as_saved(sent: Json, saved: Json | list[Any], dialect: Dialect) -> bytes:
    """The mended request in the form in which it was saved."""
    if isinstance(saved, list):
        return _dumped(sent[dialect.history])
    extra = saved.get("extra_body")
    if isinstance(extra, dict):
        # An SDK takes DeepSeek's own switch only there.
        inner = {key: sent.pop(key) for key in dict.fromkeys([*extra, "thinking"]) if key in sent}
        sent["extra_body"] = inner
    return _dumped({key: saved[key] for key in _URL_FIELDS if key in saved} | sent)


def _dumped(value: Any) -> bytes:
    """Unlike our own encoder, this one can write half an emoji."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def _finish(reading: Reading) -> bytes | None:
    """Do at once what the proxy does after a refusal. The mended body, if anything changed."""
    request = reading.request
    if reading.thread is None:
        return request.encode([]) if request.changed else None
    restorer = Restorer(request, reading.thread)
    server_state.check_references(request, restorer.unresolved())
    lacking = [turn for turn in restorer.lacking() if not turn.references]
    if lacking and not request.setting.profile.official:
        message = "A turn of the running tool loop has lost its reasoning. Some hosts refuse that."
        path = turn_path(request, lacking[0])
        request.report(reasoning.MISSING, path, message, severity="warning")
    elif lacking and reasoning.MISSING.name not in request.setting.off:
        restorer.fill(request.dialect.blank_reasoning, lacking)
        request.adopt(blank_findings(request, lacking))
    return request.encode(outgoing_entries(reading, restorer)) if request.changed else None


def _facts(request: Request, is_bare: bool) -> Json:
    calls = sum([len(entry.calls) for entry in request.as_given])
    pending = 0
    if not is_paired(request.as_given, request.dialect):
        steps, _ = match(request.as_given, request.dialect)
        pending = sum(slot.result is None for step in steps for slot in step.slots)
    return {
        "dialect": request.dialect.name,
        "profile": request.setting.profile.name,
        "model": None if is_bare else request.model_name or None,
        "thinking_mode": "enabled" if request.thinking or request.silenced else "disabled",
        "message_count": len(request.elements),
        "tool_call_count": calls,
        "tool_result_count": sum([len(entry.results) for entry in request.as_given]),
        "pending_tool_call_count": pending,
    }
