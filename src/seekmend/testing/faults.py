"""Everything that the fake can be told to get wrong."""

from collections.abc import Iterable

from seekmend.core.errors import InputError

FAULTS = {
    "unauthorized": "401, as for a bad key",
    "no-balance": "402",
    "rate-limit": "429",
    "server-error": "500",
    "overloaded": "503",
    "error-under-200": "the queue's timeout: status 200, then only an error",
    "error-midway": "half a reply, then an error under status 200",
    "keep-alive": "comments between events, or blank lines before a whole reply",
    "cut": "half a reply, then a normal end of the body",
    "reset": "half a reply, then the connection drops",
    "stall": "half a reply, then silence",
    "silent": "no response headers, ever",
    "slow": "a pause of 50 ms before each event",
    "junk": "events, or a whole body, that are not JSON",
    "no-stream": "a whole reply to a request for a stream",
    "empty": "a proper end with no text and no call",
    "bad-arguments": "call arguments that are not JSON and have no single reading",
    "wrapped-arguments": 'call arguments inside {"arguments": ...}',
    "blank-ids": "Chat: an empty id and name on the later pieces of a streamed call",
    "finish-stop": "a reply with calls ends as if it had none",
    "dsml": "calls leak into the text as DSML",
    "dsml-in-reasoning": "calls leak into the reasoning as DSML",
    "reasoning-field": "Chat: reasoning goes out, and is read, under `reasoning`",
    "no-reasoning": "no reasoning is sent, and none is asked back",
    "reused-ids": "every turn's calls are call_0, call_1, ...",
    "no-pass-back": "missing reasoning is accepted",
    "no-cache": "the prefix cache never hits",
    "no-usage": "replies carry no usage",
    "no-strict": "strict is accepted and not enforced",
    "no-tools": "tools are accepted and never called",
    "no-parallel": "only the first call of a reply is sent",
    "no-forced-choice": "a forced tool_choice is accepted and not obeyed",
    "no-json-mode": "JSON mode is accepted and not obeyed",
    "no-models": "404 for the model list",
    "no-chat": "404 for Chat Completions",
    "no-messages": "404 for Messages",
    "no-responses": "404 for Responses",
    "relay-paths": "no /beta or /anthropic: strict counts anywhere, Messages is at /v1/messages",
}

ERRORS = {
    "no-balance": (402, "Insufficient Balance"),
    "rate-limit": (
        429,
        "Too many requests. Your current concurrency exceeds your concurrency limit of 5 based "
        "on your remaining balance.",
    ),
    "server-error": (500, "Internal Server Error"),
    "overloaded": (503, "Service is too busy."),
}


def known_faults(names: Iterable[str]) -> frozenset[str]:
    """The names as a set. A misspelt fault would otherwise make a test pass for no reason."""
    faults = frozenset([names] if isinstance(names, str) else names)
    if unknown := sorted(faults - FAULTS.keys()):
        raise InputError(f"unknown fault {unknown[0]!r}; choose from {', '.join(FAULTS)}")
    return faults
