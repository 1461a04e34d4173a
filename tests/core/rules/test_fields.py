"""Every field of a rich request, spoilt in every way, with DeepSeek's own library as the judge."""

import json
import random

import pytest
from msgspec import Raw
from msgspec.structs import astuple

from seekmend.core.catalog import code_for_error
from seekmend.core.dialects import DIALECTS as VIEWS
from seekmend.core.profiles import OFFICIAL
from seekmend.core.request.audit import Setting
from seekmend.core.request.history import checked_entry
from seekmend.core.request.plain import plain_entry
from seekmend.core.request.plain_tools import plain_tools
from seekmend.core.request.tool_reader import checked_tools
from seekmend.core.request.tools import ToolUse
from tests import oracle
from tests.agent import DIALECTS, tool_in
from tests.core.rules.conversations import Writer, history_key, request, user
from tests.core.rules.properties import check_spoilt_request
from tests.core.rules.rich import RICH, VALUES, paths, replaced
from tests.core.rules.support import as_bytes, examined


@pytest.mark.parametrize("dialect", DIALECTS)
def test_check_agrees_with_deepseek_and_every_mend_is_accepted(dialect):
    assert oracle.verdict(dialect, as_bytes(RICH[dialect])) is None
    for path in paths(RICH[dialect]):
        for value in VALUES:
            body = as_bytes(replaced(RICH[dialect], path, value))
            refusal, found = oracle.verdict(dialect, body), examined(dialect, body)
            if refusal:
                assert not found.report.ok, (path, value, refusal)
                assert code_for_error(refusal), refusal
                assert found.remaining or not oracle.verdict(dialect, found.mended), (path, value)
            elif value != ["a"]:  # Rust's parser also reads a list as the fields of an object
                assert found.report.ok and found.mended == body, (path, value)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_quick_way_gives_the_same_entry_as_the_rules(dialect):
    setting = Setting(VIEWS[dialect], OFFICIAL, False, frozenset())
    history = [*RICH[dialect][history_key(dialect)]]
    for seed in range(4):
        history += Writer(random.Random(seed), dialect).request()[history_key(dialect)]
    quick = 0
    for item in history:
        for path in paths(item):
            for value in (*VALUES, " a ", "<｜DSML｜tool_calls>", '{"b": 1.0, "a": []}'):
                element = json.dumps(replaced(item, path, value)).encode()
                if entry := plain_entry(dialect, element, 3):
                    quick += 1
                    assert entry == checked_entry(setting, element, 3), element
    assert quick > 100


def test_pieces_in_the_wrong_place_are_mended_once_or_reported():
    for seed in range(1000):
        check_spoilt_request(random.Random(seed).choice)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_quick_way_gives_the_same_tools_as_the_rules(dialect):
    setting = Setting(VIEWS[dialect], OFFICIAL, False, frozenset())
    inner = {"type": "array", "items": {"anyOf": [{"enum": [1]}]}, "minItems": 1, "title": "b"}
    schema = {"type": "object", "properties": {"b": inner}, "required": ["b", "a"]}
    listed = [tool_in(dialect, "read", description="Reads."), tool_in(dialect, "list", schema)]
    quick = 0
    for path in paths(listed):
        for value in (*VALUES, "read", "a\n", "a", "string"):
            raw = Raw(json.dumps(replaced(listed, path, value)).encode())
            if tools := plain_tools(VIEWS[dialect], raw):
                quick += 1
                use = ToolUse(False, False, False, True, False)
                assert astuple(tools) == astuple(checked_tools(setting, raw, use)), bytes(raw)
                body = request(dialect, [user("hi")], tools=tools.sent)
                assert oracle.verdict(dialect, as_bytes(body)) is None
    assert quick > 50
