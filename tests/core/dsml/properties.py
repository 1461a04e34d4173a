"""What holds for any text. The seeded tests and fuzz/dsml.py both check it."""

import re

from tests.core.dsml.replies import (
    CLOSERS,
    END_INVOKE,
    END_ROOT,
    END_VALUE,
    ROOT,
    TOOLS,
    block,
    invoke,
    parameter,
    replay,
    scan,
    sh,
    unmarked,
)

SCRAPS = [
    *(sh(), sh("rm"), unmarked(sh()), invoke("any"), invoke("any", '{"a": "<}"}'), CLOSERS),
    *(ROOT, END_ROOT, END_INVOKE, END_VALUE, parameter("cmd", "x"), '<｜DSML｜invoke name="sh">'),
    *('<｜DSML｜parameter name="p" string="true">', "</parameter>", "</ parameter>"),
    *("<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>any<｜tool▁sep｜>{}", "<｜tool▁call▁end｜>"),
    *("<think>", "</think>", "<｜end▁of▁sentence｜>", "<calls>", "< calls>", "< | DSML | "),
    *("\n", "\n", "\n", "\r\n", " ", "    ", "\t", "> ", "- ", "`", "```", "~~~", "<pre>"),
    *("</pre>", "<", "a", "{", '"', "\\"),
]
ENDINGS = [("stop", ()), ("length", ()), ("stop", [("any", "{}")]), (None, ())]


def check_any_reply(reasoning, content, ending, limit):
    """Every split agrees, only a finding changes text, and a call needs a clean end."""
    finish, native = ending
    seen = scan(TOOLS, reasoning, content, finish, native, max_buffer_chars=limit)
    if not any(finding.mend for finding in seen.findings):
        assert (seen.reasoning, seen.content) == (reasoning, content)
    if seen.error or native or finish is None:
        assert not seen.calls


def check_quoted(text):
    """Nothing inside a fence, and nothing in reasoning that an answer follows, is acted on."""
    fence = "~" * (text.count("~") + 3)
    for reply in (("", f"{fence}\n{text}\n{fence}"), (text, "No.")):
        seen = replay(TOOLS, *reply, size=5)
        assert (seen.reasoning, seen.content, seen.findings) == (*reply, ())


def written(calls):
    return block(
        *(invoke(name, *(parameter(*pair) for pair in values.items())) for name, values in calls)
    )


def gist(markup):
    """Without what the policy reads past: blanks, markers, and closers at the end."""
    return re.sub(r"(</\w+>|<｜[^<]*end[^<]*>)+$", "", "".join(unmarked(markup).split()))


def check_value(text):
    """A value comes back exactly or gives no call, unless other calls are written the same."""
    markup = written([("any", {"x": text})])
    calls = replay(TOOLS, "", markup).calls
    assert not calls or calls == [("any", {"x": text})] or gist(written(calls)) == gist(markup)
