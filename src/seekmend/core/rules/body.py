"""Bodies that are no request, cannot be read, or have no history."""

from seekmend.core.findings import Code
from seekmend.core.request.view import Request

MAX_UPSTREAM_BYTES = 48 * 2**20

UNREADABLE = Code(
    "INPUT_NOT_JSON",
    "error",
    "client",
    "The body is not JSON.",
    "The proxy answers 400 itself for a body that is not JSON or is nested too deeply.",
    "Send one JSON object, in UTF-8.",
    (
        r"Failed to parse the request body as JSON"
        r"(?!.*(hex escape|surrogate|unicode code|number out of range))",
    ),
)

HUGE_NUMBER = Code(
    "NUMBER_OUT_OF_RANGE",
    "error",
    "client",
    "The body holds a number that is too large to read.",
    "DeepSeek cannot parse a number such as 1e999, though another host may. The request is "
    "forwarded, and no other rule is applied to it or to its reply.",
    "Keep numbers below 1e308. For a bound that is not meant to bind, leave the keyword out.",
    (r"JSON:.* number out of range",),
)
NOT_OBJECT = Code(
    "INPUT_NOT_OBJECT",
    "error",
    "client",
    "The body is not a JSON object.",
    "A request is one object with a model and a history.",
    'Send {"model": ..., "messages": [...]}.',
)
HISTORY_MISSING = Code(
    "INPUT_MESSAGES_MISSING",
    "error",
    "client",
    "The request has no messages.",
    "There is nothing to answer. Some clients post a Responses body, with `input`, to the Chat "
    "path when the model has an OpenAI name.",
    "Send at least one message, in the form that the path expects.",
    (
        r"Empty input messages",
        r"at least one message is required",
        r"Input items array must not be empty",
        r"Either input or instructions must be provided",
        r"missing field `messages`",
    ),
)
TO_BETA = Code(
    "STRICT_SENT_TO_BETA",
    "info",
    "client",
    "The request has strict tools, and `--strict` is on.",
    "DeepSeek enforces strict only on /beta, so the request is sent there.",
    "Nothing.",
)
TOO_LARGE = Code(
    "REQUEST_TOO_LARGE",
    "error",
    "client",
    f"The body is larger than DeepSeek's {MAX_UPSTREAM_BYTES >> 20} MiB.",
    "Inline images are the usual cause. Nothing is removed to make the request fit.",
    "Compact the conversation, or send images as links.",
    (r"(?i)(request entity|payload) too large|length limit exceeded",),
    official_only=True,
)


def check_empty_history(request: Request) -> None:
    """Responses can answer its instructions alone, but not an empty list."""
    key = request.dialect.history
    absent = bytes(request.raw_fields.get(key, b"null")) == b"null"
    if not (request.dialect.turn_spans_items and absent and request.system):
        request.report(HISTORY_MISSING, key)
