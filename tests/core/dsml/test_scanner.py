"""What a stream holds back, and seeded properties."""

import json
import random

import deepseek_recipe as recipe
import pytest

from seekmend.core.dsml import Scanner
from tests.core.dsml.properties import ENDINGS, SCRAPS, check_any_reply, check_quoted, check_value
from tests.core.dsml.replies import (
    END_INVOKE,
    END_ROOT,
    END_VALUE,
    ROOT,
    TOOLS,
    replay,
    sh,
)


@pytest.mark.parametrize("channel", ["reasoning", "content"])
def test_plain_text_comes_back_at_once_as_the_same_object(channel):
    scanner = Scanner(TOOLS)
    for text in ("\n ", "if a <= b", " <div>x</div>\n", "``", "`c\n", "a <", f"\n{sh()}", "\n```"):
        assert scanner.feed(channel, text) is text
        assert not scanner.holding


def test_held_text_is_released_as_soon_as_it_proves_to_be_prose():
    scanner = Scanner(TOOLS)
    one_line = sh().replace("\n", "")
    steps = [("a <", "a "), ("t", "<t"), (f"\n{one_line}", "\n"), (" ", ""), ("i", f"{one_line} i")]
    assert [(text, scanner.feed("content", text)) for text, _ in steps] == steps
    assert not scanner.holding


def test_an_answer_releases_a_draft():
    scanner = Scanner(TOOLS)
    assert scanner.feed("reasoning", sh()) == ""
    assert (scanner.feed("content", "\n"), scanner.end_reasoning()) == ("\n", "")
    assert (scanner.feed("content", "No."), scanner.end_reasoning()) == ("No.", sh())
    assert not scanner.holding


def jumble(rng):
    scraps = rng.choices(SCRAPS, k=rng.randrange(9))
    return "".join(s[: rng.randrange(len(s))] if rng.random() < 0.1 else s for s in scraps)


def test_any_split_gives_the_same_result_and_only_findings_change_text():
    rng = random.Random(1)
    for _ in range(1500):
        reply = (jumble(rng) * (rng.random() < 0.3), jumble(rng))
        limit = rng.choice([10_000, 10_000, rng.randrange(1, 300)])
        check_any_reply(*reply, rng.choice(ENDINGS), limit)


@pytest.mark.parametrize("check", [check_quoted, check_value])
def test_any_text_in_a_quotation_or_a_value_is_data(check):
    rng = random.Random(3)
    for _ in range(1500):
        check(jumble(rng))


PLAIN = [
    "a",
    " ",
    "\n",
    "\t",
    "é中😀",
    "<",
    ">",
    "&amp;",
    '"',
    "\\",
    "```",
    "{",
    "</parameter>",
    "5",
]
MARKUP = [
    ROOT,
    END_ROOT,
    END_INVOKE,
    END_VALUE,
    sh("rm"),
    '<｜DSML｜parameter name="p" string="true">',
]


def value(rng, alphabet, depth=0):
    kind = rng.randrange(3 if depth > 1 else 5)
    if kind < 2:
        return "".join(rng.choices(alphabet, k=rng.randrange(6)))
    if kind == 2:
        return rng.choice([None, True, False, 0, -7, 2**53 + 1, 1.5, 1e-9])
    items = [value(rng, alphabet, depth + 1) for _ in range(rng.randrange(3))]
    return items if kind == 3 else {f"k{index}": item for index, item in enumerate(items)}


def respelt(text):
    return text.replace("｜DSML｜ ", "｜DSML｜")


def encoded(calls, model, encoding):
    """The assistant's turn as DeepSeek's own encoder writes it."""
    made = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(a)}}
        for n, (name, a) in enumerate(calls)
    ]
    messages = [
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": "START", "reasoning_content": "r", "tool_calls": made},
        *({"role": "tool", "tool_call_id": call["id"], "content": "ok"} for call in made),
    ]
    request = recipe.ChatCompletionRequest(
        json.dumps({"model": model, "messages": messages}).encode()
    )
    prompt = encoding.render_conversation(
        request.convert(recipe.ConversionOptions()).conversation
    ).prompt
    return prompt[prompt.index("START") : prompt.rindex("<｜end▁of▁sentence｜>")]


@pytest.mark.parametrize(
    ("model", "encoding"),
    [
        ("DeepSeek-V4-Pro", recipe.DeepseekV4Encoding),
        ("DeepSeek-V4.1-Flash", recipe.DeepseekV41Encoding),
    ],
)
@pytest.mark.parametrize("alphabet", [PLAIN, PLAIN + MARKUP], ids=["plain", "markup"])
def test_round_trip_gives_the_same_arguments_or_an_error(model, encoding, alphabet):
    rng, encoder, recovered = random.Random(2), encoding(), 0
    for _ in range(400):
        calls = [
            ("any", {f"p{n}": value(rng, alphabet) for n in range(rng.randrange(4))})
            for _ in range(rng.randint(1, 3))
        ]
        text = encoded(calls, model, encoder)
        seen = replay(TOOLS, "", text, size=rng.choice([None, 1, 5]))
        if seen.calls != ([] if seen.error else calls):
            # Nothing is escaped, so two lists of calls can have the very same text.
            assert alphabet is not PLAIN
            assert respelt(encoded(seen.calls, model, encoder)) == respelt(text)
        recovered += not seen.error
    assert recovered == 400 if alphabet is PLAIN else recovered > 150
