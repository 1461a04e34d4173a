"""What the reply rules report. The `SSE_` codes hold for whole replies as well."""

from seekmend.core.findings import Code

_HOST_BUG = "Report it to whoever runs the host or relay."
_KEEP = "Update the host or relay, or keep seekmend in between."
_MALFORMED = (
    "SDKs crash on such an event, and what it carried is lost. seekmend withholds any call and "
    "ends the turn with an error."
)


def _malformed(name: str, summary: str) -> Code:
    return Code(name, "error", "host", summary, _MALFORMED, _HOST_BUG)


EMPTY = Code(
    "SSE_EMPTY",
    "error",
    "host",
    "The reply has status 200 but holds no completion.",
    "DeepSeek sends its headers while a request is still queued, so a later failure can look "
    "like success. seekmend gives the client an error in place of an empty answer.",
    "Send the request again.",
)
NOT_A_STREAM = Code(
    "SSE_NOT_A_STREAM",
    "error",
    "host",
    "A stream was asked for, but the reply is one JSON object that is not labelled as JSON.",
    "The host or relay ignored `stream`. SDKs find no event in such a reply and take it for an "
    "empty answer, so seekmend ends it with an error.",
    "Switch streaming off in the client, or on in the host or relay.",
)
CUT = Code(
    "SSE_CUT",
    "error",
    "host",
    "The reply ended before the turn was finished.",
    "A reset, a timeout or an overloaded server stopped the reply, and relays often close the "
    "body as if nothing had happened. seekmend withholds every call of the turn and ends it with "
    "an error. It never completes a call: `rm -r build` may have been `rm -r build/cache`.",
    "Send the request again. If it recurs, raise the timeouts of any relay in between.",
)
STALLED = Code(
    "SSE_STALLED",
    "error",
    "host",
    "The upstream went silent before the turn was finished.",
    "The connection stayed open but nothing came. seekmend withholds every call of the turn and "
    "ends it with an error, so that the client does not wait for ever.",
    "Send the request again. If the host is only slow, raise the idle timeout.",
)
UPSTREAM_ERROR = Code(
    "SSE_UPSTREAM_ERROR",
    "error",
    "host",
    "The upstream reported an error under status 200.",
    "An error that comes after the headers is sent in the body, where some SDKs overlook it. "
    "seekmend withholds every call of the turn and passes the error on in a form that they raise.",
    "Read the error that the client received. After a queue timeout, send the request again.",
    (r"unable to start processing your request",),
)
TOO_LARGE = Code(
    "SSE_TOO_LARGE",
    "error",
    "host",
    "The reply is larger than seekmend will hold.",
    "seekmend holds at most 32 MiB each of one event, of a turn's text, of its reasoning, of its "
    "calls and of the events that wait for its end, and at most 1,024 calls and 128 choices. No "
    "model writes that much.",
    _HOST_BUG,
)
UNREAD = Code(
    "SSE_UNREAD",
    "warning",
    "seekmend",
    "A reply rule failed, so the rest of the reply was passed on unread.",
    "A fault in seekmend must not cost a request. The client got the upstream's own bytes.",
    "Report it to seekmend, with the reply as `seekmend sanitize` writes it.",
)
FRAMING = Code(
    "SSE_FRAMING",
    "warning",
    "host",
    "The stream is framed in a way that SDKs misread.",
    "SDKs lose an event that follows a byte order mark, that lacks its closing blank line or, in "
    "Messages, that has no name. They crash on a heartbeat sent as data. seekmend frames such an "
    "event properly, and drops such a heartbeat.",
    _KEEP,
)
JSON_INVALID = _malformed("SSE_JSON_INVALID", "The reply, or an event of it, is not JSON.")
PAYLOAD_INVALID = _malformed("SSE_PAYLOAD_INVALID", "The reply, or an event of it, is no object.")
CHOICES_INVALID = _malformed("SSE_CHOICES_INVALID", "`choices` is not an array.")
CHOICE_INVALID = _malformed("SSE_CHOICE_INVALID", "A choice is not an object with an index.")
DELTA_INVALID = _malformed("SSE_DELTA_INVALID", "A delta is not an object.")
TOOL_DELTAS_INVALID = _malformed("SSE_TOOL_DELTAS_INVALID", "`tool_calls` is not an array.")
TOOL_DELTA_INVALID = _malformed("SSE_TOOL_DELTA_INVALID", "A call's delta is not an object.")
EMPTY_CHOICES = Code(
    "SSE_EMPTY_CHOICES",
    "info",
    "host",
    "A chunk has no choices.",
    "Many hosts send usage in such a chunk. It is valid, and only `seekmend stream` mentions it.",
    "In a hand-written parser, do not read `choices[0]` without a check.",
)
INTERLEAVED = Code(
    "SSE_TOOL_INDICES_INTERLEAVED",
    "info",
    "host",
    "The deltas of several calls alternate.",
    "A delta belongs to its index, not to the latest call. It is valid, and only "
    "`seekmend stream` mentions it.",
    "In a hand-written parser, join a call's deltas by index.",
)
ARGUMENTS_NULL = Code(
    "SSE_TOOL_ARGUMENTS_NULL",
    "info",
    "host",
    "A call's delta has null arguments.",
    "It adds nothing to the call. It is valid, and only `seekmend stream` mentions it.",
    "In a hand-written parser, read null as an empty string.",
)
INDEX_INVALID = Code(
    "SSE_TOOL_INDEX_INVALID",
    "warning",
    "host",
    "A call's index is missing, reused or out of sequence.",
    "Clients join a call's deltas by index, so they merge calls or crash. seekmend tells calls "
    "apart by their ids and names, and numbers them from 0.",
    _KEEP,
)
BLANK_ID_OR_NAME = Code(
    "SSE_TOOL_ID_NAME_BLANK",
    "warning",
    "relay",
    "Later deltas of a call carry an empty or null id or name.",
    "A client that overwrites instead of appending then calls a tool with no name. seekmend "
    "sends the id and the name once.",
    _KEEP,
    (r'unknown tool ""',),
)
ASSEMBLY = Code(
    "SSE_TOOL_CALL_GARBLED",
    "warning",
    "host",
    "The deltas of a call do not add up to the call.",
    "Some hosts resend the name, the id or all the arguments so far, or leave out an event. When "
    "the call has ended and has only one reading, seekmend sends it as ordinary deltas. Equal "
    "fragments in a row are never taken for repeats: 50000 must not become 500.",
    _KEEP,
)
ID_MISSING = Code(
    "SSE_TOOL_ID_MISSING",
    "warning",
    "host",
    "A call has no id of its own.",
    "A result is paired with its call by id. seekmend gives a fresh id to a call that has none, "
    "or that has the id of another call in the same turn.",
    _KEEP,
)
NAME_MISSING = Code(
    "SSE_TOOL_NAME_MISSING",
    "error",
    "host",
    "A call has no name.",
    "Which tool was meant would be a guess. seekmend withholds every call of the turn and ends "
    "it with an error.",
    "Send the request again. If it recurs, check the server's tool-call parser.",
)
UNDECLARED = Code(
    "SSE_TOOL_UNDECLARED",
    "warning",
    "model",
    "The model called a tool that the request does not declare.",
    "seekmend passes the call on, since most clients tell the model and let it try again.",
    "If it recurs, look in the prompt and the history for a tool that is no longer offered.",
)
ARGUMENTS_INVALID = Code(
    "SSE_TOOL_ARGUMENTS_INVALID",
    "error",
    "model",
    "A call's arguments are not JSON, and any repair would be a guess.",
    "With a bracket or a quote missing, the tool would run on arguments that the model did not "
    "write. seekmend withholds every call of the turn and ends it with an error, or with the "
    "upstream's own `length` if the token limit cut the call.",
    "Send the request again. After `length`, raise the output token limit.",
)
ARGUMENTS_NOT_OBJECT = Code(
    "SSE_TOOL_ARGUMENTS_NOT_OBJECT",
    "error",
    "model",
    "A call's arguments are JSON, but not an object.",
    "Which parameter the value is for would be a guess. seekmend withholds every call of the "
    "turn and ends it with an error.",
    "Send the request again.",
)
ARGUMENTS_MALFORMED = Code(
    "SSE_TOOL_ARGUMENTS_MALFORMED",
    "warning",
    "model",
    "A call's arguments are not JSON, but have only one reading.",
    "seekmend escapes raw control characters, drops a trailing comma, takes a whole object out "
    "of a code fence or from before stray closers, and writes `{}` for empty arguments where the "
    "tool requires none. It never adds a bracket or a quote.",
    "Keep seekmend in between, or use strict tools.",
)
ARGUMENTS_WRAPPED = Code(
    "SSE_TOOL_ARGUMENTS_WRAPPED",
    "warning",
    "model",
    "A call's arguments are wrapped in a string or in another object.",
    "The model copies its history, where arguments that were not an object are shown under an "
    "`arguments` key. seekmend decodes a string that holds the object. It takes off an "
    "`arguments` or `input` key if the schema lacks that key and the inside fits the schema.",
    "Make the client send past arguments as the JSON text of an object.",
)
CALL_AT_LIMIT = Code(
    "SSE_TOOL_CALL_AT_LIMIT",
    "warning",
    "client",
    "The token limit ended the turn while it was making calls.",
    "The calls are valid JSON, but a host may have closed them itself, and more may have been due. "
    "seekmend withholds them and passes on the upstream's own `length`.",
    "Raise the output token limit.",
)
CALL_LOST = Code(
    "SSE_TOOL_CALL_LOST",
    "error",
    "host",
    "The finish reason announces tool calls, but none came.",
    "The server's parser dropped the call, and an agent loop stops without a word. If the turn "
    "has no text either, seekmend ends it with an error.",
    "Send the request again. If it recurs, check the server's tool-call parser.",
)
FINISH_WRONG = Code(
    "SSE_FINISH_REASON_WRONG",
    "warning",
    "host",
    "The turn has whole calls, but its finish reason does not say so.",
    "A loop that waits for `tool_calls`, or `tool_use` in Messages, stops early. seekmend sets "
    "that finish reason.",
    _KEEP,
)
FINISH_MISSING = Code(
    "SSE_FINISH_REASON_MISSING",
    "warning",
    "host",
    "The reply ends without a finish reason, so its text may be incomplete.",
    "Some hosts leave the reason out, and some relays add an end marker to a reply that was cut. "
    "seekmend passes the text on and invents no reason.",
    _HOST_BUG,
)
FINISH_UNKNOWN = Code(
    "SSE_FINISH_REASON_UNKNOWN",
    "warning",
    "host",
    "The finish reason is not one that this API defines.",
    "seekmend treats it as a normal stop. A client with a strict parser may refuse it.",
    _HOST_BUG,
)
NO_ANSWER = Code(
    "SSE_NO_ANSWER",
    "warning",
    "model",
    "The turn ended with no text and no call.",
    "The model stopped after thinking, or its reasoning used up the token limit. seekmend "
    "delivers the turn as it is: copying the reasoning into the answer would invent one.",
    "Ask again. After `length`, raise the output token limit, which includes reasoning.",
)
NAME_RESTORED = Code(
    "SSE_TOOL_NAME_RESTORED",
    "info",
    "seekmend",
    "The model called a tool by another name than the client's.",
    "seekmend renames tools that the host would refuse, and gives the client its own names back.",
    "Nothing to do.",
)
ARGUMENTS_RESTORED = Code(
    "SSE_TOOL_ARGUMENTS_RESTORED",
    "info",
    "seekmend",
    "A call's arguments follow the schema that was compiled for strict mode.",
    "seekmend turns them back into the shape of the client's own schema.",
    "Nothing to do.",
)
ARGUMENTS_BREAK_SCHEMA = Code(
    "SSE_TOOL_ARGUMENTS_BREAK_SCHEMA",
    "warning",
    "model",
    "A call's arguments break the client's own schema.",
    "Strict mode cannot enforce every constraint, such as a length. seekmend reports the call and "
    "never alters a value to fit.",
    "Validate the arguments in the tool, and tell the model what was wrong.",
)
DELTAS_JOINED = Code(
    "SSE_DELTAS_JOINED",
    "info",
    "seekmend",
    "More than 4 MiB of events waited for the turn to end.",
    "To bound its memory, seekmend then keeps only what the deltas say, and sends that in fewer "
    "events.",
    "Nothing to do.",
)

CODES = tuple(value for value in tuple(globals().values()) if isinstance(value, Code))
