import json
from pathlib import Path

import pytest

from tests.support import seekmend

LOG = Path(__file__).parents[1] / "saved/logs/format-1.jsonl"
TOOL = {"name": "read", "parameters": {"type": "object", "properties": {"a": {"type": "string"}}}}
REQUEST = {
    "model": "deepseek-flash",
    "messages": [{"role": "user", "content": "Hi."}],
    "tools": [{"type": "function", "function": TOOL}],
}


@pytest.mark.parametrize("command", ["fix", "sanitize", "compile-schema", "inventory", "diagnose"])
def test_a_dash_is_standard_output(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("request.json").write_text(json.dumps(REQUEST))
    result = seekmend(command, LOG if command == "diagnose" else "request.json", "--out", "-")
    assert isinstance(json.loads(result.stdout), dict)
    assert [each.name for each in tmp_path.iterdir()] == ["request.json"]
