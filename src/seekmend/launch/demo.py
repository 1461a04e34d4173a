"""`seekmend demo`: a tool loop that drops its reasoning, without the proxy and with it."""

from collections.abc import Callable
from typing import Any

import aiohttp

from seekmend.core.profiles import OFFICIAL
from seekmend.core.record import Record
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from seekmend.reports.live import finding_line
from seekmend.testing import FakeDeepSeek, Reply, ToolCall, by_step

QUESTION = "Do I need an umbrella in Hangzhou?"
RESULTS = {"locate": "30.27, 120.15", "forecast": "rain, 14 °C"}
SCRIPT = [
    Reply(
        reasoning="The forecast needs coordinates, so I look the city up first.",
        calls=[ToolCall("locate", {"city": "Hangzhou"})],
    ),
    Reply(
        reasoning="Now I have the coordinates and can ask for the forecast.",
        calls=[ToolCall("forecast", {"at": "30.27, 120.15"})],
    ),
    Reply("Yes: it is raining, at 14 °C.", reasoning="Rain means an umbrella."),
]

Say = Callable[[str], None]


async def demo(say: Say) -> bool:
    """True if the loop fails alone, and works through the proxy with its true reasoning."""
    records: list[Record] = []
    async with FakeDeepSeek(by_step(SCRIPT)) as fake:
        say("An agent drops `reasoning_content`, as many do. DeepSeek is a fake on loopback.")
        say("\n1. Straight to DeepSeek")
        worked_alone = await _agent(fake.url, say)
        say("\n2. The same agent, with seekmend's proxy as its base URL")
        settings = ProxySettings(upstream=fake.url, profile=OFFICIAL, port=0, state="memory")
        async with serving(settings, records.append) as proxy:
            worked = await _agent(proxy.url, say)
        received = fake.requests[-1].json["messages"]
    say("\n3. What the proxy changed in the last request")
    for finding in records[-1].findings:
        say(f"   {finding_line(finding)}")
    restored = {at: each.get("reasoning_content") for at, each in enumerate(received)}
    for at, text in restored.items():
        if text:
            say(f'   + messages[{at}].reasoning_content = "{text}"')
    thought = [reply.reasoning for reply in SCRIPT[:-1]]
    return worked and not worked_alone and list(filter(None, restored.values())) == thought


async def _agent(url: str, say: Say) -> bool:
    messages: list[dict[str, Any]] = [{"role": "user", "content": QUESTION}]
    tools = [{"type": "function", "function": {"name": name}} for name in RESULTS]
    body = {"model": "deepseek-flash", "messages": messages, "tools": tools}
    async with aiohttp.ClientSession(headers={"authorization": "Bearer sk-demo"}) as http:
        for number in range(1, len(SCRIPT) + 1):
            async with http.post(f"{url}/v1/chat/completions", json=body) as response:
                reply = await response.json(content_type=None)
            line = f"   request {number}: {response.status}"
            if response.status != 200:
                say(f"{line} {reply['error']['message']}")
                return False
            message = reply["choices"][0]["message"]
            if not message.get("tool_calls"):
                say(f'{line} "{message["content"]}"')
                return True
            del message["reasoning_content"]
            messages.append(message)
            for call in message["tool_calls"]:
                name = call["function"]["name"]
                say(f"{line} calls {name}({call['function']['arguments']})")
                result = {"role": "tool", "tool_call_id": call["id"], "content": RESULTS[name]}
                messages.append(result)
    return False
