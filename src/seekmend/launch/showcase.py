"""Scripted agents that give the page something to show.

Their requests really go through the proxy to the fake, so every figure on the page is the proxy's
own finding. Only the agents' habits and the fake's faults and delays are written down here.
"""

import asyncio
import random
import time
from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Literal

import aiohttp
from msgspec import Struct
from msgspec.structs import replace

from seekmend.core.options import DialectName
from seekmend.core.profiles import OFFICIAL
from seekmend.core.wire import Json
from seekmend.proxy.server import serving
from seekmend.proxy.settings import ProxySettings
from seekmend.testing import FakeDeepSeek, Reply, Request, ToolCall
from seekmend.testing.answer import call_id

Break = Literal["clock", "tool order", "pruning"]

_TOOLS = ("read_file", "edit_file", "run_tests", "search")
_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
_THINKING = {"type": "enabled"}


class _Agent(Struct, kw_only=True):
    dialect: DialectName
    model: str
    task: str
    turns: int
    tools: tuple[str, ...] = _TOOLS
    drops_reasoning: bool = False
    #: By turn: what the agent does to its own prompt.
    breaks: dict[int, Break] = {}
    #: By turn: a fault that the proxy can mend.
    flaws: dict[int, str] = {}
    #: By turn: a fault after which the agent has to ask again.
    failures: dict[int, str] = {}


_AGENTS = (
    _Agent(
        dialect="chat",
        model="deepseek-v4-pro",
        task="Find out why the importer skips rows.",
        turns=22,
        drops_reasoning=True,
        breaks={9: "clock", 17: "tool order"},
        failures={13: "rate-limit"},
    ),
    _Agent(
        dialect="messages",
        model="deepseek-flash",
        task="Add paging to the orders API.",
        turns=14,
        breaks={10: "pruning"},
        flaws={5: "dsml"},
    ),
    _Agent(dialect="responses", model="deepseek-flash", task="Review the release.", turns=9),
    _Agent(
        dialect="chat",
        model="deepseek-flash",
        task="Sort the open bug reports.",
        turns=5,
        tools=(*_TOOLS, "tracker.list/open"),
        failures={4: "cut"},
    ),
)


class _Step(Struct):
    """A turn of the model, and the result of its call."""

    reasoning: str | None
    call: ToolCall
    result: str


class _History(Struct):
    system: str
    task: str
    tools: tuple[str, ...]
    steps: list[_Step] = []


class _Exchange(Struct):
    path: str
    body: Json
    reply: Reply
    wait: float


async def serve(port: int, on_listening: Callable[[str], None]) -> None:
    """Fill a proxy's page, and serve it until cancelled."""
    async with FakeDeepSeek() as fake:
        settings = ProxySettings(upstream=fake.url, profile=OFFICIAL, port=port, state="memory")
        async with serving(settings) as proxy:
            on_listening(f"{proxy.url}/")
            await fill(proxy.url, fake)
            await asyncio.Future()


async def fill(proxy_url: str, fake: FakeDeepSeek, *, pace: float = 1.0) -> None:
    """Play the agents, in turns, against a proxy whose upstream is `fake`.

    It takes a few seconds. `pace` scales the fake's delays, and 0 removes them.
    """
    rounds = zip_longest(*map(_play, _AGENTS))
    headers = {"Authorization": "Bearer sk-showcase"}
    async with aiohttp.ClientSession(proxy_url, headers=headers) as client:
        for exchange in (each for group in rounds for each in group if each):
            fake.script = _answering(exchange.reply, exchange.wait * pace)
            async with client.post(exchange.path, json=exchange.body) as response:
                await response.read()
    fake.script = ()


def _answering(reply: Reply, wait: float) -> Callable[[Request], Reply]:
    def answer(_: Request) -> Reply:
        time.sleep(wait)  # In the fake's own thread.
        return reply

    return answer


def _play(agent: _Agent) -> Iterator[_Exchange]:
    chance = random.Random(agent.task)
    rules = "".join(f"Rule {number}: read a file before you edit it.\n" for number in range(500))
    system = f"The time is 09:41:07. You are a {agent.dialect} agent.\n{rules}"
    history = _History(system, agent.task, agent.tools)
    for turn in range(1, agent.turns + 1):
        wait = chance.uniform(0.04, 0.09)
        if turn in agent.breaks:
            _break(history, agent.breaks[turn])
            wait += turn / 100
        path, body = _REQUESTS[agent.dialect](history)
        body |= {"model": agent.model, "stream": True}
        call = ToolCall(chance.choice(_TOOLS), {"path": f"src/part_{turn}.py"}, call_id(0))
        reasoning = f"Step {turn}. " + "I should look at the next file. " * chance.randint(9, 40)
        reply = Reply("Done.", reasoning) if turn == agent.turns else Reply("", reasoning, [call])
        if turn in agent.failures:
            yield _Exchange(path, body, _with_fault(reply, agent.failures[turn]), wait)
        if turn in agent.flaws:
            reply = _with_fault(reply, agent.flaws[turn])
        yield _Exchange(path, body, reply, wait)
        lines = range(chance.randint(200, 900))
        result = "".join(f"{line}: total += rows[{turn}][{line}]\n" for line in lines)
        history.steps.append(_Step(None if agent.drops_reasoning else reasoning, call, result))


def _with_fault(reply: Reply, fault: str) -> Reply:
    return replace(reply, faults=frozenset([fault]))


def _break(history: _History, how: Break) -> None:
    match how:
        case "clock":
            history.system = history.system.replace("09:41:07", "09:46:52")
        case "tool order":
            history.tools = history.tools[::-1]
        case "pruning":
            history.steps[2].result = "[An old result was removed.]"


def _chat(history: _History) -> tuple[str, Json]:
    messages: list[Json] = [
        {"role": "system", "content": history.system},
        {"role": "user", "content": history.task},
    ]
    for step in history.steps:
        function = {"name": step.call.name, "arguments": step.call.text}
        calls = [{"id": step.call.id, "type": "function", "function": function}]
        reasoning = {"reasoning_content": step.reasoning} if step.reasoning else {}
        messages += [
            {"role": "assistant", "content": "", "tool_calls": calls, **reasoning},
            {"role": "tool", "tool_call_id": step.call.id, "content": step.result},
        ]
    return "/v1/chat/completions", {
        "messages": messages,
        "tools": [
            {"type": "function", "function": {"name": name, "parameters": _SCHEMA}}
            for name in history.tools
        ],
        "thinking": _THINKING,
        "stream_options": {"include_usage": True},
    }


def _messages(history: _History) -> tuple[str, Json]:
    messages: list[Json] = [{"role": "user", "content": history.task}]
    for step in history.steps:
        call = step.call
        thinking = {"type": "thinking", "thinking": step.reasoning, "signature": ""}
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.value}
        result = {"type": "tool_result", "tool_use_id": call.id, "content": step.result}
        messages += [
            {"role": "assistant", "content": [thinking, use]},
            {"role": "user", "content": [result]},
        ]
    return "/anthropic/v1/messages", {
        "system": history.system,
        "messages": messages,
        "tools": [{"name": name, "input_schema": _SCHEMA} for name in history.tools],
        "thinking": _THINKING,
        "max_tokens": 8192,
    }


def _responses(history: _History) -> tuple[str, Json]:
    items: list[Json] = [{"role": "user", "content": history.task}]
    for step in history.steps:
        call = step.call
        thought = {"type": "reasoning_text", "text": step.reasoning}
        items += [
            {"type": "reasoning", "summary": [], "content": [thought]},
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": call.text,
            },
            {"type": "function_call_output", "call_id": call.id, "output": step.result},
        ]
    return "/v1/responses", {
        "instructions": history.system,
        "input": items,
        "tools": [
            {"type": "function", "name": name, "parameters": _SCHEMA} for name in history.tools
        ],
        "reasoning": {"effort": "high"},
    }


_REQUESTS = {"chat": _chat, "messages": _messages, "responses": _responses}
