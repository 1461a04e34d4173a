"""What a cold DeepSeek would make of a request, according to its own library, deepseek-recipe.

The library knows no public model names, always acts as `/beta`, and lacks three refusals of the
hosted service. This module makes up for each.
"""

import json

import deepseek_recipe as recipe

FLASH, PRO = recipe.ModelVersion.DeepseekV41Flash, recipe.ModelVersion.DeepseekV4Pro
OLDER_FLASH_NAMES = (
    "deepseek-v4-flash",
    "deepseek-v4-flash-vision-exp",
    "deepseek-reasoner",
    "deepseek-chat",
)
PARSERS = {
    "chat": recipe.ChatCompletionRequest,
    "messages": recipe.MessagesRequest,
    "responses": recipe.ResponsesRequest,
}


def verdict(dialect, body: bytes, beta=False) -> str | None:
    """None for an accepted request, else the error message."""
    try:
        accept(dialect, body, beta)
    except ValueError as refusal:
        return str(refusal)
    return None


def prompt(dialect, body: bytes, beta=False) -> str:
    """The text that the model sees. Raises ValueError for a refused request."""
    request = accept(dialect, body, beta)
    encoding = recipe.DeepseekV4Encoding
    if request.model_version == FLASH:
        encoding = recipe.DeepseekV41Encoding
    return encoding().render_conversation(request.conversation).prompt


def accept(dialect, body, beta):
    request = parse(dialect, body)
    fields = json.loads(body)
    if dialect == "chat" and not beta:
        marks = [tool["function"].pop("strict", None) for tool in fields.get("tools") or []]
        if any(marks):
            request = parse(dialect, json.dumps(fields).encode())
    try:
        converted = request.convert(options_for(dialect, request.model))
    except recipe.ConversionError as error:
        raise ValueError(str(error)) from None
    refuse_as_the_service(dialect, fields, converted.conversation, beta)
    return converted


def parse(dialect, body):
    try:
        return PARSERS[dialect](body)
    except ValueError as error:
        _, wrong_type, detail = str(error).partition("invalid request body: ")
        if wrong_type:
            message = f"Failed to deserialize the JSON body into the target type: {detail}"
        else:
            detail = str(error).removeprefix("invalid JSON request: ")
            message = f"Failed to parse the request body as JSON: {detail}"
        raise ValueError(message) from None


def options_for(dialect, model):
    options = recipe.ConversionOptions(
        default_thinking_mode=model != "deepseek-chat",
        reasoning_content_behavior=recipe.ReasoningContentBehavior.Reject,
        messages_web_search=recipe.WebSearchBehavior.Drop,
    ).with_model_versions_by_name({"deepseek-flash": FLASH, "deepseek-v4-pro": PRO})
    if model in OLDER_FLASH_NAMES or (dialect == "messages" and model.startswith("claude")):
        return options.with_model_alias(model, PRO if model.startswith("claude-opus") else FLASH)
    return options


def refuse_as_the_service(dialect, fields, conversation, beta):
    if dialect == "chat" and conversation.response_format == "json_schema":
        raise ValueError("This response_format type is unavailable now")
    if dialect == "chat" and not beta and any(turn.prefix for turn in conversation.messages):
        raise ValueError(
            "prefix is only available when using beta api "
            '(set base_url="https://api.deepseek.com/beta")'
        )
    if (
        dialect == "messages"
        and conversation.thinking_mode
        and conversation.tools
        and (fields.get("tool_choice") or {}).get("type") == "any"
        and not any(tool.get("type") for tool in fields["tools"])
    ):
        raise ValueError("Thinking mode does not support this tool_choice")
