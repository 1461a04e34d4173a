"""DSH's stream chunks, through the DSML scanner."""

import secrets
from collections import defaultdict, deque
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta, Struct

from seekmend.core.dsml import Channel, Outcome, Scanner, ToolCall
from seekmend.core.findings import Finding
from seekmend.core.options import MAX_BUFFER_CHARS
from seekmend.core.profiles import OFFICIAL, RELAY

Chunk = dict[str, Any]

_CHANNELS: dict[str, Channel] = {"text-delta": "content", "reasoning-delta": "reasoning"}
_FINISHES = {"stop": "stop", "tool-calls": "tool_calls", "max-tokens": "length"}


class Config(Struct, rename="camel"):
    #: The shim acts on `false`. It is here so that any other spelling is reported.
    dsml_compatibility: bool = True
    max_buffer_chars: Annotated[int, Meta(ge=1)] = MAX_BUFFER_CHARS
    match: tuple[str, ...] = ()


class Request(Struct):
    provider: str
    model: str
    tools: list[dict[str, Any]]
    messages: list[dict[str, Any]]
    config: Config


class Stream:
    """Chunks leave in the order they came. Held text keeps all that follows it waiting."""

    def __init__(self, request: Request) -> None:
        self.held: deque[Chunk] = deque()
        self.findings: tuple[Finding, ...] = ()
        self._request = request
        profile = OFFICIAL if request.provider == "deepseek-official" else RELAY
        self._scanner = Scanner(
            {tool["name"]: tool.get("parameters") for tool in request.tools},
            is_echo=lambda block: block in self._quotable,
            governed=profile.governs(request.model, request.config.match),
            max_buffer_chars=request.config.max_buffer_chars,
        )
        #: How many of the waiting characters the scanner has let go.
        self._free: dict[Channel, int] = {"content": 0, "reasoning": 0}
        self._received: defaultdict[int, list[str]] = defaultdict(list)
        self._native: dict[int, ToolCall] = {}
        self._next_index = 0
        self._deltas_are_true = True

    def feed(self, chunk: Chunk) -> list[Chunk]:
        """The chunks to pass on now."""
        if chunk["type"] == "finish":
            return self._finish(chunk)
        self._next_index = max(self._next_index, chunk.get("index", -1) + 1)
        if chunk["type"] in _CHANNELS:
            self._scan(chunk)
            return self._release()
        if chunk["type"] == "block-end":
            self._end_block(chunk["index"], chunk["block"])
        elif chunk["type"] == "tool-call-delta" or chunk.get("blockType") == "tool-call":
            self._native.setdefault(chunk["index"], ToolCall("", ""))
        self.held.append(chunk)
        return self._release()

    @cached_property
    def _quotable(self) -> str:
        """What users and tools have said, which the model may be repeating."""
        asked = [each for each in self._request.messages if each.get("role") in ("user", "tool")]
        return "\n".join(part.get("text", "") for each in asked for part in each["content"])

    def _scan(self, delta: Chunk) -> None:
        channel = _CHANNELS[delta["type"]]
        self._received[delta["index"]].append(delta["text"])
        self._free[channel] += len(self._scanner.feed(channel, delta["text"]))
        self._free["reasoning"] += len(self._scanner.end_reasoning())
        self.held.append(delta)

    def _end_block(self, index: int, block: dict[str, Any]) -> None:
        if block["type"] == "tool-call":
            self._native[index] = ToolCall(block["name"], block["arguments"])
        elif (kind := f"{block['type']}-delta") in _CHANNELS:
            # The block's own text is what DSH stores, and a provider may give some only here.
            streamed = "".join(self._received[index])
            if not block["text"].startswith(streamed):
                self._deltas_are_true = False
            elif rest := block["text"][len(streamed) :]:
                self._scan({"type": kind, "index": index, "text": rest})

    def _release(self) -> list[Chunk]:
        out = []
        while self.held:
            chunk = self.held[0]
            if channel := _CHANNELS.get(chunk["type"]):
                free, text = self._free[channel], chunk["text"]
                self._free[channel] = max(free - len(text), 0)
                if free < len(text):
                    if free:
                        out.append(chunk | {"text": text[:free]})
                        self.held[0] = chunk | {"text": text[free:]}
                    break
            out.append(self.held.popleft())
        return out

    def _finish(self, finish: Chunk) -> list[Chunk]:
        reason = _FINISHES.get(finish["reason"]["kind"]) if self._deltas_are_true else None
        outcome = self._scanner.finish(reason, list(self._native.values()))
        self.findings = outcome.findings
        out = list(self.held)
        self.held.clear()
        if any(finding.mend for finding in outcome.findings):
            out = self._without_markup(out, outcome)
        if outcome.error:
            failure = {"code": outcome.error.code, "message": outcome.error.message}
            finish = finish | {"reason": {"kind": "error", "failure": failure}}
        if outcome.calls:
            for index, call in enumerate(outcome.calls, self._next_index):
                out += _call_chunks(index, call)
            finish = _finish_with_calls(finish, len(outcome.calls))
        return [*out, finish]

    def _without_markup(self, chunks: list[Chunk], outcome: Outcome) -> list[Chunk]:
        """The first waiting delta of each channel takes all the text that is left of it."""
        left: dict[Channel, str] = {"content": outcome.content, "reasoning": outcome.reasoning}
        texts = {index: "".join(parts) for index, parts in self._received.items()}
        removed: defaultdict[int, int] = defaultdict(int)
        added: defaultdict[int, str] = defaultdict(str)
        out = []
        for chunk in chunks:
            index = chunk.get("index", -1)
            if channel := _CHANNELS.get(chunk["type"]):
                free = self._free[channel]
                self._free[channel] = max(free - len(chunk["text"]), 0)
                text = chunk["text"][:free] + (
                    left.pop(channel, "") if chunk["text"][free:] else ""
                )
                removed[index] += len(chunk["text"])
                added[index] += text
                out += [chunk | {"text": text}] if text else []
            elif chunk["type"] == "block-end" and removed[index]:
                text = texts[index][: -removed[index]] + added[index]
                # DSH does not send blank reasoning back, and DeepSeek refuses a turn without it.
                if text.strip() or chunk["block"]["type"] != "reasoning":
                    chunk = chunk | {"block": chunk["block"] | {"text": text}}
                out.append(chunk)
            else:
                out.append(chunk)
        return out


def _call_chunks(index: int, call: ToolCall) -> list[Chunk]:
    named = {"id": f"call_{secrets.token_hex(12)}", "name": call.name}
    block = {"type": "tool-call", **named, "arguments": call.arguments}
    return [
        {"type": "block-start", "index": index, "blockType": "tool-call"},
        {"type": "tool-call-delta", "index": index, **named, "argumentsDelta": call.arguments},
        {"type": "block-end", "index": index, "block": block},
    ]


def _finish_with_calls(finish: Chunk, count: int) -> Chunk:
    finish = finish | {"reason": {"kind": "tool-calls"}}
    # Unless the replay state has an entry for each block, DSH drops the turn's reasoning.
    if "blocks" in (replay := finish.get("replayState") or {}):
        blocks = replay["blocks"] + [{"type": "tool-call"}] * count
        finish["replayState"] = replay | {"blocks": blocks}
    return finish
