"""From a body to a mended `Request`: every request rule, in order."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from seekmend.core.dialects.base import Dialect, nested
from seekmend.core.errors import InputError
from seekmend.core.options import Options
from seekmend.core.profiles import Model, Profile, official_model
from seekmend.core.reasoning.thread import Thread, follow
from seekmend.core.request.audit import Setting
from seekmend.core.request.elements import Elements
from seekmend.core.request.entry import Entry
from seekmend.core.request.history import read_history
from seekmend.core.request.recent import TOKEN, Found, RecentHistories, lasting
from seekmend.core.request.steps import NOTHING_SETTLED
from seekmend.core.request.tool_reader import ToolReader
from seekmend.core.request.tools import ToolUse
from seekmend.core.request.view import Request
from seekmend.core.rules import body as body_rules
from seekmend.core.rules import (
    content,
    ignored,
    images,
    model,
    optional_fields,
    output_format,
    pairing,
    parameters,
    prefix,
    reasoning,
    server_state,
    surrogates,
    thinking,
    tool_choice,
    tool_names,
    tool_search,
)
from seekmend.core.wire import TooDeepError, decode_bounded, digest, encode

Rule = Callable[[Request], None]

#: Each with the top-level fields without which it has nothing to look at.
SETTING_RULES: tuple[tuple[Rule, frozenset[str]], ...] = (
    (parameters.check_ranges, parameters.RANGED_FIELDS),
    (thinking.check_thinking, thinking.FIELDS),
    (optional_fields.check_setting_options, optional_fields.SETTINGS),
    (tool_choice.check_choice_form, frozenset({"tool_choice"})),
    (output_format.check_format_shape, output_format.FIELDS),
    (content.check_system, frozenset({"system"})),
)
_TRIGGERS = frozenset().union(*(triggers for _, triggers in SETTING_RULES))
#: Applied once the tools and the history are read, where some entry is notable.
HISTORY_RULES: tuple[Rule, ...] = (
    tool_search.check_mentions,
    prefix.check_prefix,
    images.check_image_count,
)
#: Applied then too, where `tool_choice` is not auto.
CHOICE_RULES: tuple[Rule, ...] = (tool_names.rename_choice, tool_choice.check_forced_choice)

#: An unknown field of this size, such as a client's own log, is not worth decoding.
_UNREAD_BYTES = 2**16
_top_level = msgspec.json.Decoder(dict[str, Raw]).decode
_elements = msgspec.json.Decoder(list[Raw]).decode
_OTHER_MODEL = Model()
_NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError)


class NotAnObjectError(InputError):
    pass


class Reading(Struct):
    request: Request
    #: None for a model that DeepSeek's rules do not govern, or a body that they cannot read.
    thread: Thread | None
    #: A system message that the prompt needs and the client's history lacks.
    instruction: str | None = None
    #: Tells the reader what was sent, where it keeps this history and must bound its memory.
    on_sent: Callable[[list[Entry]], None] | None = None


class _Call(Struct, gc=False):
    """The arguments of `Reader.read`."""

    dialect: Dialect
    body: bytes
    scope: bytes
    beta: bool
    off: frozenset[str]
    #: The body held half an emoji, and what is read is a copy without it.
    repaired: bool = False


class _Parts(Struct):
    """The top-level fields and the history's elements, all undecoded."""

    fields: dict[str, Any]
    elements: Elements
    found: Found | None = None


class Reader:
    """Reads requests for one host, and remembers what it can reuse."""

    def __init__(self, profile: Profile, options: Options) -> None:
        self.profile = profile
        self.options = options
        self.recent = RecentHistories()
        self._tools = ToolReader()
        self._target = lru_cache(64)(self._target_of)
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
        call = _Call(dialect, body, scope, beta, off)
        found = self.recent.find(scope, dialect.history, body)
        try:
            try:
                return self._read(call, _parts(dialect, body, found))
            except _NOT_JSON:
                return self._read_odd(call, found)
        except RecursionError:
            raise TooDeepError from None
        except _NOT_JSON as error:
            cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else error
            raise InputError(f"not JSON: {cause}") from None

    def _read_odd(self, call: _Call, found: Found | None) -> Reading:
        """Read what may be JSON although our parser refuses it."""
        try:
            return self._read_halves(call, found)
        except msgspec.ValidationError:  # with no type asked for, only a number can be invalid
            return self._pass_over(call)

    def _pass_over(self, call: _Call) -> Reading:
        """No rule can read a number such as 1e999, so the request gets its alias and no more."""
        parts = _parts(call.dialect, surrogates.with_halves_hidden(call.body), None)
        fields = {}
        for key in parts.fields.keys() & {"model", "stream"}:
            with suppress(msgspec.ValidationError):
                fields[key] = decode_bounded(parts.fields[key])
        given = fields.get("model")
        name, served, setting, _ = self._target(
            call.dialect, given if type(given) is str else "", call.off
        )
        request = Request(setting, served, parts.fields, fields, parts.elements, call.beta)
        request.last_edit = surrogates.with_halves_shown
        if name != given or self.profile.official:
            model.check_model(request, name)
        request.report(body_rules.HUGE_NUMBER, "$")
        return Reading(request, None)

    def _read_halves(self, call: _Call, found: Found | None) -> Reading:
        """Read a body that may hold half an emoji, which our parser refuses as DeepSeek's does."""
        if surrogates.LONE_SURROGATE.name not in call.off:
            call.repaired = True
            parts = _parts(call.dialect, call.body, found, surrogates.without_lone_surrogates)
            reading = self._read(call, parts)
            if reading.thread:
                surrogates.report(reading.request)
                return reading
        body = surrogates.with_halves_hidden(call.body)
        hidden = _Call(call.dialect, body, call.scope, call.beta, call.off)
        reading = self._read(hidden, _parts(call.dialect, body, None))
        reading.request.last_edit = surrogates.with_halves_shown
        return reading

    def _target_of(
        self, dialect: Dialect, name: str, off: frozenset[str]
    ) -> tuple[str, Model, Setting, bool]:
        """The model's name after aliases, what holds for it, and whether the rules govern it."""
        aliases = () if model.ALIASED.name in off else self.options.model_aliases
        name = model.alias_for(name, aliases)
        served = official_model(name, dialect.name) if self.profile.official else None
        served = served or _OTHER_MODEL
        governed = not name or self.profile.governs(name, self.options.match)
        return name, served, self._setting(dialect, self.profile, served.pro, off), governed

    def _read(self, call: _Call, parts: _Parts) -> Reading:
        dialect, raw_fields = call.dialect, parts.fields
        fields = {
            key: decode_bounded(raw)
            for key, raw in raw_fields.items()
            if key != dialect.history
            and key != "tools"
            and (len(raw) < _UNREAD_BYTES or key in dialect.structures or key in dialect.settings)
        }
        given_name = fields.get("model")
        name, served, setting, governed = self._target(
            dialect, given_name if type(given_name) is str else "", call.off
        )
        found = parts.found
        if found and not (governed and found.known.setting is setting):
            clean = surrogates.without_lone_surrogates if call.repaired else bytes
            return self._read(call, _parts(dialect, call.body, None, clean))
        request = Request(setting, served, raw_fields, fields, parts.elements, call.beta)
        if name != given_name or self.profile.official:
            model.check_model(request, name)
        tools: Raw | None = raw_fields.get("tools")
        if not governed:
            if tools is not None:
                request.tools = self._tools.read(setting, tools, digest(tools), None)
            return Reading(request, None)
        parameters.check_types(request)
        for rule, triggers in SETTING_RULES if not _TRIGGERS.isdisjoint(fields) else ():
            if not triggers.isdisjoint(fields):
                rule(request)
        if tools is not None:
            place = found.known.tools if found and found.tools else None
            self._read_tools(request, tools, place.digest if place else digest(tools))
        if len(call.body) > body_rules.MAX_UPSTREAM_BYTES:
            request.report(body_rules.TOO_LARGE, "$")
        return self._read_conversation(call, request, found, tools)

    def _read_conversation(
        self, call: _Call, request: Request, found: Found | None, tools: Raw | None
    ) -> Reading:
        known = found.known if found else None
        read_history(request, known, repaired=call.repaired)
        count = lasting(request.as_given)
        settled = NOTHING_SETTLED
        if not server_state.check_pointers(request):
            earlier = known.settled if known else NOTHING_SETTLED
            settled = pairing.check_pairing(request, earlier, count)
        for rule in HISTORY_RULES if request.notable else ():
            rule(request)
        for rule in CHOICE_RULES if request.choice.mode != "auto" else ():
            rule(request)
        if request.setting.profile.official:
            ignored.check_ignored_settings(request)
        spans, before = call.dialect.turn_spans_items, known.thread if known else None
        thread = follow(call.scope, request.system, request.entries, spans, before)
        reasoning.check_filler(request, thread)
        reading = Reading(request, thread, output_format.check_output_format(request))
        if count and (kept := self.recent.keep(call.body, found, tools, request, settled, thread)):
            reading.on_sent = partial(self.recent.weigh, kept)
        return reading

    def _read_tools(self, request: Request, raw: Raw, raw_digest: bytes) -> None:
        path, mode = request.dialect.output_format, request.choice.mode
        output = nested(request.fields, (*path, "type")) if path else None
        formatted = output is not None and (output != "text" or request.dialect.name == "chat")
        use = ToolUse(mode == "none", mode == "named", request.beta, self.options.strict, formatted)
        tools = request.tools = self._tools.read(request.setting, raw, raw_digest, use)
        if tools.findings:
            request.adopt(tools.findings)
        if tools.rewritten is not None:
            request.raw_fields["tools"] = tools.rewritten
        if tools.needs_beta and not request.beta:
            request.beta = request.mends(body_rules.TO_BETA, "tools", "sent it to /beta")


def _parts(
    dialect: Dialect, body: bytes, found: Found | None, clean: Callable[[bytes], bytes] = bytes
) -> _Parts:
    if found:
        parts = _parts(dialect, found.rest, None, clean)
        fields, new = parts.fields, parts.elements.new
        tools_fit = not found.tools or bytes(fields.get("tools", b"")) == TOKEN
        if new and bytes(new[0]) == TOKEN and tools_fit:
            if found.tools:
                fields["tools"] = found.tools
            view = memoryview(body)[found.start :]
            return _Parts(fields, Elements(new[1:], found.known.spans, view), found)
    body = clean(body)
    try:
        fields = _top_level(body)
    except msgspec.ValidationError:
        msgspec.json.decode(body, type=Raw)
        raise NotAnObjectError("the body is not a JSON object") from None
    history = fields.get(dialect.history)
    opening = memoryview(history)[0] if history else 0
    if history and opening == ord("["):
        return _Parts(fields, Elements(_elements(history)))
    if opening == ord('"') and dialect.turn_spans_items:
        return _Parts(fields, Elements([encode(dialect.message("user", history))]))
    return _Parts(fields, Elements([]))
