"""The refusals that all three dialects share.

The fake judges the proxy in tests, so none of this calls the proxy's own request rules.
"""

import re
from collections.abc import Container

from seekmend.core.options import DialectName
from seekmend.core.profiles import CURRENT_MODELS, official_model
from seekmend.testing.prompt import Prompt
from seekmend.testing.refusal import Refusal, empty_string, one_of
from seekmend.testing.schemas import check_schema

MAX_OUTPUT_TOKENS = 393_216
MAX_NAME_LENGTH = 128
NAME_PATTERN = "^[a-zA-Z0-9_-]+$"
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
REASONING_PLACES = {
    "chat": "reasoning_content",
    "messages": "content[].thinking",
    "responses": "reasoning_text",
}
#: Marks the calls of a step in which the model thought nothing.
EMPTY_THINKING_ID = re.compile(r".{8}ET_|.{6}ET")


def is_thinking(model: str, switch: str | None, effort: str | None, effort_path: str) -> bool:
    one_of(switch, ("adaptive", "enabled", "disabled"), "thinking.type")
    one_of(effort, EFFORTS, effort_path)
    if switch:
        return switch != "disabled"
    if effort:
        return effort != "none"
    known = official_model(model, "chat")
    return known is None or known.thinks_by_default


def is_pro(model: str, dialect: DialectName) -> bool:
    """Pro reads some system messages as the user's, which ends the span that is checked."""
    known = official_model(model, dialect)
    return known is not None and known.pro


def check_name(name: str, path: str) -> str:
    if not name:
        raise empty_string(path)
    if not re.fullmatch(NAME_PATTERN, name):
        raise Refusal(
            f"Invalid '{path}': string does not match pattern. "
            f"Expected a string that matches the pattern '{NAME_PATTERN}'."
        )
    if len(name) > MAX_NAME_LENGTH:
        raise Refusal(
            f"Invalid '{path}': string too long. Expected a string with maximum length "
            f"{MAX_NAME_LENGTH}, but got a string with length {len(name)} instead."
        )
    return name


def check_model(model: str, dialect: DialectName, extra_models: Container[str]) -> None:
    if model not in extra_models and not official_model(model, dialect):
        names = ", ".join(CURRENT_MODELS)
        raise Refusal(f"The supported API model names are {names}, but you passed {model}.")


def check_sampling(temperature: float | None, top_p: float | None) -> None:
    if temperature is not None and not 0 <= temperature <= 2:
        raise Refusal("Invalid temperature value, the valid range of temperature is [0, 2]")
    if top_p is not None and not 0 < top_p <= 1:
        raise Refusal("Invalid top_p value, the valid range of top_p is (0, 1.0]")


def check_size(prompt: Prompt, tokens: int, context_limit: int) -> None:
    if prompt.max_tokens is not None and not 1 <= prompt.max_tokens <= MAX_OUTPUT_TOKENS:
        raise Refusal(
            f"Invalid max_tokens value, the valid range of max_tokens is [1, {MAX_OUTPUT_TOKENS}]"
        )
    output = prompt.max_tokens or 0
    if tokens + output > context_limit:
        raise Refusal(
            f"This model's maximum context length is {context_limit} tokens. However, you "
            f"requested {tokens + output} tokens ({tokens} in the messages, {output} in the "
            "completion). Please reduce the length of the messages or completion."
        )


def check_tools(prompt: Prompt) -> None:
    if prompt.tool_choice == "none" or not prompt.tools:
        return
    if len({tool.name for tool in prompt.tools}) < len(prompt.tools):
        raise Refusal("Tool names must be unique.")
    for tool in prompt.tools:
        if tool.schema is not None:
            check_schema(tool)
    if not prompt.offered:
        raise Refusal(
            f"Invalid value for 'tool_call': no function named '{prompt.chosen}' was specified "
            "in the 'tools' parameter."
        )
    if prompt.tool_choice == "required" and prompt.thinking:
        raise Refusal("Thinking mode does not support this tool_choice")
    if any(tool.strict for tool in prompt.offered):
        if not all(tool.strict or tool.custom for tool in prompt.offered):
            raise Refusal("Cannot use strict tool with non-strict tool in the same request")
        if prompt.answer_schema is not None:
            raise Refusal("response_format should not be used with tools")


def check_json_word(prompt: Prompt, complaint: str) -> None:
    if not any("json" in message.text.lower() for message in prompt.messages):
        raise Refusal(complaint)


def check_pass_back(prompt: Prompt, dialect: DialectName) -> None:
    if not prompt.thinking:
        return
    for message in prompt.running_turn:
        if (
            message.role == "assistant"
            and message.reasoning is None
            and (message.calls or prompt.tools)
            and not any(EMPTY_THINKING_ID.match(call.id) for call in message.calls)
        ):
            place = REASONING_PLACES[dialect]
            raise Refusal(f"The `{place}` in the thinking mode must be passed back to the API.")
