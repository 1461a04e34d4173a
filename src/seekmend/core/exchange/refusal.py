"""Reading the upstream's refusal, and adding our diagnosis to it."""

import json

from msgspec.structs import replace

from seekmend.core.findings import Code, Finding
from seekmend.core.rules import reasoning, upstream

#: An error that quotes a long prompt says what it has to say at its start.
_READ_BYTES = 2**14
_CITED = 3


def error_text(body: bytes) -> str:
    """The text, without the escapes that each relay on the way has added."""
    text = body[:_READ_BYTES].decode(errors="replace").replace("\\u0027", "'")
    return text.replace("\\u0060", "`").replace("\\", "")


def blame(status: int, causes: list[Code], findings: list[Finding]) -> list[Finding]:
    """The findings that explain a refusal: those already made, or else a new one."""
    left = [each for each in findings if each.severity == "error" and not each.mend]
    names = {code.name for code in causes}
    if known := [each for each in left if each.code in names]:
        return known
    code = upstream.BY_STATUS.get(status) or next(iter(causes), None)
    if code:
        return [code.at("$", severity="error")]
    if left and status in (400, 413, 422):
        return left
    code = upstream.FAILED if status >= 500 else upstream.REFUSED
    return [code.at("$", f"The upstream answered {status}.")]


def for_another_model(findings: list[Finding]) -> list[Finding]:
    """The same, for a model that the rules leave alone: its user is at the proxy already."""
    hint = "If this model is DeepSeek under another name, name it with --match."
    return [
        replace(each, hint=hint) if each.code == reasoning.MISSING.name else each
        for each in findings
    ]


def diagnosis(findings: list[Finding]) -> str:
    return " ".join(
        f"[seekmend {each.code}{'' if each.path == '$' else ' at ' + each.path}: "
        f"{each.message} {each.hint}]"
        for each in findings[:_CITED]
    )


def with_diagnosis(body: bytes, findings: list[Finding]) -> bytes:
    """The error with its message continued. One that we have nothing to add to stays as it is."""
    if findings[0].code in (upstream.FAILED.name, upstream.REFUSED.name):
        return body
    note = diagnosis(findings)
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return body if body.lstrip().startswith(b"<") else b"%b %b" % (body, note.encode())
    holders = (value.get("error"), value) if isinstance(value, dict) else ()
    for holder in [each for each in holders if isinstance(each, dict)]:
        for key in ("message", "error", "detail"):
            if isinstance(holder.get(key), str):
                holder[key] += f" {note}"
                return json.dumps(value).encode()
    return body
