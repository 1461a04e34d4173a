"""A tool loop in each real SDK. Each is a generator that yields after every request."""

import anthropic
import openai
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_deepseek import ChatDeepSeek
from langchain_openai import ChatOpenAI

from tests.agent import MODEL, tool_in

TASK = "Read both files."


def _langchain(model, stream):
    bound, messages = model.bind_tools([tool_in("chat")]), [HumanMessage(TASK)]
    while True:
        first, *rest = bound.stream(messages) if stream else [bound.invoke(messages)]
        reply = sum(rest, first)
        messages += [reply, *(ToolMessage("ok", tool_call_id=c["id"]) for c in reply.tool_calls)]
        yield reply.text


def chat_openai(url, stream, **client):
    return _langchain(ChatOpenAI(model=MODEL, base_url=f"{url}/v1", api_key="k", **client), stream)


def chat_deepseek(url, stream, **client):
    return _langchain(
        ChatDeepSeek(model=MODEL, api_base=f"{url}/v1", api_key="k", **client), stream
    )


def openai_chat(url, stream, **client):
    chat = openai.OpenAI(base_url=f"{url}/v1", api_key="k", **client).chat.completions
    request = {"model": MODEL, "tools": [tool_in("chat")]}
    request["messages"] = messages = [{"role": "user", "content": TASK}]
    while True:
        if stream:
            with chat.stream(**request) as events:
                reply = events.get_final_completion().choices[0].message
        else:
            reply = chat.create(**request).choices[0].message
        wanted = {"id": True, "type": True, "function": {"name", "arguments"}}
        calls = [call.model_dump(include=wanted) for call in reply.tool_calls or ()]
        messages.append({"role": "assistant", "content": reply.content, "tool_calls": calls})
        messages += [
            {"role": "tool", "tool_call_id": each["id"], "content": "ok"} for each in calls
        ]
        yield reply.content


def openai_responses(url, stream, **client):
    responses = openai.OpenAI(base_url=f"{url}/v1", api_key="k", **client).responses
    request = {"model": MODEL, "tools": [tool_in("responses")]}
    request["input"] = items = [{"role": "user", "content": TASK}]
    while True:
        if stream:
            with responses.stream(**request) as events:
                reply = events.get_final_response()
        else:
            reply = responses.create(**request)
        calls = [item for item in reply.output if item.type == "function_call"]
        items += [c.model_dump(include={"type", "call_id", "name", "arguments"}) for c in calls]
        items += [
            {"type": "function_call_output", "call_id": call.call_id, "output": "ok"}
            for call in calls
        ]
        yield reply.output_text


def anthropic_messages(url, stream, **client):
    api = anthropic.Anthropic(base_url=f"{url}/anthropic", api_key="k", **client).messages
    request = {"model": MODEL, "max_tokens": 4096, "tools": [tool_in("messages")]}
    request["messages"] = messages = [{"role": "user", "content": TASK}]
    while True:
        if stream:
            with api.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = api.create(**request)
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": "ok"} for c in calls]
        messages += [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]
        yield "".join(block.text for block in reply.content if block.type == "text")


LOOPS = {
    chat_openai: "chat",
    chat_deepseek: "chat",
    openai_chat: "chat",
    openai_responses: "responses",
    anthropic_messages: "messages",
}
REFUSALS = (openai.BadRequestError, anthropic.BadRequestError)
