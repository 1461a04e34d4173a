"""A fake DeepSeek on loopback, for tests that need no key.

A dialect reads a request into a `Prompt`, the judge accepts or refuses it, the script gives a
`Reply`, and the dialect writes that to the wire. A fault spoils one of these steps.

    with FakeDeepSeek([Reply(calls=[ToolCall("read", {"path": "a"})]), "Done."]) as fake:
        OpenAI(base_url=fake.url, api_key="sk-test")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seekmend.testing.faults import FAULTS
    from seekmend.testing.script import Reply, Request, ToolCall, by_step, default_reply
    from seekmend.testing.server import FakeDeepSeek

__all__ = ["FAULTS", "FakeDeepSeek", "Reply", "Request", "ToolCall", "by_step", "default_reply"]


def __getattr__(name: str) -> Any:
    # pytest imports this package for its fixture on every run, whether or not it is used.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"FAULTS": "faults", "FakeDeepSeek": "server"}.get(name, "script")
    return getattr(import_module(f"{__name__}.{module}"), name)
