"""From a body to a mended `Request`: every request rule, in order."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from seekmend.core.dialects.base import Dialect, nested
from seekmend.core.errors import InputError
from seekmend.core.findings import Finding
from seekmend.core.options import Options
from seekmend.core.profiles import Model, Profile, official_model
from seekmend.core.reasoning.thread import Thread, follow
from seekmend.core.request.audit import Audit, Item, Setting
from seekmend.core.request.entry import Entry, describe
from seekmend.core.request.recent import TOKEN, Known, RecentHistories
from seekmend.core.request.tool_reader import ToolReader
from seekmend.core.request.tools import ToolUse
from seekmend.core.request.view import Request
from seekmend.core.rules import body as body_rules
from seekmend.core.rules import (
    call_shape,
    content,
    ignored,
    images,
    leftover_markup,
    message_shape,
    model,
    output_format,
    pairing,
    parameters,
    prefix,
    reasoning,
    roles,
    server_state,
    surrogates,
    thinking,
    tool_choice,
    tool_names,
)
from seekmend.core.wire import TooDeepError, decode, decode_bounded, encode

#: Applied to each element when it is first seen.
ITEM_RULES: tuple[Callable[[Item], None], ...] = (
    roles.check_role,
    call_shape.check_call_list,
    content.check_content,
    message_shape.check_fields,
    call_shape.check_calls,
    message_shape.check_block_order,
    leftover_markup.check_leftover_markup,
    ignored.check_ignored_blocks,
    message_shape.check_husk,
)
SETTING_RULES: tuple[Callable[[Request], None], ...] = (
    parameters.check_types,
    parameters.check_ranges,
    thinking.check_thinking,
    tool_choice.check_choice_form,
)
#: Applied once the tools and the history are read.
REQUEST_RULES: tuple[Callable[[Request], None], ...] = (
    tool_names.rename_choice,
    tool_choice.check_forced_choice,
    prefix.check_prefix,
    images.check_image_count,
    ignored.check_ignored_settings,
)

#: Reported once a request, however many elements have them.
_ONCE = (ignored.IGNORED.name, images.MEDIA_UNSEEN.name)
#: An unknown field of this size, such as a client's own log, is not worth decoding.
_UNREAD_BYTES = 2**16
_top_level = msgspec.json.Decoder(dict[str, Raw]).decode
_elements = msgspec.json.Decoder(list[Raw]).decode
_OTHER_MODEL = Model()


class NotAnObjectError(InputError):
    pass


class Reading(Struct):
    request: Request
    #: None for a model that DeepSeek's rules do not govern.
    thread: Thread | None
    #: A system message that the prompt needs and the client's history lacks.
    instruction: str | None = None


class Reader:
    """Reads requests for one host, and remembers what it can reuse."""

    def __init__(self, profile: Profile, options: Options) -> None:
        self.profile = profile
        self.options = options
        self._recent = RecentHistories()
        self._tools = ToolReader()
        self._setting = lru_cache(64)(Setting)

    def read(
        self,
        dialect: Dialect,
        body: bytes,
        *,
        scope: bytes,
        beta: bool,
        off: frozenset[str],
    ) -> Reading:
        """Raises `InputError` for a body that cannot be read."""
        try:
            try:
                return self._read(dialect, body, scope, beta, off)
            except (msgspec.DecodeError, UnicodeDecodeError):
                whole = surrogates.without_lone_surrogates(body)
                if whole == body:
                    raise
            reading = self._read(dialect, whole, scope, beta, off)
        except RecursionError:
            raise TooDeepError from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
            raise InputError(f"not JSON: {cause}") from None
        if reading.thread:
            surrogates.report(reading.request)
        return reading

    def _read(
        self, dialect: Dialect, body: bytes, scope: bytes, beta: bool, off: frozenset[str]
    ) -> Reading:
        raw_fields, elements, known = self._split(dialect, body, scope)
        fields = {
            key: decode_bounded(raw)
            for key, raw in raw_fields.items()
            if key not in (dialect.history, "tools")
            and (len(raw) < _UNREAD_BYTES or key == dialect.system or key in dialect.settings)
        }
        name = fields.get("model")
        aliases = () if model.ALIASED.name in off else self.options.model_aliases
        name = model.alias_for(name if isinstance(name, str) else "", aliases)
        served = official_model(name, dialect.name) if self.profile.official else None
        served = served or _OTHER_MODEL
        setting = self._setting(dialect, self.profile, served.pro, off)
        request = Request(setting, served, raw_fields, fields, elements, beta)
        model.check_model(request, name)
        if name and not self.profile.governs(name, self.options.match):
            request.tools = self._tools.declared_only(setting, raw_fields.get("tools"))
            return Reading(request, None)
        for rule in SETTING_RULES:
            rule(request)
        self._read_tools(request)
        if len(body) > body_rules.MAX_UPSTREAM_BYTES:
            request.report(body_rules.TOO_LARGE, "$")
        known = known if known and known.setting is setting else None
        _read_history(request, known)
        if not server_state.check_pointers(request):
            pairing.check_pairing(request)
        for rule in REQUEST_RULES:
            rule(request)
        earlier = known.thread if known else None
        thread = follow(scope, request.system, request.entries, dialect.turn_spans_items, earlier)
        reasoning.check_filler(request, thread)
        self._recent.keep(scope, setting, body, elements, request.as_given, thread, known)
        return Reading(request, thread, output_format.check_output_format(request))

    def _split(
        self, dialect: Dialect, body: bytes, scope: bytes
    ) -> tuple[dict[str, Any], list[Raw], Known | None]:
        """The top-level fields and the history's elements, all undecoded."""
        key = dialect.history
        if found := self._recent.find(scope, key, body):
            fields, elements = _split(dialect, found.rest)
            if elements and bytes(elements[0]) == TOKEN:
                return fields, found.elements + elements[1:], found.known
        return *_split(dialect, body), None

    def _read_tools(self, request: Request) -> None:
        raw = request.raw_fields.get("tools")
        if raw is None:
            return
        path, mode = request.dialect.output_format, request.choice.mode
        output = nested(request.fields, (*path, "type")) if path else None
        formatted = output is not None and (output != "text" or request.dialect.name == "chat")
        use = ToolUse(mode == "none", mode == "named", request.beta, self.options.strict, formatted)
        tools = request.tools = self._tools.read(request.setting, raw, use)
        request.adopt(tools.findings)
        if tools.rewritten is not None:
            request.raw_fields["tools"] = tools.rewritten
        if tools.needs_beta and not request.beta:
            request.beta = request.mends(body_rules.TO_BETA, "tools", "sent it to /beta")


def _split(dialect: Dialect, body: bytes) -> tuple[dict[str, Any], list[Raw]]:
    try:
        fields = _top_level(body)
    except msgspec.ValidationError:
        decode(body)
        raise NotAnObjectError("the body is not a JSON object") from None
    history = fields.get(dialect.history)
    opening = bytes(memoryview(history)[:1]) if history else b""
    if history and opening == b"[":
        return fields, _elements(history)
    if opening == b'"' and dialect.turn_spans_items:
        return fields, [Raw(encode(dialect.message("user", history)))]
    return fields, []


def _read_history(request: Request, known: Known | None) -> None:
    entries = request.as_given = list(known.entries) if known else []
    for index in range(len(entries), len(request.elements)):
        entries.append(_read_element(request.setting, request.elements[index], index))
    findings: dict[object, Finding] = {}
    for entry in entries:
        for finding in entry.findings:
            findings.setdefault(finding.message if finding.code in _ONCE else finding, finding)
    request.adopt(findings.values())
    request.entries = [entry for entry in entries if entry.role != "gone"]
    history = request.dialect.history
    only_system = request.dialect.turn_spans_items and history not in request.raw_fields
    if not request.entries and not (only_system and request.system):
        request.report(body_rules.HISTORY_MISSING, history)


def _read_element(setting: Setting, raw: Raw, index: int) -> Entry:
    value, path = decode_bounded(raw), f"{setting.dialect.history}[{index}]"
    if type(value) is not dict or not value:
        audit = Audit(setting, path)
        role: Any = "gone" if roles.check_element(audit, value) else "other"
        return Entry(role, index, findings=tuple(audit.findings))
    item = Item(setting, path, value)
    for rule in ITEM_RULES:
        rule(item)
    if item.value:
        entry = describe(setting, item.value, index, rewritten=item.changed)
    else:
        entry = Entry("gone", index)
    entry.findings = tuple(item.findings)
    return entry
