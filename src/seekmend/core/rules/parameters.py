"""Settings of the wrong type or out of range."""

from seekmend.core.findings import Code
from seekmend.core.request.entry import texts_in
from seekmend.core.request.view import Request
from seekmend.core.rules.field_types import FIELD_TYPE, as_type, has_type

MAX_OUTPUT_TOKENS = 393_216
MAX_STOPS = 16

MAX_TOKENS_INVALID = Code(
    "MAX_TOKENS_INVALID",
    "error",
    "client",
    "The output limit is not a positive whole number.",
    "Clients write 0 or -1 for no limit. The field is removed, which leaves DeepSeek's default.",
    "Leave the limit out, or set it above zero.",
    (r"Invalid max_tokens value",),
    official_only=True,
)
MAX_TOKENS_OVER = Code(
    "MAX_TOKENS_OVER_CONTEXT",
    "error",
    "client",
    f"The output limit is above DeepSeek's {MAX_OUTPUT_TOKENS} tokens.",
    "No reply can be longer than that, so the limit is lowered to it.",
    f"Set the limit to {MAX_OUTPUT_TOKENS} or less.",
    (r"Invalid max_tokens value",),
    official_only=True,
)
MAX_TOKENS_UNKNOWN = Code(
    "MAX_TOKENS_UNKNOWN",
    "info",
    "client",
    "A bare messages array has no settings to check.",
    "The model, the tools, thinking and the output limit are unknown, so the history is checked "
    "as if thinking were on and there were no tools.",
    "Check the whole request body to cover the rest.",
)
OUT_OF_RANGE = Code(
    "PARAMETER_OUT_OF_RANGE",
    "error",
    "client",
    "DeepSeek does not take this value.",
    "A value that has an equal is replaced: `top_p` 0 by the smallest that is allowed, and stop "
    "strings by the same without blanks and repeats. One that has none, such as `n` above 1 or "
    f"more than {MAX_STOPS} stop strings, is forwarded.",
    "Bring the value into range, or leave it out.",
    (
        r"Invalid (n|top_p|temperature|seed|\w+_penalty|top_logprobs( and logprobs)?) value",
        r"Stop string array too long",
        r"Invalid 'stop(\[\d+\])?': empty string",
    ),
    official_only=True,
)
STREAM_OPTIONS = Code(
    "STREAM_OPTIONS_WITHOUT_STREAM",
    "error",
    "client",
    "`stream_options` is set on a request that does not stream.",
    "It would have no effect, so it is removed.",
    "Send `stream_options` only with `stream: true`.",
    (r"stream_options should be set along with stream",),
)

_RANGES = {
    "n": (1, 1),
    "temperature": (0, 2),
    "frequency_penalty": (-2, 2),
    "presence_penalty": (-2, 2),
    "top_logprobs": (0, 20),
    "seed": (0, 2**63 - 1),
}
_SMALLEST_TOP_P = 1e-6
RANGED_FIELDS = frozenset(
    {
        *_RANGES,
        "max_tokens",
        "max_output_tokens",
        "top_p",
        "stop",
        "stop_sequences",
        "stream_options",
    }
)


def check_types(request: Request) -> None:
    types = request.dialect.settings
    for key, value in list(request.fields.items()):
        kind = types.get(key)
        if kind is None or value is None or has_type(value, kind):
            continue
        code = MAX_TOKENS_INVALID if key == request.dialect.max_tokens else FIELD_TYPE
        meant = as_type("\n\n".join(texts_in(value)) if kind is str else value, kind)
        if meant is None:
            request.report(code, key, FIELD_TYPE.summary)
        if meant is not None and request.mends(code, key, "converted it", FIELD_TYPE.summary):
            request.set([key], meant)
        else:
            del request.fields[key]  # so that no later rule trips over it


def check_ranges(request: Request) -> None:
    fields, dialect = request.fields, request.dialect
    limit = fields.get(dialect.max_tokens)
    if limit is not None and limit < 1:
        if request.mends(MAX_TOKENS_INVALID, dialect.max_tokens, "removed it"):
            request.set([dialect.max_tokens], None)
    elif (
        limit
        # Messages lowers a high limit by itself, as far as it can read the number.
        and limit > (2**32 - 1 if dialect.name == "messages" else MAX_OUTPUT_TOKENS)
        and request.mends(MAX_TOKENS_OVER, dialect.max_tokens, "lowered it")
    ):
        request.set([dialect.max_tokens], MAX_OUTPUT_TOKENS)
    for key in sorted(_RANGES.keys() & fields.keys() & dialect.settings.keys()):
        low, high = _RANGES[key]
        if fields[key] is not None and not low <= fields[key] <= high:
            allowed = f"{low}" if low == high else f"{low} to {high}"
            request.report(OUT_OF_RANGE, key, f"DeepSeek takes only {allowed} here.")
    _check_top_p(request)
    _check_stops(request)
    if dialect.name != "chat":
        return
    if fields.get("top_logprobs") is not None and not fields.get("logprobs"):
        request.report(OUT_OF_RANGE, "top_logprobs", "It needs `logprobs: true`.")
    unused = fields.get("stream_options") is not None and not fields.get("stream")
    if unused and request.mends(STREAM_OPTIONS, "stream_options", "removed it"):
        request.set(["stream_options"], None)


def _check_top_p(request: Request) -> None:
    top_p = request.fields.get("top_p")
    if top_p is None or 0 < top_p <= 1:
        return
    message = "`top_p` must be above 0 and at most 1."
    if top_p != 0:
        request.report(OUT_OF_RANGE, "top_p", message)
    elif request.mends(OUT_OF_RANGE, "top_p", f"set {_SMALLEST_TOP_P}", message):
        request.set(["top_p"], _SMALLEST_TOP_P)


def _check_stops(request: Request) -> None:
    key = request.dialect.stop
    value = request.fields.get(key) if key else None
    if key is None or value is None:
        return
    stops = value if isinstance(value, list) else [value]
    if not all(isinstance(stop, str) for stop in stops):
        request.report(FIELD_TYPE, key)
        return
    distinct = list(dict.fromkeys(filter(None, stops)))
    wants_list = request.dialect.name == "messages" and stops is not value
    if len(distinct) > MAX_STOPS:
        request.report(OUT_OF_RANGE, key, f"DeepSeek takes only {MAX_STOPS} stop strings.")
    elif (wants_list or "" in stops or len(stops) > MAX_STOPS) and request.mends(
        OUT_OF_RANGE, key, "listed each non-empty stop string once"
    ):
        request.set([key], distinct)
