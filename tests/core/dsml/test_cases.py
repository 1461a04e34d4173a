import json

import pytest

from tests.core.dsml.replies import scan
from tests.support import cases


@pytest.mark.parametrize("case", cases("dsml"), ids=lambda case: case["id"])
def test_labelled_case(case):
    tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in case["tools"]}
    native = [(call["name"], call["arguments"]) for call in case["native_calls"]]
    seen = scan(tools, case["reasoning"], case["content"], case["finish_reason"], native)

    text = f"{seen.reasoning}\n{seen.content}"
    for kept in case["keeps"]:
        assert kept in text
    calls = seen.calls + [(name, json.loads(arguments)) for name, arguments in native]
    assert calls == [(call["name"], call["arguments"]) for call in case["calls"]]
    assert bool(seen.error) == (case["expect"] == "invalid" and case["finish_reason"] == "stop")
    if case["expect"] == "text":
        assert (seen.reasoning, seen.content) == (case["reasoning"], case["content"])
    if case["expect"] == "calls":
        assert text.count("<") == sum(kept.count("<") for kept in case["keeps"])
