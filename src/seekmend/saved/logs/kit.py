"""deepseek-compat-kit's log, and the plain log of whole requests and responses that it also reads.

Neither says which response belongs to which request, so a response goes to the latest one open.
"""

from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

from seekmend.core.catalog import CODES
from seekmend.core.findings import Finding, Severity
from seekmend.core.record import HUNG_UP
from seekmend.core.rules import reasoning, upstream
from seekmend.core.tracking import public
from seekmend.core.tracking.event import Event
from seekmend.core.tracking.outline import Count
from seekmend.core.tracking.shelf import Shelf
from seekmend.core.tracking.visit import Conversation
from seekmend.core.wire import Json, digest, objects
from seekmend.saved.contents import member
from seekmend.saved.logs.plain import PlainLog, is_whole
from seekmend.saved.logs.step import Counts, Step

MAX_CALLS = 50_000
MAX_OPEN = 64

_LEVELS: dict[str, Severity] = {"ERROR": "error", "INFO": "info"}
_GROUPS = (("repair", "findings"), ("schema_findings",))
#: The kit's own messages quote call ids and names, so ours stand in for them.
_FINDINGS = {code.kit_code: code.at("$") for code in CODES.values() if code.kit_code} | {
    kit_code: replace(reasoning.MISSING.at("$", message), kit_code=kit_code)
    for kit_code, message in {
        "DSK_REASONING_001": "The request dropped reasoning that an earlier reply carried.",
        "DSK_REASONING_002": "A turn lacks its reasoning, and the kit did not have it either.",
        "DSK_REASONING_004": "One message holds calls of several turns, so no reasoning fits it.",
    }.items()
}
_FINDINGS["DSK_REASONING_003"] = reasoning.RESTORED.at("$", mend="restored it")


class _Open(Struct):
    """A request that waits for its response."""

    step: Step
    conversation: Conversation
    index: int
    #: The line, where it has the messages whole.
    body: str | None


class KitLog:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._open: deque[_Open] = deque()
        #: By call id: its conversation, and whether the reply that made it had reasoning.
        self._calls: Shelf[tuple[Conversation | None, bool]] = Shelf(MAX_CALLS)
        self._plain = PlainLog()

    def request(self, value: Json, text: str, number: int) -> Iterator[Step]:
        while self._open and (self._open[0].body or len(self._open) >= MAX_OPEN):
            yield self._closed(self._open.popleft(), None)
        self._counts.requests += 1
        messages, index = value.get("messages"), self._counts.events
        cited = list(_embedded(value, index))
        conversation, call_id = None, None
        for at, message in enumerate(messages if isinstance(messages, list) else ()):
            if isinstance(message, dict) and message.get("role") == "assistant":
                for call_id in self._count(message):
                    known, reasoned = self._calls.get(call_id) or (None, False)
                    conversation = known or conversation
                    if reasoned and not _has_reasoning(message):
                        dropped = replace(_FINDINGS["DSK_REASONING_001"], path=f"messages[{at}]")
                        cited.append((f"events[{index}].{dropped.path}", dropped))
        conversation = conversation or Conversation(digest(str(index))[:4].hex())
        if call_id and not self._calls.get(call_id):
            self._calls.put(call_id, (conversation, False))
        conversation.turns += 1
        event = Event(
            _time(value),
            conversation.id,
            conversation.turns,
            public.route(str(value.get("path") or "/chat/completions")),
            "chat",
            public.model_name(str(value.get("model") or "")),
            value.get("stream") is True,
            HUNG_UP,
            restored=_number(member(value, "repair", "reasoning_restored")),
        )
        step = Step(event, number, event.turn == 1, cited)
        self._open.append(_Open(step, conversation, index, text if is_whole(value) else None))

    def response(self, value: Json) -> Iterator[Step]:
        self._counts.responses += 1
        request = self._open.pop() if self._open else None
        if isinstance(message := value.get("message"), dict):
            made = (request.conversation if request else None), _has_reasoning(message)
            for call_id in self._count(message):
                self._calls.put(call_id, made)
        if request:
            request.step.cited += _embedded(value, self._counts.events)
            yield self._closed(request, value)

    def rest(self) -> Iterator[Step]:
        return (self._closed(request, None) for request in self._open)

    def _count(self, message: Json) -> list[int]:
        """Count an assistant's message, and give a key for each of its calls."""
        calls = message.get("tool_calls")
        self._counts.assistant_tool_call_messages += isinstance(calls, list)
        self._counts.assistant_messages_with_reasoning_content += _has_reasoning(message)
        return [hash(str(call["id"])) for call in objects(calls) if call.get("id")]

    def _closed(self, request: _Open, response: Json | None) -> Step:
        step, conversation = request.step, request.conversation
        event, status = step.event, _number(member(response, "status"))
        if 100 <= status <= 599:
            event.status = status
        elif response or request.body:
            event.status = 400 if member(response, "error") else 200
        if response and event.time:
            event.seconds = max(_time(response) - event.time, 0.0)
        found: list[Finding] = []
        if request.body:
            found = self._plain.follow(step, request.body, response, explain=not step.cited)
        refusal = upstream.BY_STATUS.get(event.status) or (event.status >= 500 and upstream.FAILED)
        unexplained = not found and all(finding.mend for _, finding in step.cited)
        if response and event.status >= 400 and (refusal or unexplained):
            # A warning, as the kit passes such a log.
            message = f"The upstream answered {event.status}."
            found = [(refusal or upstream.REFUSED).at("$", message, severity="warning")]
        step.cited += [(f"events[{request.index}] {each.path}", each) for each in found]
        event.findings = [finding for _, finding in step.cited]
        event.fresh = conversation.fresh(event.findings)
        event.happened = event.fresh + [each for each in found if each not in event.fresh]
        return step


def _embedded(value: Json, index: int) -> Iterator[tuple[str, Finding]]:
    for group in _GROUPS:
        for at, item in enumerate(objects(member(value, *group))):
            if finding := _FINDINGS.get(str(item.get("code"))):
                path = str(item.get("path") or "")[:300]
                severity = _LEVELS.get(str(item.get("level")), "warning")
                where = f"events[{index}].{'.'.join(group)}[{at}] {path}".rstrip()
                yield where, replace(finding, severity=severity, path=public.json_path(path))


def _has_reasoning(message: Json) -> bool:
    return bool(message.get("reasoning_content") or message.get("reasoning"))


def _number(value: Any) -> int:
    try:
        return convert(value, Count, strict=False) if value else 0
    except ValidationError:
        return 0


def _time(value: Any) -> float:
    try:
        return datetime.fromisoformat(value["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError, OverflowError, OSError):
        return 0.0
