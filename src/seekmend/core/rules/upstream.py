"""Failures of the upstream, and of seekmend itself. No edit cures these."""

from seekmend.core.findings import Code

KEY_REFUSED = Code(
    "UPSTREAM_KEY_REFUSED",
    "error",
    "client",
    "The upstream refused the API key.",
    "The client's own key is sent if it has one. Otherwise the proxy lends DEEPSEEK_API_KEY, but "
    "only to DeepSeek and to loopback.",
    "Check the key. For another host, name its variable with --upstream-api-key-env.",
    (r"Authentication Fails",),
)
NO_BALANCE = Code(
    "UPSTREAM_NO_BALANCE",
    "error",
    "host",
    "The account has no balance.",
    "DeepSeek answers 402 until the account is topped up. A retry does not help.",
    "Top up the account.",
    (r"Insufficient Balance",),
)
RATE_LIMITED = Code(
    "UPSTREAM_RATE_LIMITED",
    "error",
    "host",
    "The upstream is limiting this account.",
    "DeepSeek counts an account's open requests, and the ceiling falls with its balance.",
    "Retry after a pause, with fewer requests at once.",
    (r"exceeds your concurrency limit", r"(?i)rate limit reached"),
)
CONTENT_REFUSED = Code(
    "UPSTREAM_CONTENT_REFUSED",
    "error",
    "host",
    "DeepSeek's moderation refused the prompt.",
    "The cause is often text that a tool brought in. It stays in the history, so a retry fails "
    "again.",
    "Remove the latest result or message from the conversation.",
    (r"Content Exists Risk",),
)
CONTEXT_FULL = Code(
    "CONTEXT_TOO_LONG",
    "error",
    "client",
    "The prompt and the output limit together exceed the model's context.",
    "Restored reasoning adds tokens that the client does not count. If there is any, the proxy "
    "retries once without that of earlier user turns, and keeps to that from then on.",
    "Compact the conversation, or lower `max_tokens`.",
    (
        r"maximum context length",
        r"context_length_exceeded",
        r"prompt is too long",
        r"longer than the model.s context length",
        r"exceeds the (available )?context (size|window)",
    ),
)
REFUSED = Code(
    "UPSTREAM_REFUSED",
    "error",
    "host",
    "The upstream refused the request for a reason that no rule knows.",
    "The client gets the upstream's own status and message.",
    "Read the client's error. For a 404, check the base URL and the model.",
)
FAILED = Code(
    "UPSTREAM_FAILED",
    "error",
    "host",
    "The upstream failed.",
    "It answered with a server error, which the client gets as it came.",
    "Retry after a pause.",
    (r"(?i)server (is )?(too )?(overloaded|busy)",),
)
UNREACHABLE = Code(
    "UPSTREAM_UNREACHABLE",
    "error",
    "host",
    "The connection to the upstream failed.",
    "It could not be reached, or broke off before its reply was whole. The client gets 502.",
    "Check --upstream, the network, HTTPS_PROXY and the CA settings, then retry.",
)
TIMED_OUT = Code(
    "UPSTREAM_TIMED_OUT",
    "error",
    "host",
    "The upstream did not answer in time.",
    "It sent no headers, or fell silent, for longer than the limit. The client gets 504.",
    "Retry, or raise --upstream-timeout-ms and --idle-timeout-ms.",
)
STORE_FAILED = Code(
    "STORE_UNAVAILABLE",
    "warning",
    "seekmend",
    "The reasoning store failed.",
    "Requests go on without it. Reasoning may not be restored until it works again.",
    "Remove the cause that the message names. seekmend notices that by itself.",
)
RULE_FAILED = Code(
    "INTERNAL_ERROR",
    "warning",
    "seekmend",
    "A rule failed, so the traffic was passed on as it came.",
    "This is a fault in seekmend. It never costs a request.",
    "Report it, with the request run through `seekmend sanitize`.",
)

BY_STATUS = {401: KEY_REFUSED, 402: NO_BALANCE, 429: RATE_LIMITED}
