"""How each check reaches its verdict.

What DeepSeek documents of itself (the pass-back rule, no forced call while thinking, no
json_schema on Chat, strict only on /beta) passes, as a gap that the proxy mends.
"""

import asyncio
import json
from typing import Any, Protocol

from seekmend.core.profiles import CURRENT_MODELS, official_model
from seekmend.core.schema.validate import violations
from seekmend.core.streams.reply import Turn
from seekmend.probe.asks import ANSWER_SCHEMA, CLOCK, RECORD, WEATHER, Tool
from seekmend.probe.target import Target
from seekmend.probe.verdicts import Exchange, Settled, Verdict

SLOW_FIRST_TOKEN_MS = 10_000
#: DeepSeek writes its cache "within seconds", so a first miss proves nothing.
CACHE_WAITS = (0.0, 3.0)


class Asker(Protocol):
    target: Target

    async def ask(self, name: str, *, again: bool = False) -> Exchange: ...


def _gap(note: str, *, mended: bool = False, **facts: Any) -> Verdict:
    return Verdict("WARN", [note], mended, facts=facts)


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _arguments(turn: Turn, tool: Tool) -> Any:
    for call in turn.calls:
        if call.name == tool.name:
            return _parsed(call.arguments)
    raise Settled(_gap(f"The reply has no call of {tool.name}."))


def _require_call(turn: Turn, tool: Tool) -> None:
    if violations(tool.schema, _arguments(turn, tool)):
        raise Settled(_gap(f"The arguments of {tool.name} break its schema."))


def _require_text(turn: Turn) -> None:
    if not turn.text.strip():
        raise Settled(_gap("The reply has no text."))


async def _streamed(session: Asker, name: str) -> Exchange:
    exchange = await session.ask(name)
    exchange.turn()
    if not exchange.streamed:
        raise Settled(_gap("The request asked for a stream, and the reply came whole."))
    return exchange


async def chat_completions(session: Asker) -> Verdict:
    _require_text((await session.ask("plain")).turn())
    return Verdict("PASS")


async def streaming(session: Asker) -> Verdict:
    _require_text((await _streamed(session, "stream")).turn())
    return Verdict("PASS")


async def first_token(session: Asker) -> Verdict:
    waited = (await _streamed(session, "stream")).first_token_ms or 0
    note = f"The first token came after {waited} ms."
    if waited > SLOW_FIRST_TOKEN_MS:
        return _gap(note, first_token_ms=waited)
    return Verdict("PASS", [note], facts={"first_token_ms": waited})


async def _loop_with_reasoning(session: Asker) -> tuple[Exchange, str]:
    """The tool loop's second request, and the field in which the host took its reasoning."""
    exchange = await session.ask("loop")
    if exchange.refused and not session.target.official:
        other = await session.ask("loop_other_field")
        if not other.cause:
            return other, "reasoning"
    return exchange, "reasoning_content"


async def multi_turn_tool_messages(session: Asker) -> Verdict:
    exchange, field = await _loop_with_reasoning(session)
    exchange.turn()
    if field == "reasoning":
        return _gap("Reasoning is taken back only under `reasoning`.")
    return Verdict("PASS")


async def pass_back(session: Asker) -> Verdict:
    dropped = await session.ask("loop_no_reasoning")
    if not dropped.refused:
        dropped.turn()
        note = "A tool loop that drops its reasoning is accepted."
        return Verdict("PASS", [note], facts={"enforced": False})
    # The refusal is the pass-back rule only if reasoning alone lifts it.
    (await _loop_with_reasoning(session))[0].turn()
    note = "A tool loop that drops its reasoning is refused, as DeepSeek documents."
    return Verdict("PASS", [note], True, facts={"enforced": True})


async def reasoning(session: Asker) -> Verdict:
    turn = (await session.ask("plain")).turn()
    if not turn.reasoning:
        return _gap("No reasoning came back, with thinking on.", field=None)
    field = turn.reasoning_field
    if field != "reasoning_content":
        note = f"Reasoning comes under `{field}`, which many clients do not pass back."
        return _gap(note, mended=True, field=field)
    return Verdict("PASS", ["Reasoning comes under `reasoning_content`."], facts={"field": field})


async def strict_schema(session: Asker) -> Verdict:
    exchange = await session.ask("strict_beta" if session.target.official else "strict")
    _require_call(exchange.turn(), RECORD)
    return Verdict("PASS")


def _schema_held(exchange: Exchange) -> bool:
    return not violations(RECORD.schema, _arguments(exchange.turn(), RECORD))


async def strict_enforced(session: Asker) -> Verdict:
    """One sample: a model that keeps to the schema of its own accord passes too."""
    target, held = session.target, "The schema held against a prompt to break it"
    may_count_here = not target.official or "/beta" in target.url.removeprefix(target.root)
    broken = _gap("Strict is accepted, but the arguments broke the schema.", enforced=False)
    try:
        if may_count_here and _schema_held(await session.ask("break_strict")):
            return Verdict("PASS", [f"{held}."], facts={"enforced": True})
    except Settled as settled:
        broken = settled.verdict
    on_beta = await session.ask("break_strict_beta")
    # Other hosts answer a path that they lack in any way at all, a web page included.
    has_beta = target.official or (on_beta.seen is not None and on_beta.seen.complete)
    if has_beta and _schema_held(on_beta):
        note = f"{held} under /beta, the only path where DeepSeek enforces it."
        return Verdict("PASS", [note], True, facts={"enforced": True}, proxy_flags=("--strict",))
    return broken


async def streamed_tool_calls(session: Asker) -> Verdict:
    _require_call((await _streamed(session, "call")).turn(), WEATHER)
    return Verdict("PASS")


async def parallel_tool_calls(session: Asker) -> Verdict:
    turn = (await session.ask("two_calls")).turn()
    if len(turn.calls) < 2:
        return _gap(f"Two calls were asked for in one turn, and {len(turn.calls)} came.")
    for tool in WEATHER, CLOCK:
        _require_call(turn, tool)
    return Verdict("PASS")


async def _tool_samples(session: Asker) -> tuple[Exchange, Exchange]:
    return await asyncio.gather(session.ask("call"), session.ask("two_calls"))


async def call_ids(session: Asker) -> Verdict:
    turns = [exchange.turn_with_calls() for exchange in await _tool_samples(session)]
    if not all(turn.calls for turn in turns):
        return _gap("Too few calls came back to compare their ids.")
    ids = [call.id for turn in turns for call in turn.calls]
    if len(set(ids)) < len(ids):
        return _gap("The same call id came in two replies.")
    return Verdict("PASS")


async def dsml_leaks(session: Asker) -> Verdict:
    samples = await _tool_samples(session)
    for exchange in samples:
        if leaks := [found for found in exchange.findings if found.code.startswith("DSML_")]:
            verdict = exchange.faulted(leaks, "FAIL")
            verdict.cause = None
            return verdict
    turns = [exchange.turn_with_calls() for exchange in samples]
    if not any(turn.calls for turn in turns):
        return _gap("No call came back, so none could be seen to leak.")
    return Verdict("PASS", ["No markup in two replies. A leak can be rarer than that."])


async def forced_tool_choice(session: Asker) -> Verdict:
    exchange = await session.ask("forced")
    if not exchange.refused:
        _require_call(exchange.turn(), CLOCK)
        return Verdict("PASS", facts={"while_thinking": True})
    _require_call((await session.ask("forced_no_thinking")).turn(), CLOCK)
    note = "A forced call works only with thinking off, as DeepSeek documents."
    return Verdict("PASS", [note], True, facts={"while_thinking": False})


async def structured_output(session: Asker) -> Verdict:
    mode, schema = await asyncio.gather(session.ask("json_mode"), session.ask("json_schema"))
    has_mode = not mode.refused and isinstance(_parsed(mode.turn().text), dict)
    has_schema = not schema.refused and not violations(ANSWER_SCHEMA, _parsed(schema.turn().text))
    facts = {"json_object": has_mode, "json_schema": has_schema}
    if not has_mode:
        how = "is refused" if mode.refused else "is accepted, but the answer was no JSON object"
        return _gap(f"JSON mode {how}.", **facts)
    if has_schema:
        return Verdict("PASS", facts=facts)
    if schema.refused:
        note = "JSON mode works, and json_schema is refused, as DeepSeek documents."
        return Verdict("PASS", [note], True, facts=facts)
    return _gap("json_schema is accepted, but not obeyed.", **facts)


async def cache_hits(session: Asker) -> Verdict:
    (await session.ask("long")).turn()
    for wait in CACHE_WAITS:
        await asyncio.sleep(wait)
        exchange = await session.ask("long", again=True)
        exchange.turn()
        usage = exchange.seen.usage if exchange.seen else None
        if usage and usage.cache_hit:
            note = f"{usage.cache_hit} of {usage.prompt} prompt tokens hit the cache."
            facts = {"prompt_tokens": usage.prompt, "cache_hit_tokens": usage.cache_hit}
            return Verdict("PASS", [note], facts=facts)
    if usage is None or usage.cache_hit is None:
        return _gap("The reply's usage does not count cache hits.")
    return _gap("A prompt sent three times never hit the cache.", cache_hit_tokens=0)


async def models(session: Asker) -> Verdict:
    exchange = await session.ask("models")
    exchange.require_answer()
    try:
        names = [entry["id"] for entry in _parsed(exchange.body)["data"]]
    except (TypeError, KeyError):
        return Verdict("FAIL", ["The reply is no list of models."], False, "bad_reply")
    model = session.target.model
    # DeepSeek serves its older names without listing them.
    if model in names or (official_model(model, "chat") and CURRENT_MODELS[0] in names):
        return Verdict("PASS", facts={"listed": len(names)})
    return _gap(f"The model is not among the {len(names)} that are listed.", listed=len(names))


async def _dialect(session: Asker, name: str) -> Verdict:
    if (await session.ask(name)).cause == "not_found":
        note = "This dialect is not served, and the proxy does not translate."
        return Verdict("WARN", [note], False, "not_found")
    _require_call((await _streamed(session, name)).turn(), WEATHER)
    return Verdict("PASS")


async def messages(session: Asker) -> Verdict:
    return await _dialect(session, "messages")


async def responses(session: Asker) -> Verdict:
    return await _dialect(session, "responses")
