"""Errors in each dialect's own form."""

import re
from typing import Any

from seekmend.core.findings import Finding
from seekmend.core.options import DialectName
from seekmend.core.streams import codes
from seekmend.core.streams.notes import Notes
from seekmend.core.streams.sse import object_in, text_in, write_json
from seekmend.core.wire import Json

KEEP_ALIVE = b": keep-alive\n\n"
BAD_GATEWAY = 502

_KIND = re.compile(r"[a-z_]{1,40}|\d{3,5}", re.I)


def error_object(dialect: DialectName, code: str, message: str, status: int = BAD_GATEWAY) -> Json:
    server_side = "api_error" if dialect == "messages" else "server_error"
    kind = server_side if status >= 500 else "invalid_request_error"
    error = {"message": message, "type": kind, "param": None, "code": code}
    return {"type": "error", "error": error} if dialect == "messages" else {"error": error}


def error_body(dialect: DialectName, code: str, message: str, status: int = BAD_GATEWAY) -> bytes:
    return write_json(error_object(dialect, code, message, status))


def message_for(failure: Finding) -> str:
    """Many clients show only the message, so it names the code too."""
    subject = f" ({failure.subject})" if failure.subject else ""
    return f"seekmend {failure.code}{subject}: {failure.message} {failure.hint}"


def error_in(payload: Json, name: str = "") -> Json | None:
    """The upstream's error, wherever this host puts it."""
    if error := payload.get("error"):
        return error if type(error) is dict else {"message": str(error)}
    if name == "error" or payload.get("type") == "error" or payload.get("object") == "error":
        return payload
    return None


def note_upstream_error(error: Any, notes: Notes) -> Finding | None:
    """Its text can quote a prompt or a key, so the finding has only its kind."""
    error = object_in(error)
    kinds = (str(error.get(field) or "") for field in ("code", "type"))
    kind = next((kind for kind in kinds if _KIND.fullmatch(kind) and kind != "error"), "")
    queued = re.search(codes.UPSTREAM_ERROR.upstream_errors[0], text_in(error.get("message")))
    message = "The request timed out in the upstream's queue." if queued else ""
    return notes.fail(codes.UPSTREAM_ERROR, message, subject=kind)
