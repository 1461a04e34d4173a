"""DeepSeek's refusals of tool schemas. `core.schema` gives the verdict; this gives its words."""

import json
import re
from typing import Any

import jsonschema_rs

from seekmend.core.schema import lint, loose, patterns
from seekmend.testing.prompt import Tool
from seekmend.testing.refusal import Refusal

UNREADABLE = "Invalid tool parameters schema : "
#: For each kind of fault, the service's words for its commonest case.
STRICT_ERRORS = {
    lint.ROOT_NOT_OBJECT.name: "The top level of the function parameters schema must be an object.",
    lint.TYPE_UNSUPPORTED.name: UNREADABLE + "one of `type`, `anyOf`, `$ref` field is required",
    lint.KEYWORD_INVALID.name: UNREADABLE + "invalid type: value, expected a string",
    lint.FORMAT_UNSUPPORTED.name: UNREADABLE
    + "unknown variant of `format`, expected one of `email`, `hostname`, `ipv4`, `ipv6`, `uuid`",
    lint.PROPERTIES_INVALID.name: UNREADABLE + "invalid type: value, expected a map",
    lint.REQUIRED_INVALID.name: UNREADABLE + "invalid value: `required`, expected a sequence",
    lint.REQUIRED_MISSING.name: "Required properties must match all properties in the object",
    lint.ADDITIONAL_PROPERTIES.name: "additionalProperties should not be true",
    lint.EMPTY_OBJECT.name: "An object with no properties is not allowed.",
}


def check_schema(tool: Tool) -> None:
    if tool.strict:
        for finding in lint.lint_strict(tool.schema, ""):
            if finding.severity == "error":
                raise Refusal(STRICT_ERRORS.get(finding.code, UNREADABLE + finding.message))
    elif findings := loose.mend_schema(tool.schema, "")[1]:
        detail = _complaint(tool.schema, findings[0].code) or findings[0].message
        raise Refusal(f"Invalid schema for function '{tool.name}': {detail}")


def _complaint(schema: Any, code: str) -> str | None:
    """The service validates with the same Rust library, so its complaints read the same."""
    if not isinstance(schema, dict | bool):
        return f'{json.dumps(schema)} is not of types "boolean", "object"'
    if code == loose.ROOT_NOT_OBJECT.name:
        kind = json.dumps(schema.get("type") if isinstance(schema, dict) else None)
        return f"schema must be a JSON Schema of 'type: \"object\"', got 'type: {kind}'."
    if code == loose.PATTERN_INVALID.name:
        for quoted in re.findall(r'"pattern": ("(?:[^"\\]|\\.)*")', json.dumps(schema)):
            if not patterns.is_accepted(json.loads(quoted)):
                return f'{quoted} is not a "regex"'
    try:
        jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return str(error).partition("\n")[0]
    return None
