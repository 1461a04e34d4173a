"""What the fake answers to a request. It touches no socket."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.options import DialectName
from seekmend.core.profiles import CURRENT_MODELS, MODELS
from seekmend.testing import judge, wire
from seekmend.testing.answer import Answer, PrefixCache, finished
from seekmend.testing.dialects import DIALECTS
from seekmend.testing.faults import ERRORS, known_faults
from seekmend.testing.prompt import Prompt, count_tokens
from seekmend.testing.refusal import Refusal, parse
from seekmend.testing.script import Reply, Request, Script, default_reply, named_tools

CONTEXT_LIMIT = 1_048_576
JSON, SSE = "application/json", "text/event-stream; charset=utf-8"
PATHS: dict[DialectName, str] = {
    "chat": "(/beta)?(/v1)?/chat/completions",
    "messages": "/anthropic(/v1)?/messages",
    "responses": "(/beta)?(/v1)?/responses",
}
RELAY_PATHS: dict[DialectName, str] = {
    "chat": "(/v1)?/chat/completions",
    "messages": "(/v1)?/messages",
    "responses": "(/v1)?/responses",
}


class Response(Struct):
    writes: list[bytes]
    status: int = 200
    content_type: str = JSON
    faults: frozenset[str] = frozenset()
    headers: dict[str, str] = {}


class Service:
    """Every setting is an attribute, and may be changed between requests."""

    def __init__(
        self,
        script: Script = (),
        *,
        faults: Iterable[str] = (),
        api_key: str | None = None,
        recall: bool = False,
        extra_models: Iterable[str] = (),
        context_limit: int = CONTEXT_LIMIT,
    ) -> None:
        self.script = script
        #: Names from `FAULTS`, for every request.
        self.faults = set(known_faults(faults))
        #: The one key that is accepted. With None, any key or none will do.
        self.api_key = api_key
        #: Find missing reasoning by the call ids that were issued, as a warm DeepSeek does.
        self.recall = recall
        #: Names to serve besides DeepSeek's own.
        self.extra_models = [extra_models] if isinstance(extra_models, str) else list(extra_models)
        self.context_limit = context_limit
        self._cache = PrefixCache()
        self._reasoning_by_id: dict[str, str] = {}

    @property
    def script(self) -> Script:
        return self._script

    @script.setter
    def script(self, script: Script) -> None:
        self._script = script = [script] if isinstance(script, str | Reply) else script
        self._queue: Iterator[Reply | str | None] = iter(() if callable(script) else script)

    def respond(self, request: Request) -> Response:
        try:
            return self._route(request, known_faults(self.faults))
        except Refusal as refusal:
            return refused(request, refusal)

    def _route(self, request: Request, faults: frozenset[str]) -> Response:
        paths = RELAY_PATHS if "relay-paths" in faults else PATHS
        request.dialect = next((d for d in paths if re.fullmatch(paths[d], request.path)), None)
        self._check_access(request, faults)
        if request.dialect and f"no-{request.dialect}" not in faults:
            if request.method != "POST":
                raise Refusal("Method Not Allowed", 405)
            return self._complete(request, request.dialect, faults)
        path = re.sub("^(/beta|/anthropic)?(/v1)?", "", request.path)
        if path == "/models" and "no-models" not in faults:
            names = [*CURRENT_MODELS, *self.extra_models]
            models = [{"id": name, "object": "model", "owned_by": "deepseek"} for name in names]
            return Response([wire.encode({"object": "list", "data": models})])
        if path == "/user/balance":
            balance = {"currency": "USD", "total_balance": "1.00"}
            return Response([wire.encode({"is_available": True, "balance_infos": [balance]})])
        raise Refusal("Not Found", 404)

    def _check_access(self, request: Request, faults: frozenset[str]) -> None:
        key = _key(request)
        if "unauthorized" in faults or self.api_key not in (None, key):
            raise Refusal(f"Authentication Fails, Your api key: ****{key[-4:]} is invalid", 401)
        for fault, (status, message) in ERRORS.items():
            if fault in faults:
                raise Refusal(message, status)

    def _complete(self, request: Request, dialect: DialectName, faults: frozenset[str]) -> Response:
        beta = request.path.startswith("/beta/") or "relay-paths" in faults
        prompt = request.parsed = DIALECTS[dialect].read(parse(request.body), beta, faults)
        _overlook(prompt, faults)
        if self.recall:
            self._recall(prompt)
        judge.check_model(prompt.model, dialect, self.extra_models)
        if not faults & {"no-pass-back", "no-reasoning"}:
            judge.check_pass_back(prompt, dialect)
        judge.check_tools(prompt)
        rendered = prompt.render()
        judge.check_size(prompt, count_tokens(rendered), self.context_limit)

        reply = self._next_reply(request)
        faults |= reply.faults
        self._check_access(request, faults)
        if reply.raw is not None or reply.status != 200:
            return _verbatim(request, replace(reply, faults=faults))
        reply = request.reply = finished(reply, prompt, faults)
        if self.recall and reply.reasoning is not None:
            self._reasoning_by_id |= {call.id: reply.reasoning for call in reply.calls}
        model = _served_name(prompt.model)
        hit = 0 if "no-cache" in faults else self._cache.hit_tokens(_key(request) + model, rendered)
        answer = Answer(prompt, reply, model, count_tokens(rendered), hit)
        if prompt.stream and "no-stream" not in faults:
            return Response(wire.stream_writes(dialect, answer), 200, SSE, faults, reply.headers)
        return Response(wire.whole_writes(dialect, answer), 200, JSON, faults, reply.headers)

    def _recall(self, prompt: Prompt) -> None:
        for message in prompt.messages:
            if message.reasoning is None and message.calls:
                message.reasoning = self._reasoning_by_id.get(message.calls[0].id)

    def _next_reply(self, request: Request) -> Reply:
        reply = self._script(request) if callable(self._script) else next(self._queue, None)
        if reply is None:
            return default_reply(request)
        return Reply(reply) if isinstance(reply, str) else reply


def refused(request: Request, refusal: Refusal) -> Response:
    request.error = str(refusal)
    return Response([wire.encode({"error": refusal.error})], refusal.status, refusal.content_type)


def _verbatim(request: Request, reply: Reply) -> Response:
    if reply.raw is None:
        return replace(refused(request, Refusal(reply.text, reply.status)), headers=reply.headers)
    content_type = SSE if request.prompt.stream and reply.status == 200 else JSON
    return Response([reply.raw.encode()], reply.status, content_type, reply.faults, reply.headers)


def _overlook(prompt: Prompt, faults: frozenset[str]) -> None:
    """Drop from the prompt what a faulty host accepts and does not act on."""
    if "no-strict" in faults:
        for tool in prompt.tools:
            tool.strict = False
    if "no-json-mode" in faults:
        prompt.answer_schema = None
    if "no-forced-choice" in faults and prompt.tool_choice == "required":
        prompt.tool_choice, prompt.chosen = "auto" if named_tools(prompt) else "none", None
    if "no-tools" in faults:
        prompt.tool_choice = "none"


def _key(request: Request) -> str:
    if bearer := request.headers.get("authorization"):
        return bearer.removeprefix("Bearer ")
    return request.headers.get("x-api-key", "") if request.dialect == "messages" else ""


def _served_name(model: str) -> str:
    return CURRENT_MODELS[0] if model in MODELS and model not in CURRENT_MODELS else model
