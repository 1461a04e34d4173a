"""The recipes that are programs, run as printed with the real libraries."""

import pytest

from seekmend.project.recipes import recipes
from seekmend.testing import Reply, ToolCall, by_step
from tests.support import need_program

REASONING, ANSWER = "The user wants the weather, so I ask the tool about Oslo.", "It is sunny."


def swap(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit


def by_hand_with_stream(text):
    """The loop that people write around `.stream()`, which keeps only the last piece."""
    return (
        text.partition("const runner")[0]
        + """
const { name, parameters } = weather;
const tools = [{ type: "function", function: { name, parameters } }];
const messages = [{ role: "user", content: "What is the weather in Oslo?" }];
const ask = () =>
  client.chat.completions.stream({ model: "deepseek-flash", messages, tools }).finalMessage();
const first = await ask();
const result = { role: "tool", tool_call_id: first.tool_calls[0].id, content: "Sunny in Oslo" };
messages.push(first, result);
console.log((await ask()).content);
"""
    )


#: The recipe, a change to its program, and whether the library loses the reasoning.
LOOPS = {
    "runTools": ("openai-js", str, True),
    "runTools-streamed": ("openai-js", swap("runTools({", "runTools({ stream: true,"), True),
    "stream": ("openai-js", by_hand_with_stream, True),
    "ai-sdk-chat": ("ai-sdk", str, True),
    "ai-sdk-responses": ("ai-sdk", swap("provider.chat(", "provider("), True),
    "langchain-js": ("langchain-js", str, True),
    "langchain-python": ("langchain-python", str, True),
    "openai-agents": ("openai-agents", str, False),
    "pydantic-ai": ("pydantic-ai", str, False),
}
ONE_REQUEST = ("curl", "openai-python", "anthropic-python")


def follow(machine, loop, port):
    name, edit, _ = LOOPS[loop]
    if recipes()[name].language == "js":
        machine.link_js_libraries()
    call = ToolCall("weather", {"city": "Oslo"})
    machine.deepseek.script = by_step([Reply(reasoning=REASONING, calls=[call]), ANSWER])
    return machine.follow_recipe(name, port, edit=edit)


@pytest.mark.parametrize("loop", LOOPS)
def test_the_loop_finishes_with_its_true_reasoning(machine, loop):
    done = follow(machine, loop, machine.start_proxy())
    assert done.stdout.strip() == ANSWER, done.stderr
    first, second = machine.deepseek.requests
    assert (first.status, second.status) == (200, 200)
    assert REASONING.encode() in second.body and b"Sunny in Oslo" in second.body


@pytest.mark.parametrize("loop", [loop for loop, (*_, loses) in LOOPS.items() if loses])
def test_the_reasoning_is_lost_without_the_proxy(machine, loop):
    done = follow(machine, loop, machine.deepseek.port)
    assert len(machine.deepseek.requests) == 2, done.stderr
    assert REASONING.encode() not in machine.deepseek.requests[1].body
    assert recipes()[LOOPS[loop][0]].drops_reasoning


@pytest.mark.parametrize("name", ONE_REQUEST)
def test_one_request(machine, name):
    if name == "curl":
        need_program("curl")
    machine.deepseek.script = [ANSWER]
    done = machine.follow_recipe(name, machine.start_proxy())
    assert ANSWER in done.stdout, done.stderr
