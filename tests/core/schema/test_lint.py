import re
from random import Random

import pytest

from seekmend.core.schema.codes import CODES
from seekmend.core.schema.compiler import compile_schema
from seekmend.core.schema.lint import lint_strict
from tests.core.schema.support import REAL, damaged, refusal, shown, tool_of, unordered

STRING = {"type": "string"}


def closed(**properties):
    return tool_of(**properties) | {"additionalProperties": False}


@pytest.mark.parametrize(
    ("node", "code", "severity"),
    [
        ({}, "TYPE_UNSUPPORTED", "error"),
        ({"type": "array"}, "TYPE_UNSUPPORTED", "error"),
        ({"anyOf": [{"$ref": "#"}]}, "TYPE_UNSUPPORTED", "error"),
        ({"type": "object"}, "EMPTY_OBJECT", "error"),
        (STRING | {"format": "uri"}, "FORMAT_UNSUPPORTED", "error"),
        ({"type": "integer", "minimum": 1.0}, "KEYWORD_INVALID", "error"),
        (closed(b=STRING) | {"required": []}, "REQUIRED_MISSING", "error"),
        (closed(b=STRING) | {"required": [{}]}, "REQUIRED_INVALID", "error"),
        (closed(b=STRING) | {"properties": []}, "PROPERTIES_INVALID", "error"),
        (tool_of(b=STRING) | {"additionalProperties": True}, "ADDITIONAL_PROPERTIES", "error"),
        (tool_of(b=STRING), "ADDITIONAL_PROPERTIES", "warning"),
        (STRING | {"maxLength": 3}, "CONSTRAINT_DROPPED", "warning"),
        ({"$ref": "#/$def/none"}, "REF_DANGLING", "warning"),
        (STRING | {"title": "A"}, "ANNOTATION_DROPPED", "info"),
    ],
)
def test_one_cause_gives_one_finding(node, code, severity):
    [finding] = lint_strict(closed(a=node), "$")
    assert (finding.code, finding.severity) == (f"STRICT_{code}", severity)
    assert bool(refusal(closed(a=node), strict=True)) == (severity == "error")


def test_deleted_definitions_are_still_read():
    schema = closed(a={"$ref": "#/$defs/x"}) | {"$defs": {"x": STRING | {"format": "uri"}}}
    assert [(f.path, f.severity) for f in lint_strict(schema, "$")] == [
        ("$.properties.a.$ref", "warning"),
        ("$.$defs.x.format", "warning"),
        ("$.$defs", "info"),
    ]


def test_lint_agrees_with_deepseek():
    random, compiled = Random(2), [compile_schema(schema).schema for schema in REAL]
    for schema in [*REAL, *(damaged(random, REAL + compiled) for _ in range(1000))]:
        findings, error = lint_strict(schema, "$"), refusal(schema, strict=True)
        assert any(f.severity == "error" for f in findings) == bool(error), schema
        if error:
            assert any(re.search(p, error) for code in CODES for p in code.upstream_errors), error
        if not findings and schema.get("properties"):
            assert unordered(shown(schema)) == unordered(schema)
