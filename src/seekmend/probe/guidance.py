"""The probe's profiles: their other names, and the advice that each adds to a report."""

from typing import Any

from seekmend.core.errors import InputError

ALIASES = {
    "official": ("deepseek",),
    "openai": ("generic", "openai-compatible"),
    "relay": ("gateway", "provider", "third-party"),
    "self-hosted": ("vllm", "ollama", "local"),
}
AGAIN = "Keep this report, and pass it as --baseline after the next upgrade."
GUIDANCE: dict[str, dict[str, Any]] = {
    "official": {
        "name": "DeepSeek's own API",
        "endpoint_hint": "Use https://api.deepseek.com; Messages clients add /anthropic.",
        "strict_schema_hint": "Strict counts only under /beta, where `proxy --strict` sends it.",
        "known_risks": [
            "Thinking is on by default, and then reasoning must be passed back with tool results.",
            "A busy service answers 200 and queues the request, which can look like a timeout.",
        ],
        "next_steps": ["Run the proxy if your client drops reasoning or forces a tool.", AGAIN],
    },
    "openai": {
        "name": "An OpenAI-compatible endpoint",
        "endpoint_hint": "Give the base URL that an OpenAI SDK would get; most end in /v1.",
        "strict_schema_hint": "Many servers accept strict and ignore it; see strict_enforced.",
        "known_risks": ["Taking OpenAI's requests says nothing of reasoning or of streamed calls."],
        "next_steps": ["Leave out --profile, so that the host picks a closer one.", AGAIN],
    },
    "relay": {
        "name": "A relay or gateway",
        "endpoint_hint": "Give the relay's base URL, and its own name for the model with --model.",
        "strict_schema_hint": "Strict counts only if the relay's own upstream enforces it.",
        "known_risks": [
            "Each request may reach another provider, so a second probe can differ.",
            "Relays rename or drop reasoning, and can hide a cut stream behind status 200.",
        ],
        "next_steps": ["Pin one provider if the relay lets you, and probe again.", AGAIN],
    },
    "self-hosted": {
        "name": "A self-hosted server",
        "endpoint_hint": "Give the server's /v1 URL, and the served model's name with --model.",
        "strict_schema_hint": "Strict needs the server's guided decoding to be switched on.",
        "known_risks": [
            "A tool-call parser that does not fit the chat template leaves calls in the text.",
            "The first request may time out while the model loads.",
        ],
        "next_steps": ["Check the server's reasoning and tool-call parser flags.", AGAIN],
    },
}


def profile_named(word: str) -> str:
    spelt = word.strip().lower().replace("_", "-")
    for name, aliases in ALIASES.items():
        if spelt in (name, *aliases):
            return name
    raise InputError(f"unknown profile {word!r}; choose from {', '.join(ALIASES)}")
