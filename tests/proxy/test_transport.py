"""What the SDK transport does apart from mending."""

import httpx2
import pytest

from seekmend import transport
from tests.agent import Agent

HERE = "http://127.0.0.1:9"


def upstream(received, moved_to=None):
    def answer(request):
        received.append(dict(request.headers))
        if moved_to and len(received) == 1:
            return httpx2.Response(307, headers={"location": moved_to + request.url.path})
        message = {"role": "assistant", "content": "Done."}
        return httpx2.Response(
            200, json={"choices": [{"message": message, "finish_reason": "stop"}]}
        )

    return httpx2.MockTransport(answer)


@pytest.mark.parametrize("path", ["/chat/completions", "/files"])
@pytest.mark.parametrize(("target", "key"), [("/v2", "sk-one"), ("http://localhost:9", None)])
async def test_a_redirect_is_followed_and_the_key_stays_with_its_host(path, target, key):
    sent = {"content": Agent().body(), "headers": {"x-api-key": "sk-one"}}
    blocking, awaited = [], []
    with transport.client(inner=upstream(blocking, target), state="memory") as http:
        assert http.post(HERE + path, **sent).status_code == 200
    async with transport.async_client(inner=upstream(awaited, target), state="memory") as http:
        assert (await http.post(HERE + path, **sent)).status_code == 200
    for received in (blocking, awaited):
        assert [each.get("x-api-key") for each in received] == ["sk-one", key]


def test_a_failing_callback_costs_no_reply(caplog):
    with transport.client(inner=upstream([]), state="memory", on_event=lambda _: 1 / 0) as http:
        assert "Done." in http.post(HERE + "/chat/completions", content=Agent().body()).text
    assert "ZeroDivisionError" in caplog.text
