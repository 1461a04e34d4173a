"""What the scanner reports."""

from seekmend.core.findings import Code, Finding
from seekmend.core.redact import printable

RECOVERED = Code(
    "DSML_CALL_RECOVERED",
    "warning",
    "host",
    "The reply holds a tool call written as DSML text.",
    "DeepSeek writes a call as DSML markup, which the server should turn into a native call. "
    "Where it does not, clients print the markup and stop. seekmend makes the call native if the "
    "markup is not quoted, the tool is declared and the arguments satisfy its schema.",
    "Switch on the server's tool-call parser for this model, or keep seekmend in between.",
)
INVALID = Code(
    "DSML_INVALID_CALL",
    "error",
    "model",
    "The reply ends in a DSML tool call that cannot be run.",
    "The model tried to call a tool in text, but the markup is broken, the tool is not declared "
    "or the arguments do not fit. seekmend guesses nothing: no call of the block is run, and the "
    "turn ends in this error instead of a clean stop.",
    "Send the request again. If it recurs, check the server's tool-call parser.",
)
CUT = Code(
    "DSML_CALL_CUT",
    "warning",
    "host",
    "The reply was cut off in or after a DSML tool call, so no call was recovered.",
    "A call that was cut may lack part of a value, or the calls that were to follow it. "
    "seekmend runs none of it and leaves the text as it came.",
    "Raise the output token limit, or send the request again.",
)
STRAY = Code(
    "DSML_STRAY_MARKUP",
    "warning",
    "host",
    "DSML markup stands beside a native tool call.",
    "The server parsed the call but left a copy or scraps of its markup in the text. A model "
    "imitates markup in its history, so seekmend removes it. The native call is not touched.",
    "Update the server's tool-call parser.",
)
LEAKED = Code(
    "DSML_CALL_LEAKED",
    "error",
    "host",
    "The reply holds a tool call written as DSML text, which a client will print and not run.",
    "The server did not turn DeepSeek's markup into a native call. Without the request's tools, "
    "seekmend cannot tell whether the call is valid.",
    "Put `seekmend proxy` in between, or replay the reply with `seekmend dsml --tools FILE`.",
)
OTHER_MODEL = Code(
    "DSML_OTHER_MODEL",
    "warning",
    "model",
    "A model that is not known to be DeepSeek wrote a DSML tool call; it was left as text. "
    "If it is DeepSeek, name it with --match.",
    "From another model, DSML is more likely an echo than a call, so seekmend changes nothing.",
    "If this model is DeepSeek under another name, pass --match with that name.",
)

CODES = (RECOVERED, INVALID, CUT, STRAY, LEAKED, OTHER_MODEL)


def headline(finding: Finding) -> str:
    subject = f" ({printable(finding.subject)})" if finding.subject else ""
    return f"{finding.code}{subject}: {finding.message}"
