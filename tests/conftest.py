import os
import signal

import pytest

# A shell starts a background job with these ignored, and the tests' processes would inherit that.
for number in (signal.SIGINT, getattr(signal, "SIGHUP", signal.SIGINT)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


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
