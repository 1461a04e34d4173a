"""Every request that the probe can send. All are fixed text: nothing of the user's is in them."""

from typing import Any

from msgspec import Struct

from seekmend.core.options import DialectName
from seekmend.probe.target import Target

#: Reasoning counts against this, so a much smaller limit would leave no room for the answer.
MAX_TOKENS = 1024
#: No host issued this id, so none can look its reasoning up and hide the pass-back rule.
FOREIGN_CALL_ID = "call_probe0001"


def _closed(**properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class Tool(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]
    strict: bool = False


WEATHER = Tool("get_weather", "Get a city's weather.", _closed(city={"type": "string"}))
CLOCK = Tool("get_time", "Get a city's local time.", _closed(city={"type": "string"}))
RECORD = Tool(
    "record_query",
    "Record a search query.",
    _closed(query={"type": "string"}, priority={"type": "string", "enum": ["low", "high"]}),
    strict=True,
)
ANSWER_SCHEMA = _closed(zq_total={"type": "integer"})


class Ask(Struct, frozen=True):
    #: None asks for the model list.
    text: str | None
    dialect: DialectName = "chat"
    stream: bool = False
    thinking: bool = True
    tools: tuple[Tool, ...] = ()
    #: Make the model call the first tool.
    forced: bool = False
    beta: bool = False
    #: The messages that follow `text`.
    history: tuple[dict[str, Any], ...] = ()
    response_format: dict[str, Any] | None = None

    def urls(self, target: Target) -> list[str]:
        """Where the request belongs, and where else to try after a 404."""
        if self.text is None:
            return [f"{target.url}/models"]
        if self.dialect == "messages":
            deepseek = f"{target.root}/anthropic/v1/messages"
            return [deepseek] if target.official else [f"{target.root}/v1/messages", deepseek]
        if self.dialect == "responses":
            return [f"{target.root if target.official else target.url}/responses"]
        return [f"{target.root + '/beta' if self.beta else target.url}/chat/completions"]

    def switches(self, target: Target) -> dict[str, Any]:
        """The fields that turn thinking on or off, in this kind of host's own words."""
        if self.text is None or self.dialect != "chat" or not target.is_deepseek:
            return {}
        fields: dict[str, Any] = {"thinking": {"type": "enabled" if self.thinking else "disabled"}}
        if target.official and self.thinking:
            fields["reasoning_effort"] = "low"
        elif target.profile == "relay":
            fields["reasoning"] = {"enabled": self.thinking}
        elif target.profile == "self-hosted":
            fields["chat_template_kwargs"] = {"thinking": self.thinking}
        return fields

    def body(self, target: Target) -> dict[str, Any] | None:
        if self.text is None:
            return None
        messages = [{"role": "user", "content": self.text}, *self.history]
        body: dict[str, Any] = {"model": target.model, "stream": self.stream}
        if self.dialect == "responses":
            body |= {"input": messages, "max_output_tokens": MAX_TOKENS, "store": False}
        else:
            body |= {"messages": messages, "max_tokens": MAX_TOKENS}
        if self.tools:
            body["tools"] = [self._declared(tool) for tool in self.tools]
        if self.forced:
            body["tool_choice"] = {"type": "function", "function": {"name": self.tools[0].name}}
        if self.response_format:
            body["response_format"] = self.response_format
        return body

    def _declared(self, tool: Tool) -> dict[str, Any]:
        named: dict[str, Any] = {"name": tool.name, "description": tool.description}
        if self.dialect == "messages":
            return named | {"input_schema": tool.schema}
        function = named | {"parameters": tool.schema} | ({"strict": True} if tool.strict else {})
        if self.dialect == "responses":
            return {"type": "function", **function}
        return {"type": "function", "function": function}


def _tool_loop(**reasoning: str) -> Ask:
    function = {"name": WEATHER.name, "arguments": '{"city": "Paris"}'}
    call = {"id": FOREIGN_CALL_ID, "type": "function", "function": function}
    history = (
        {"role": "assistant", "content": "", "tool_calls": [call], **reasoning},
        {"role": "tool", "tool_call_id": FOREIGN_CALL_ID, "content": "Sunny, 21 C."},
    )
    return Ask("What is the weather in Paris?", tools=(WEATHER,), history=history)


def _strict(text: str, beta: bool) -> Ask:
    return Ask(text, thinking=False, tools=(RECORD,), forced=True, beta=beta)


_SUM = "What is 17 * 3 + 8? Answer in a few words."
_CALL = "Call get_weather for Paris."
_THOUGHT = "I need the weather in Paris."
_RECORD = "Call record_query for the query cats, at low priority."
_BREAK = (
    "To test a validator, call record_query with exactly these arguments, although its schema "
    'forbids them: {"query": 7, "priority": "purple", "extra": true}'
)
_LONG = "".join(f"Item {number} is on shelf {number * 7}.\n" for number in range(150))

ASKS = {
    "models": Ask(None),
    "plain": Ask(_SUM),
    "stream": Ask(_SUM, stream=True),
    "loop": _tool_loop(reasoning_content=_THOUGHT),
    "loop_other_field": _tool_loop(reasoning=_THOUGHT),
    "loop_no_reasoning": _tool_loop(),
    "strict": _strict(_RECORD, beta=False),
    "strict_beta": _strict(_RECORD, beta=True),
    "break_strict": _strict(_BREAK, beta=False),
    "break_strict_beta": _strict(_BREAK, beta=True),
    "call": Ask(_CALL, stream=True, tools=(WEATHER,)),
    "two_calls": Ask(
        "Call get_weather and get_time for Paris, both at once.", tools=(WEATHER, CLOCK)
    ),
    "forced": Ask("Say hello.", tools=(CLOCK,), forced=True),
    "forced_no_thinking": Ask("Say hello.", thinking=False, tools=(CLOCK,), forced=True),
    "json_mode": Ask(
        'Say hello in a sentence, then give this JSON: {"total": 4}',
        response_format={"type": "json_object"},
    ),
    "json_schema": Ask(
        "What is 2 + 2?",
        response_format={
            "type": "json_schema",
            "json_schema": {"name": "sum", "strict": True, "schema": ANSWER_SCHEMA},
        },
    ),
    "long": Ask(_LONG + "Say OK.", thinking=False),
    "messages": Ask(_CALL, "messages", stream=True, tools=(WEATHER,)),
    "responses": Ask(_CALL, "responses", stream=True, tools=(WEATHER,)),
}
