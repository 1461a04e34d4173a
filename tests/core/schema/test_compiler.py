import copy
import json
from contextlib import suppress
from random import Random

import pytest

from seekmend.core.errors import InputError
from seekmend.core.schema.compiler import compile_schema
from seekmend.core.schema.validate import violations
from tests.core.schema import generate
from tests.core.schema.properties import check_spoilt_schema
from tests.core.schema.support import REAL, damaged, refusal, shown, tool_of, unordered

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
MAP = {"type": "object", "additionalProperties": INTEGER}
PAIR = {"type": "array", "prefixItems": [INTEGER, STRING], "items": False}


def compiled_and_checked(schema):
    before, compiled = copy.deepcopy(schema), compile_schema(schema)
    assert schema == before
    assert not refusal(compiled.schema, strict=True), schema
    if compiled.schema.get("properties"):
        assert unordered(shown(compiled.schema)) == unordered(compiled.schema)
    assert compile_schema(compiled.schema).schema is compiled.schema
    assert json.dumps(compile_schema(before).schema) == json.dumps(compiled.schema)
    return compiled


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("node", "value", "written"),
    [
        (MAP, {"x": 1}, [{"key": "x", "value": 1}]),
        ({"type": "object"}, {"x": [1]}, '{"x": [1]}'),
        ({}, "plain", "plain"),
        ({"description": "Anything"}, [1], {"as_json": "[1]"}),
        (PAIR, [1, "x"], {"item_1": 1, "item_2": "x"}),
        (PAIR, [1], {"item_1": 1, "item_2": None}),
        (PAIR | {"prefixItems": [INTEGER, INTEGER]}, [1, 2], [1, 2]),
        ({"enum": [1, 2.5, "auto", None]}, 2.5, 2.5),
        ({"anyOf": [{"type": "array", "items": STRING}, MAP]}, {}, {"as_map": []}),
        (STRING | {"nullable": True}, None, None),
        ({"allOf": [tool_of(x=STRING)], "nullable": True}, None, None),
        ({"allOf": [tool_of(x=STRING), tool_of(y=INTEGER)]}, *[{"x": "", "y": 1}] * 2),
        (
            MAP | tool_of(x=STRING),
            {"x": "", "y": 1},
            {"x": "", "other_properties": [{"key": "y", "value": 1}]},
        ),
        (
            tool_of(x=STRING) | {"if": {"required": ["x"]}, "then": tool_of(y=INTEGER)},
            *[{"x": "", "y": 1}] * 2,
        ),
    ],
)
def test_encodings(node, value, written):
    compiled = compiled_and_checked(tool_of(a=node))
    assert compiled.encode({"a": value}) == {"a": written}
    assert not violations(compiled.schema, {"a": written})
    restored = compiled.restore({"a": written})
    assert (restored.value, restored.violations) == ({"a": value}, [])


def test_absent_and_null_stay_apart_unless_null_is_the_default():
    nullable = {"anyOf": [STRING, NULL]}
    properties = {"plain": STRING, "patch": nullable, "same": nullable | {"default": None}}
    compiled = compiled_and_checked({"type": "object", "properties": properties})
    assert compiled.restore(dict.fromkeys(properties)).value == {}
    assert compiled.restore(compiled.encode({"patch": None, "same": None})).value == {"patch": None}
    assert [c.path for c in compiled.changes if c.kind == "ambiguous"] == ["$.properties.same"]


def animal(kind):
    tag = STRING | {"const": kind, "default": kind}
    name = {"anyOf": [STRING, NULL], "default": None}
    return {"type": "object", "properties": {"kind": tag, "name": name}}


def test_the_tag_of_a_discriminated_union_cannot_be_left_out():
    union = {"oneOf": [animal("cat"), animal("dog")], "discriminator": {"propertyName": "kind"}}
    compiled = compiled_and_checked(tool_of(a=union))
    assert violations(compiled.schema, {"a": {"kind": None, "name": None}})
    assert compiled.encode({"a": {"kind": "dog"}}) == {"a": {"kind": "dog", "name": None}}


def test_a_null_that_is_the_default_does_not_hide_which_choice_is_meant():
    compiled = compiled_and_checked(tool_of(a={"anyOf": [animal("cat"), animal("dog")]}))
    assert not violations(compiled.schema, compiled.encode({"a": {"kind": "dog", "name": None}}))


@pytest.mark.parametrize(
    ("node", "value", "sentence"),
    [
        (MAP | {"propertyNames": INTEGER | {"enum": [1, 2]}}, {"1": 5}, "one of [1, 2]"),
        ({"type": "array", "items": STRING, "enum": ["x"]}, ["x"], "one of ["),
        (INTEGER | {"enum": ["1", "2"]}, 1, "one of ["),
        (STRING | {"enum": []}, "x", "string"),
        ({"allOf": [INTEGER, STRING]}, "x", "of the type integer"),
    ],
)
def test_a_value_whose_schema_contradicts_itself_can_still_be_given(node, value, sentence):
    compiled = compiled_and_checked(tool_of(a=node))
    written = compiled.encode({"a": value})
    assert not violations(compiled.schema, written)
    assert compiled.restore(written).value == {"a": value}
    assert sentence in json.dumps(compiled.schema)


@pytest.mark.parametrize(
    ("node", "description"),
    [
        (INTEGER | {"format": "unix-time"}, "Must be in the format unix-time."),
        (INTEGER | {"format": "int64"}, None),
        (INTEGER | {"example": 0}, "Example: 0."),
        (STRING | {"contentSchema": INTEGER}, 'Must hold content that fits {"type": "integer"}.'),
    ],
)
def test_what_tells_the_model_something_is_described(node, description):
    compiled = compiled_and_checked(tool_of(a=node))
    assert compiled.schema["properties"]["a"].get("description") == description


def test_true_is_not_taken_for_one():
    compiled = compiled_and_checked(tool_of(a={"enum": [[1], [True]]}))
    assert compiled.encode({"a": [True]}) == {"a": "[true]"}
    both = compiled_and_checked(tool_of(a={"enum": [True, 1.0, 2], "const": 1}))
    assert both.schema["properties"]["a"] == {"type": "number", "const": 1}


def test_a_reference_with_the_wrong_container_is_followed():
    schema = tool_of(a={"$ref": "#/components/schemas/Name"}) | {"$defs": {"Name": STRING}}
    assert compiled_and_checked(schema).schema["properties"] == {"a": STRING}


def test_a_root_union_goes_under_one_property():
    compiled = compiled_and_checked({"oneOf": [tool_of(a=STRING), tool_of(b=MAP)]})
    assert compiled.encode({"b": {}}) == {"value": {"b": []}}
    assert compiled.restore({"value": {"b": []}}).value == {"b": {}}


def test_recursion_through_an_optional_reference():
    compiled = compiled_and_checked({"type": "object", "properties": {"next": {"$ref": "#"}}})
    written = {"next": {"next": {"next": None}}}
    assert not violations(compiled.schema, written)
    assert compiled.restore(written).value == {"next": {"next": {}}}


def test_a_dropped_constraint_is_described_and_still_checked():
    node = STRING | {"description": "When.", "maxLength": 4, "format": "date"}
    compiled = compiled_and_checked(tool_of(a=node))
    assert compiled.schema["properties"]["a"]["description"] == (
        "When. Must be in the format date. Must be at most 4 characters long."
    )
    restored = compiled.restore({"a": "tomorrow"})
    assert restored.value == {"a": "tomorrow"}
    assert {violation.keyword for violation in restored.violations} == {"format", "maxLength"}


@pytest.mark.parametrize(
    ("node", "written", "keyword"),
    [
        (MAP, [{"key": "x", "value": 1}, {"key": "x", "value": 2}], "entries"),
        (MAP, [{"key": "x", "value": 1, "more": 2}], "entries"),
        (
            MAP | tool_of(x=STRING),
            {"x": "", "other_properties": [{"key": "x", "value": 1}]},
            "entries",
        ),
        ({"type": "object"}, '{"x": ', "json"),
        ({"type": "object"}, '{"x": 1, "x": 2}', "json"),
        ({"type": "object"}, '{"x": 1e999}', "json"),
        ({"type": "object"}, "[]", "json"),
        (PAIR, {"item_1": None, "item_2": "x"}, "prefixItems"),
    ],
)
def test_what_cannot_be_read_back_is_kept_and_reported(node, written, keyword):
    restored = compile_schema(tool_of(a=node)).restore({"a": written})
    assert restored.value == {"a": written}
    assert [(v.path, v.keyword) for v in restored.violations][:1] == [("$.a", keyword)]


def doubling(levels):
    definitions = {f"d{n}": tool_of(**dict.fromkeys("ab", ref(n + 1))) for n in range(levels)}
    return ref(0) | {"$defs": definitions | {f"d{levels}": STRING}}


def ref(number):
    return {"$ref": f"#/$defs/d{number}"}


def test_shared_definitions_are_not_multiplied():
    assert len(json.dumps(compiled_and_checked(doubling(300)).schema)) < 100_000


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ([], "must be a JSON object"),
        (tool_of(a=ref(0)), r"\$\.properties\.a\.\$ref: .* points to no schema"),
        (tool_of(a=ref(0)) | {"$defs": {"d0": {"anyOf": [ref(0), STRING]}}}, "refers to itself"),
        (tool_of(a={"allOf": [{"anyOf": [STRING, INTEGER]}] * 40}), "more than 1,000 choices"),
        ({"type": "object", "city": STRING}, r"\$\.city: .* under properties"),
        (tool_of(a={"properties": 5}), r"\$\.properties\.a\.properties: "),
    ],
)
def test_bad_input_is_refused_with_its_path(schema, message):
    with pytest.raises(InputError, match=message):
        compile_schema(schema)


def test_valid_values_fit_when_encoded_and_restore_to_themselves():
    random, tried = Random(1), 0
    for schema in [*REAL, *(generate.schema(random) for _ in range(300))]:
        compiled = compiled_and_checked(schema)
        ambiguous = any(change.kind == "ambiguous" for change in compiled.changes)
        for value in generate.valid_values(random, schema, 10):
            written = compiled.encode(value)
            assert not violations(compiled.schema, written), (schema, value)
            pair = [compiled.restore(written).value, value]
            back, original = map(without_nulls, pair) if ambiguous else pair
            assert json.dumps(back, sort_keys=True) == json.dumps(original, sort_keys=True), schema
            tried += 1
    assert tried > 2000


def test_damaged_schemas_and_stray_values_never_crash():
    random, tried = Random(3), 0
    for _ in range(400):
        with suppress(InputError):
            compiled = compiled_and_checked(damaged(random))
            names = compiled.schema.get("properties", ())
            stray = {name: random.choice(generate.FREE) for name in names}
            for value in (stray, random.choice(generate.FREE)):
                json.dumps([compiled.encode(value), compiled.restore(value).value])
            tried += 1
    assert tried > 300


def test_real_schemas_with_pieces_of_others_are_judged_as_deepseek_does():
    for seed in range(300):
        check_spoilt_schema(Random(seed).choice)
