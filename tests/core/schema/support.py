"""DeepSeek's verdicts on one schema, and seeded damage to real ones."""

import copy
import json

from seekmend.core.schema.walk import Place, walk
from tests import oracle
from tests.support import cases

REAL = [case["schema"] for case in cases("schemas")]
KEYWORDS = """type required properties items additionalProperties enum const default description
    title minimum exclusiveMinimum exclusiveMaximum multipleOf minLength maxItems uniqueItems
    pattern format anyOf oneOf allOf not prefixItems additionalItems $ref $schema $id $defs $def
    examples patternProperties propertyNames dependencies nullable discriminator if then
    unevaluatedProperties contentSchema example""".split()  # noqa: SIM905
VALUES = [
    *(None, True, False, 0, -1, 2, 1.5, 2.0, 2**63, "", "3", "true", "words", [], {}, ["a", "a"]),
    *("STRING", "int", "dict", "object", "array", "string", "integer", ["string", "null"], "uri"),
    *(["object", "null"], [None], [1], [{}], [{"type": "int"}, True], {"type": "Float"}),
    *({"a": None}, {"a": "string"}, {"a": {"type": "string"}}, {r"[\w-.]": {}}, "[", r"[^\0]"),
    *("#", "#/$defs/Address", "#/definitions/Address", "#/nowhere", "other.json", "#/a b"),
    *("string[]", "a, b", {"propertyName": "type"}, {"type": "object", "required": ["a"]}),
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
]


def tool_of(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def request(schema, strict):
    tool = {"type": "function", "function": {"name": "t", "strict": strict, "parameters": schema}}
    question = [{"role": "user", "content": "go"}]
    return json.dumps({"model": "deepseek-flash", "messages": question, "tools": [tool]}).encode()


def refusal(schema, strict=False):
    return oracle.verdict("chat", request(schema, strict), beta=strict)


def shown(schema):
    """The strict schema as the model sees it."""
    prompt = oracle.prompt("chat", request(schema, True), beta=True)
    return json.JSONDecoder().raw_decode(prompt, prompt.index('{"name": "t"'))[0]["parameters"]


def damaged(random, schemas=REAL):
    schema = copy.deepcopy(random.choice(schemas))
    for _ in range(random.randint(1, 3)):
        node = random.choice([p.node for p in walk(Place(schema)) if isinstance(p.node, dict)])
        if node and random.random() < 0.15:
            del node[random.choice(list(node))]
        else:
            node[random.choice(KEYWORDS)] = copy.deepcopy(random.choice(VALUES))
    return schema


def unordered(schema):
    """DeepSeek lists `required` in the order of the properties."""
    schema = copy.deepcopy(schema)
    for place in walk(Place(schema)):
        if isinstance(place.node, dict) and "required" in place.node:
            place.node["required"].sort()
    return schema
