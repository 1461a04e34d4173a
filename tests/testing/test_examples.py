import json

from seekmend.core.schema.validate import violations
from seekmend.testing.examples import example_object
from tests.support import cases


def test_examples_fit_real_schemas_that_have_no_pattern():
    objects = [case for case in cases("schemas") if case["schema"].get("type") == "object"]
    plain = [case for case in objects if '"pattern"' not in json.dumps(case["schema"])]
    unfit = [c["id"] for c in plain if violations(c["schema"], example_object(c["schema"]))]
    assert len(plain) > 20 and unfit == []


def test_a_schema_with_no_finite_value_ends():
    itself = {"type": "array", "items": {"$ref": "#"}, "minItems": 10**9}
    schema = {"type": "object", "properties": {"a": itself}, "required": ["a"]}
    assert len(json.dumps(example_object(schema))) < 1_000_000
