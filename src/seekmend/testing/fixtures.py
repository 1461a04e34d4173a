"""The pytest plugin: one fixture, which loads the fake only when a test asks for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from seekmend.testing.server import FakeDeepSeek


@pytest.fixture
def fake_deepseek() -> Iterator["FakeDeepSeek"]:
    """A running fake DeepSeek. Point a client at `.url`; set `.script` and `.faults` at will."""
    from seekmend.testing.server import FakeDeepSeek

    with FakeDeepSeek() as fake:
        yield fake
