"""Paths and model names with nothing in them that the user made up."""

import re
from functools import lru_cache

OTHER_MODEL = "(other)"

_FIELDS = frozenset(
    """
    $ arguments beta choices content conversation custom data delta effort events format
    frequency_penalty function id image_url input input_schema instructions logprobs
    max_completion_tokens max_output_tokens max_tokens message messages metadata model n name
    output output_config parallel_tool_calls parameters prefix presence_penalty
    previous_response_id reasoning reasoning_content reasoning_effort reply response_format role
    seed source stop stop_sequences stream stream_options strict system temperature text thinking
    tool_call_id tool_calls tool_choice tool_use_id tools top_logprobs top_p type user_id call_id
    enable_thinking chat_template_kwargs budget_tokens finish_reason
    """.split()  # noqa: SIM905
)
#: Below these, the names are the user's.
_OPEN = ("arguments", "input_schema", "metadata", "parameters")
_STEP = re.compile(r"([$a-z_]{1,24})(?:\[[0-9]{1,7}\])?")
_ROUTE = frozenset(
    ("", "v1", "api", "beta", "anthropic", "chat", "completions", "messages", "responses")
)
_MODEL_WORD = (
    "deepseek|ai|flash|pro|chat|reasoner|coder|vision|exp|lite|free|latest|preview|thinking"
    r"|claude|opus|sonnet|haiku|gpt|mini|codex|[vr]?[0-9]{1,2}|[01][0-9][0-3][0-9]"
)
_MODEL = re.compile(rf"(?i)(?:deepseek|claude|gpt)(?:[-_./:](?:{_MODEL_WORD})){{1,7}}", re.ASCII)


def json_path(path: str) -> str:
    """As far as it goes through the API's own fields."""
    kept: list[str] = []
    for step in path.split(".", 12):
        found = _STEP.fullmatch(step)
        if not found or found[1] not in _FIELDS:
            break
        kept.append(step)
        if found[1] in _OPEN or (found[1] == "input" and len(kept) > 1):
            break
    return ".".join(kept) or "$"


def route(path: str) -> str:
    return "/".join([step if step in _ROUTE else "*" for step in path.split("/")[-8:]])


def model_name(name: str) -> str:
    """A well-known name, without the account or the provider that stands before it."""
    return _model_name(name[-80:].rpartition("/")[2]) if name else ""


@lru_cache(64)
def _model_name(name: str) -> str:
    return name if _MODEL.fullmatch(name) else OTHER_MODEL
