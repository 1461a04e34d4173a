import socket

import pytest

from seekmend.core.errors import InputError
from seekmend.core.schema.compiler import compile_schema
from seekmend.core.schema.loose import mend_schema
from seekmend.core.schema.validate import violations
from tests.core.schema.support import tool_of


def test_a_violation_names_the_place_and_not_the_value():
    inner = tool_of(pin={"type": "string", "maxLength": 4})
    schema = tool_of(cards={"items": {"anyOf": [inner, {"type": "null"}]}})
    [violation] = violations(schema, {"cards": [None, {"pin": "private"}]})
    assert (violation.path, violation.keyword) == ("$.cards[1].pin", "maxLength")
    assert "private" not in violation.message


@pytest.mark.parametrize("schema", [None, 5, "{", {"type": "STRING"}, {"$ref": "#/nowhere"}])
def test_an_unreadable_schema_passes_everything(schema):
    assert violations(schema, {"a": 1}) == []


def test_nothing_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/schema"
        for keyword in ("$ref", "$schema"):
            for schema in (tool_of(a={keyword: address}), tool_of() | {keyword: address}):
                violations(schema, {"a": 1})
                mend_schema(schema, "$")
        with pytest.raises(InputError, match="never fetched"):
            compile_schema(tool_of(a={"$ref": address}))
        with pytest.raises(BlockingIOError):
            listener.accept()
