import copy
import re
from random import Random

import pytest

from seekmend.core.schema.codes import CODES
from seekmend.core.schema.loose import mend_schema
from tests.core.schema.support import REAL, damaged, refusal, tool_of

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
STRING = {"type": "string"}


def mended(schema):
    result, findings = mend_schema(schema, "$")
    assert refusal(schema) and not refusal(result)
    assert all(finding.mend for finding in findings)
    return result


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"type": "STRING"}, STRING),
        ({"type": ["int", "None"]}, {"type": ["integer", "null"]}),
        ({"type": "dict"}, {"type": "object"}),
        ({"type": "any"}, {}),
        ({"type": "Date", "description": "When."}, {"description": 'When. type: "Date"'}),
        ({"minimum": 1, "exclusiveMinimum": True}, {"exclusiveMinimum": 1}),
        ({"maximum": 1, "exclusiveMaximum": False}, {"maximum": 1}),
        ({"items": [STRING], "additionalItems": False}, {"prefixItems": [STRING], "items": False}),
        ({"items": ["string"]}, {"prefixItems": [STRING]}),
        ({"description": None, "default": None}, {"default": None}),
        ({"required": ["x", "x"]}, {"required": ["x"]}),
        ({"minItems": "1", "uniqueItems": "true"}, {"minItems": 1, "uniqueItems": True}),
        ({"properties": []}, {"properties": {}}),
        ({"examples": "x"}, {"examples": ["x"]}),
        ({"pattern": r"[^\0]"}, {"pattern": r"[^\x00]"}),
        ({"pattern": "["}, {"description": "Must match the regular expression ["}),
        ({"$ref": "other.json"}, {"description": "Defined by other.json"}),
        ("string", STRING),
        ({"type": "string[]"}, {"type": "array", "items": STRING}),
        ({"enum": '["x"]'}, {"enum": ["x"]}),
        ({"enum": "x, y"}, {"description": 'enum: "x, y"'}),
        ({"required": "x, y"}, {"description": 'required: "x, y"'}),
        (tool_of(x=STRING) | {"required": "x"}, tool_of(x=STRING)),
        ({"properties": {"x": STRING, "type": "object", "required": ["x"]}}, tool_of(x=STRING)),
        ({"properties": tool_of(x=STRING)}, tool_of(x=STRING)),
        ({"properties": {"type": "string"}}, {"properties": {"type": STRING}}),
    ],
)
def test_one_keyword_is_mended(given, wanted):
    assert mended(tool_of(a=given)) == tool_of(a=wanted)


def test_a_required_flag_moves_to_the_object():
    flagged = {"a": STRING | {"required": True}, "b": STRING | {"required": False}}
    assert mended({"type": "object", "properties": flagged}) == tool_of(a=STRING, b=STRING) | {
        "required": ["a"]
    }


def test_draft_4_keeps_its_own_spelling():
    result = mended(tool_of(a={"exclusiveMinimum": 0}) | {"$schema": DRAFT_4})
    assert result["properties"]["a"] == {"exclusiveMinimum": True, "minimum": 0}


def test_references_follow_what_moved_or_was_misnamed():
    schema = tool_of(
        pair={"items": [STRING]},
        first={"$ref": "#/properties/pair/items/0"},
        page={"$ref": "#/$defs/Page[str]"},
        other={"$ref": "#/definitions/Page[str]"},
    ) | {"$defs": {"Page[str]": STRING}}
    assert [node.get("$ref") for node in mended(schema)["properties"].values()] == [
        *(None, "#/properties/pair/prefixItems/0"),
        *["#/$defs/Page%5Bstr%5D"] * 2,
    ]


@pytest.mark.parametrize(
    "root", [{"oneOf": [tool_of(a=STRING)]}, {"$ref": "#/$defs/x", "$defs": {"x": tool_of()}}]
)
def test_a_root_gains_its_type_and_loses_nothing(root):
    assert mended(root) == root | {"type": "object"}


@pytest.mark.parametrize(
    "root",
    [STRING, {"items": {}}, {"anyOf": [STRING]}, {"type": "object", "$ref": "other.json"}, 5],
)
def test_a_root_with_no_honest_mend_is_left(root):
    result, [finding] = mend_schema(root, "$")
    assert result is root
    assert (finding.severity, finding.mend) == ("error", "")


def test_data_and_names_are_not_read_as_schema():
    junk = {"type": "STRING", "pattern": "[", "required": None, "$ref": "#/nowhere"}
    schema = tool_of(required=STRING, pattern={"default": junk, "enum": [junk], "examples": [junk]})
    schema["$defs"] = {"unused": {"pattern": "[", "$ref": "#/nowhere"}}
    result, findings = mend_schema(schema, "$")
    assert result is schema and not findings and not refusal(schema)


def test_an_ignored_code_is_neither_reported_nor_mended():
    schema = tool_of(a={"type": "STRING", "pattern": "["})
    result, [finding] = mend_schema(schema, "t", ignore=frozenset({"SCHEMA_PATTERN_INVALID"}))
    assert result == tool_of(a=STRING | {"pattern": "["})
    assert finding.path == "t.properties.a.type"


@pytest.mark.parametrize("levels", [61, 62, 400])
def test_the_depth_limit_is_deepseeks(levels):
    schema = STRING
    for _ in range(levels):
        schema = tool_of(a=schema)
    assert bool(mend_schema(schema, "$")[1]) == bool(refusal(schema)) == (levels > 61)


def test_real_schemas_are_left_alone():
    assert all(mend_schema(s, "$")[0] is s for s in REAL if not refusal(s))


def test_damaged_schemas_are_judged_as_deepseek_does_and_mended_once():
    random, cured = Random(1), 0
    for _ in range(800):
        schema = damaged(random)
        before, error = copy.deepcopy(schema), refusal(schema)
        result, findings = mend_schema(schema, "$")
        assert schema == before
        assert bool(findings) == bool(error), schema
        if error:
            assert any(re.search(p, error) for code in CODES for p in code.upstream_errors), error
        if findings and all(finding.mend for finding in findings):
            assert not refusal(result), schema
            assert mend_schema(result, "$") == (result, [])
            cured += 1
    assert cured > 500
