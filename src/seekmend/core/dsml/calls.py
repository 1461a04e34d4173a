"""From a block to calls: typing each value, and checking the call against the request."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from msgspec import Struct

from seekmend.core.dsml.blocks import Block, Invoke, Parameter
from seekmend.core.schema.exact import read_exactly
from seekmend.core.wire import plain_number

MAX_CALLS = 64
#: Each line of a block costs one search of the history.
_MAX_ECHO_LINES = 100
#: Keys under which a model may put all of its arguments.
WRAPPERS = ("arguments", "input")
_JSON_TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
}


class ToolCall(Struct, frozen=True):
    #: The name that the model sees.
    name: str
    #: JSON text; of an object, in a recovered call.
    arguments: str


class Refusal(Struct, frozen=True):
    """Why there is no call, in our own words."""

    reason: str
    tool: str = ""


Calls = tuple[ToolCall, ...]


class Request:
    """What a block is judged against. With `tools=None`, any name and arguments will do."""

    def __init__(
        self,
        tools: Mapping[str, Any] | None,
        allowed: Collection[str] | None,
        is_echo: Callable[[str], bool] | None,
    ) -> None:
        self._tools, self._allowed, self._is_echo = tools, allowed, is_echo
        self._judged: dict[str, Calls | Refusal | None] = {}

    def judge(self, block: Block) -> Calls | Refusal | None:
        """The block's valid calls, why it has none, or None if it is only text."""
        if block.text not in self._judged:
            self._judged[block.text] = self._judge(block)
        return self._judged[block.text]

    def _judge(self, block: Block) -> Calls | Refusal | None:
        if self._is_echo and _is_repeated(block.text, self._is_echo):
            return None
        calls = self.spell_out(block)
        if not isinstance(calls, Refusal):
            calls = next(filter(None, map(self._refusal, calls)), calls)
        if block.marked:
            return calls
        typed = all(each.string for invoke in block.invokes for each in invoke.parameters)
        return calls if typed and self._tools and not isinstance(calls, Refusal) else None

    def spell_out(self, block: Block) -> Calls | Refusal:
        """The calls that the block states, valid or not."""
        if block.problem:
            return Refusal(block.problem)
        if len(block.invokes) > MAX_CALLS:
            return Refusal(f"the block holds more than {MAX_CALLS} calls")
        calls = []
        for invoke in block.invokes:
            if len({each.name for each in invoke.parameters}) < len(invoke.parameters):
                return Refusal("a parameter is given twice", invoke.name)
            try:
                arguments = _arguments(invoke, (self._tools or {}).get(invoke.name))
            except ValueError:
                return Refusal("an argument that must be JSON is not", invoke.name)
            calls.append(ToolCall(invoke.name, arguments))
        return tuple(calls)

    def _refusal(self, call: ToolCall) -> Refusal | None:
        from seekmend.core.schema.validate import violations

        if self._tools is None:
            return None
        if call.name not in self._tools:
            return Refusal("the tool is not declared in the request", call.name)
        if self._allowed is not None and call.name not in self._allowed:
            return Refusal("tool_choice does not allow the tool", call.name)
        if broken := violations(self._tools[call.name] or {}, json.loads(call.arguments)):
            rules = ", ".join(sorted({violation.keyword for violation in broken}))
            return Refusal(f"the arguments break the tool's schema ({rules})", call.name)
        return None


def _is_repeated(text: str, is_echo: Callable[[str], bool]) -> bool:
    """A model that repeats a file drops its line numbers, quote marks and carriage returns."""
    lines = text.split("\n")
    if len(lines) > _MAX_ECHO_LINES:
        return is_echo(text)
    return all(is_echo(line.strip()) for line in lines if line.strip())


def meaning(call: ToolCall) -> tuple[str, str]:
    """Equal for two spellings of one call."""
    try:
        arguments = json.loads(call.arguments or "{}", parse_float=plain_number)
        return call.name, json.dumps(arguments, sort_keys=True)
    except (ValueError, RecursionError):
        return call.name, call.arguments


def _arguments(invoke: Invoke, schema: Any) -> str:
    """JSON text in which the model's own JSON, and so every digit, is kept."""
    if invoke.body is not None:
        text = invoke.body.strip()
    else:
        pairs = (f"{_dump(each.name)}: {_as_json(each, schema)}" for each in invoke.parameters)
        text = "{" + ", ".join(pairs) + "}"
    arguments = read_exactly(text)
    if not isinstance(arguments, dict):
        raise ValueError("not an object")
    if len(arguments) == 1:
        [(name, value)] = arguments.items()
        if name in WRAPPERS and not declarations(schema, name):
            inner = value if isinstance(value, str) else text[text.index(":") + 1 : -1]
            if "object" in _types_of(inner):
                return inner.strip()
    return text


def _as_json(parameter: Parameter, schema: Any) -> str:
    is_json = parameter.string == "false"
    if parameter.string is None:
        named = _named_types(schema, parameter.name)
        is_json = bool(named & _types_of(parameter.text) if "string" in named else named)
    if not is_json:
        return _dump(parameter.text)
    read_exactly(parameter.text)  # On its own, or `1, "other": 2` would add an argument.
    return parameter.text.strip()


def _types_of(text: str) -> set[str]:
    """The schema types, other than string, that this text has as JSON."""
    try:
        return _JSON_TYPES.get(type(read_exactly(text)), set())
    except ValueError:
        return set()


def _named_types(schema: Any, name: str) -> set[str]:
    named: set[str] = set()
    for declaration in declarations(schema, name):
        for part in _parts(declaration, schema):
            kinds = part.get("type")
            named.update(map(str, kinds if isinstance(kinds, list) else [kinds] if kinds else []))
    return named


def declarations(schema: Any, name: str) -> list[Any]:
    tables = (part.get("properties") for part in _parts(schema, schema))
    return [table[name] for table in tables if isinstance(table, dict) and name in table]


def _parts(schema: Any, root: Any) -> Iterator[dict[str, Any]]:
    """A schema, its alternatives and what it refers to."""
    waiting, seen = [schema], set()
    while waiting:
        part = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        for keyword in ("anyOf", "oneOf", "allOf"):
            if isinstance(part.get(keyword), list):
                waiting += part[keyword]
        if isinstance(reference := part.get("$ref"), str) and reference.startswith("#/"):
            target = root
            for step in reference.split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            waiting.append(target)


def _dump(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
