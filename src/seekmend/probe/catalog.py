"""The checks in order, with their names, sets and the words that a report gives for each."""

from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct

from seekmend.core.errors import InputError
from seekmend.probe import checks
from seekmend.probe.verdicts import Verdict


class Check(Struct, frozen=True):
    run: Callable[[checks.Asker], Awaitable[Verdict]]
    #: The requests that it may send, from `ASKS`.
    asks: tuple[str, ...]
    description: str
    #: What goes wrong for an agent if the check does not pass.
    impact: str
    recommendation: str
    aliases: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.run.__name__


_PARSER = "Check that the server's tool-call parser fits the model, or try another provider."
CHECKS = (
    Check(
        checks.chat_completions,
        ("plain",),
        "A short prompt gets a well-formed answer.",
        "Without it, no Chat Completions client works.",
        "Check the base URL, the model's name and the key.",
        ("chat",),
    ),
    Check(
        checks.streaming,
        ("stream",),
        "The same prompt, streamed, arrives as well-formed events and ends properly.",
        "Most agents always stream.",
        "Turn off response buffering in any gateway on the way, or streaming in the client.",
        ("stream",),
    ),
    Check(
        checks.multi_turn_tool_messages,
        ("loop", "loop_other_field"),
        "A history with reasoning, a call and its result is accepted.",
        "Without it, an agent stops after its first tool call.",
        "Make sure that every layer on the way keeps tool messages and reasoning.",
        ("multi_turn", "tool_messages", "reasoning_content"),
    ),
    Check(
        checks.strict_schema,
        ("strict", "strict_beta"),
        "A forced strict tool is called, with arguments that fit its schema.",
        "Frameworks that mark their tools strict depend on it.",
        "Leave out the strict mark, or use a host that takes it.",
        ("strict", "schema", "strict_schema_request"),
    ),
    Check(
        checks.models,
        ("models",),
        "The model list is served, and holds the model.",
        "Some clients fill their model picker from it.",
        "Type the model's name into the client, spelt as the host spells it.",
        ("model_list",),
    ),
    Check(
        checks.reasoning,
        ("plain",),
        "Reasoning comes back, and under which field.",
        "Reasoning that a client does not get cannot be passed back.",
        "Switch on thinking and the reasoning parser on the server.",
        ("reasoning_field",),
    ),
    Check(
        checks.pass_back,
        ("loop_no_reasoning", "loop", "loop_other_field"),
        "Whether a tool loop without its reasoning is refused, tried with a foreign call id.",
        "Clients that drop reasoning get a 400 on their second request.",
        "See multi_turn_tool_messages first.",
    ),
    Check(
        checks.streamed_tool_calls,
        ("call",),
        "A streamed call arrives whole, with arguments that fit its schema.",
        "An agent runs no tool, or half a command.",
        _PARSER,
        ("streamed_calls", "tool_calls"),
    ),
    Check(
        checks.parallel_tool_calls,
        ("two_calls",),
        "Two calls come in one turn.",
        "Each call then costs a request of its own.",
        _PARSER,
        ("parallel", "parallel_calls"),
    ),
    Check(
        checks.call_ids,
        ("call", "two_calls"),
        "Call ids differ from one reply to the next.",
        "Clients that file results by id mix up their turns.",
        "Upgrade the server. The proxy keeps such turns apart, but never rewrites an id.",
    ),
    Check(
        checks.dsml_leaks,
        ("call", "two_calls"),
        "No call leaks into the text or the reasoning as DSML markup.",
        "An agent prints the markup as its answer and runs nothing.",
        _PARSER,
        ("dsml",),
    ),
    Check(
        checks.strict_enforced,
        ("break_strict", "break_strict_beta"),
        "A strict schema holds against a prompt that asks to break it.",
        "Tools get arguments that they were promised they would never see.",
        "Validate arguments in the tool. The proxy reports violations, but never alters a value.",
    ),
    Check(
        checks.forced_tool_choice,
        ("forced", "forced_no_thinking"),
        "A named tool_choice is obeyed, with thinking on or else off.",
        "Frameworks force a call to get structured output.",
        "Ask for the call in the prompt, and handle a reply without it.",
        ("tool_choice", "forced"),
    ),
    Check(
        checks.structured_output,
        ("json_mode", "json_schema"),
        "JSON mode is obeyed, and json_schema is obeyed or clearly refused.",
        "Code that parses the answer fails on prose.",
        "Get the object through a tool call.",
        ("structured", "json"),
    ),
    Check(
        checks.cache_hits,
        ("long",),
        "A prompt of about 1,200 tokens hits the prefix cache when it is sent again.",
        "An agent resends its history on every turn, and pays in full for each miss.",
        "Switch on prefix caching, or pin the relay to one provider.",
        ("cache",),
    ),
    Check(
        checks.messages,
        ("messages",),
        "A streamed call works in the Anthropic Messages dialect.",
        "Claude Code and DeepSeek Harness speak it.",
        "Use a Chat Completions client with this endpoint.",
        ("anthropic",),
    ),
    Check(
        checks.responses,
        ("responses",),
        "A streamed call works in the Responses dialect.",
        "Codex speaks nothing else.",
        "Use a Chat Completions client with this endpoint.",
    ),
    Check(
        checks.first_token,
        ("stream",),
        "The time to the first streamed token, reasoning included, is under 10 s.",
        "An agent waits this long at every step.",
        "Try again off peak, or try another provider.",
        ("ttft", "time_to_first_token"),
    ),
)
SETS = {"all": CHECKS, "basic": CHECKS[:2], "agent": CHECKS[2:4]}
_NAMED = {word: (check,) for check in CHECKS for word in (check.name, *check.aliases)} | SETS


def select_checks(lists: Iterable[str]) -> list[Check]:
    """The checks that these comma-separated names, aliases and sets stand for."""
    chosen: set[str] = set()
    for word in (word.strip() for text in lists for word in text.split(",")):
        if not (named := _NAMED.get(word.lower().replace("-", "_"))):
            known = ", ".join([*SETS, *(check.name for check in CHECKS)])
            raise InputError(f"unknown check {word!r}; choose from {known}")
        chosen.update(check.name for check in named)
    return [check for check in CHECKS if check.name in chosen]
