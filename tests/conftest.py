import os

import pytest


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's keys, proxies or reasoning store."""
    for name in list(os.environ):
        upper = name.upper()
        if upper.startswith(("DEEPSEEK_", "OPENAI_", "ANTHROPIC_")) or upper.endswith("_PROXY"):
            monkeypatch.delenv(name)
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("SEEKMEND_STATE", str(state / "state.db"))
    monkeypatch.setenv("XDG_STATE_HOME", str(state))
