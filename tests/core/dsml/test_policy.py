"""Each sentence of the policy in docs/dsml.md, with its near misses."""

import pytest

from seekmend.core.dsml import find_markup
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
    scan,
    sh,
    unmarked,
)

LS, RM = sh("ls"), sh("rm")
LS_CALL = [("sh", {"cmd": "ls"})]
NATIVE = [("sh", '{ "cmd":"ls" }')]
ONE_LINE = LS.replace("\n", "")
ROOTLESS = invoke("sh", parameter("cmd", "ls"))
UNKNOWN = block(invoke("nope"))
END_OF_SENTENCE = "<｜end▁of▁sentence｜>"


def tokens(call):
    return (
        f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{call}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
    )


V31 = tokens('sh<｜tool▁sep｜>{"cmd": "ls"}')


def table(**rows):
    return pytest.mark.parametrize("row", rows.values(), ids=rows)


@table(
    double_lines=LS.replace("｜", "‖"),
    mixed_bars=LS.replace("｜DSML｜", "||DSML｜"),
    spaced_double_bars=LS.replace("｜DSML｜", " | | DSML | | "),
    crlf=LS.replace("\n", "\r\n"),
    ascii_tokens=V31.replace("｜", "|"),
    v3_fence=tokens('function<｜tool▁sep｜>sh\n```json\n{"cmd": "ls"}\n```'),
    tokens_without_closer=V31.removesuffix("<｜tool▁calls▁end｜>"),
    rootless=ROOTLESS,
    root_twice=f"{ROOT}\n{LS}",
    misspelt_root_and_closer=LS.replace("tool_calls", "tool"),
    half_a_closer=LS[:-5],
    unmarked_root_only=LS.replace(ROOT, "<tool_calls>"),
    unmarked=unmarked(LS),
    unmarked_with_its_space=LS.replace("｜DSML｜", " ").replace("tool_calls", "calls"),
    attributes_swapped=LS.replace('name="cmd" string="true"', "string='true' name=‘cmd’"),
    indented_inside=LS.replace("\n", "\n    "),
    unmarked_value_closer=LS.replace(END_VALUE, "</parameter>"),
    marked_closer_of_unmarked_value=LS.replace("<｜DSML｜parameter", "<parameter"),
    untyped=block(invoke("sh", parameter("cmd", "ls", None))),
    wrapped_in_input=block(invoke("sh", parameter("input", '{"cmd": "ls"}', None))),
    wrapped_json_string=block(invoke("sh", parameter("input", r'"{\"cmd\":\"ls\"}"', "false"))),
    wrapped_body=block(invoke("sh", '{"arguments": {"cmd": "ls"}}')),
    end_of_sentence=ONE_LINE + END_OF_SENTENCE,
    think_closer=ONE_LINE + "\n</think>\n",
    stray_closers=f"{ONE_LINE}\n{CLOSERS}\n</invoke>",
    repeated_on_one_line=ONE_LINE * 3,
    repeat_cut_short=f"{LS}\n{LS[:70]}",
    repeat_cut_in_a_tag=f"{LS}\n{LS[:30]}",
    repeat_respelt=f"{LS}\n{V31}",
)
def test_spellings_of_one_call(row):
    for reasoning, content in (("", f"Now.\n{row}"), (f"Now.\n{row}", " ")):
        seen = scan(TOOLS, reasoning, content)
        assert (seen.calls, seen.error) == (LS_CALL, None)
        assert (seen.reasoning + seen.content).strip() == "Now."
        assert [finding.code for finding in seen.findings] == ["DSML_CALL_RECOVERED"]


@table(
    closed_fence=("```\nx\n````  \n", ""),
    inline_code=("Use `a` and ``b`c``.\n", "\nDone."),
    not_a_fence=("```a``` is code\n", ""),
    lone_backtick=("Press ` now.\n", ""),
    lone_backtick_earlier=("Press `.\n\n", "\nDone `x`."),
    quote_ended=("> said\n\n", ""),
    three_spaces=("   ", ""),
    list_fence=("1. ```\n   x\n    ```\n", ""),
    closer_named=(f"{UNKNOWN}\nValues end in `{END_VALUE}`.\n", ""),
    template_first=(f"{UNKNOWN}\nSo:\n", ""),
    one_line_draft_first=(RM.replace("\n", "") + "\nNo:\n", ""),
    example_after=("", f"\nNot this:\n```\n{RM}\n```"),
    after_think=(f"<think>\n```\n{RM}\n</think>", ""),
    after_draft_in_think=(f"\n<think>{RM}</think>\n", "\nDone."),
    in_think=("<think>Hm.\n", "\n</think>\n"),
    in_open_think=("<think>", ""),
    think_ends_in_a_fence=("<think>```\nx\n```</think>\n", "\nDone."),
    after_draft_in_think_without_opener=(f"Hm.\n{RM}\nNo.</think>\n", "\nDone."),
    between_fences=("```\na\n```\n", "\n\n```\nb\n```"),
    elements_around=("A `<p>` or <b>c</b>.\n", "\n<b>d</b> and `</think>` --> </p>."),
    after_quoted_block=("> " + RM.replace("\n", "\n> ") + "\n", ""),
)
def test_the_prose_around_a_call_is_kept(row):
    before, after = row
    seen = scan(TOOLS, "", before + LS + after)
    assert seen.calls == LS_CALL
    assert seen.content.split() == (before + after).split()


@table(
    escaped=LS.replace("<", "&lt;").replace(">", "&gt;"),
    three_bars=LS.replace("｜DSML｜", "|||DSML|||"),
    tildes_do_not_close_backticks=f"```\n~~~\n{LS}",
    closer_with_info=f"```\n```xml\n{LS}",
    indented_closer=f"```\n    ```\n{LS}",
    fence_in_list=f"- ```xml\n{LS}\n  ```\nSee?",
    on_the_fence_line=f"```{LS}",
    fence_after_prose=f"Like so: ```\n{LS}\n```",
    code_over_lines=f"Like `\n{LS}\n` that.",
    tab=f"\t{ONE_LINE}",
    quote=f" > Said: {V31}",
    quoted_closers=f"```\n{CLOSERS}",
    tokens_in_code=f"Write `{V31}`",
    open_tokens_in_code='Write `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>f<｜tool▁sep｜>{"a` so.',
    one_line_after_prose=f"For example {ONE_LINE}",
    invoke_after_prose="See " + ROOTLESS.replace("\n", ""),
    one_line_then_prose=f"{ONE_LINE}\nis the form.",
    rootless_then_prose=f"{ROOTLESS}\nis the form.",
    unclosed_then_prose=f"{ROOT}\n{ROOTLESS}\nis the form.",
    root_after_prose_then_prose=f"Say:{LS}\nand wait.",
    tokens_then_prose=f"{V31} is the form.",
    sentence_ends_in_a_root=f"The wrapper is {ROOT}",
    unmarked_then_prose=unmarked(LS) + "\nDone.",
    unmarked_untyped=unmarked(block(invoke("sh", parameter("cmd", "ls", None)))),
    unmarked_invalid=unmarked(UNKNOWN),
    unmarked_broken=unmarked(LS)[:60],
    unmarked_rootless=unmarked(ROOTLESS),
    unmarked_after_prose="So: " + unmarked(LS),
    unmarked_differing=unmarked(f"{LS}\n{RM}"),
    unmarked_closers=unmarked(CLOSERS),
    draft_in_think=f"<think>\n{LS}\n</think>No need.",
    draft_then_thought=f"<think>\n{LS}\nNo.</think>",
    open_draft_in_think=f"<think>\n{LS[:-50]}</think>No need.",
    think_closer_in_code=f"<think>After `</think>` comes\n{LS}\nbut no.</think>Hi.",
    end_of_sentence=f"Bye.\n{END_OF_SENTENCE}",
    fence_too_far_in=f"1. Like:\n    ```xml\n{LS}\n    ```\nSee?",
    fence_after_prose_and_a_blank=f"Like so: ```xml\n\n{LS}\n\nMore.\n```",
    fence_in_a_fence=f"```markdown\nUse:\n```\n{LS}\n```\n```",
    quoted_fence=f"> ~~~\n{LS}\n> ~~~",
    only_the_root_has_a_quote_mark=f"> {LS}",
    element=f"<pre><code>\n{LS}\n</code></pre>\nThat is all.",
    comment=f"<!--\n{LS}\n-->",
    long_string=f'reply = """\n{LS}\n"""',
    draft_in_think_without_opener=f"Hm.\n{LS}\nNo.</think>It is 4.",
    draft_ends_think_without_opener=f"Hm.\n{LS}\n</think>It is 4.",
    draft_in_a_later_think=f"Hi.\n<think>\n{LS}\nNo.\n</think>It is 4.",
    half_a_bar="a\n<｜DS",
)
def test_text_stays_text(row):
    seen = scan(TOOLS, "", row)
    assert (seen.content, seen.calls, seen.findings) == (row, [], ())


@table(
    undeclared=(UNKNOWN, "not declared"),
    not_coerced=(sh("ls", parameter("n", "5")), "schema (type)"),
    untyped_integer=(sh("ls", parameter("n", "five", None)), "JSON"),
    nan=(sh("ls", parameter("x", "NaN", "false")), "JSON"),
    huge=(sh("ls", parameter("x", "1e999", "false")), "JSON"),
    python=(sh("ls", parameter("x", "True", "false")), "JSON"),
    deep=(sh("ls", parameter("x", "[" * 3000, "false")), "JSON"),
    smuggled=(sh("ls", parameter("x", '1, "y": 2', "false")), "JSON"),
    key_twice=(block(invoke("sh", '{"cmd": "ls", "cmd": "rm"}')), "JSON"),
    same_parameter_twice=(sh("ls", parameter("cmd", "ls")), "twice"),
    odd_string_attribute=(sh("ls", parameter("x", "1", "yes")), "malformed"),
    body_and_parameters=(sh("ls", "{}"), "more than one"),
    wrapper_not_alone=(
        block(invoke("sh", parameter("input", '{"cmd": "ls"}'), parameter("n", "1", "false"))),
        "schema (required)",
    ),
    too_many=(block(*[invoke("any")] * 65), "64"),
    nameless=(LS.replace('name="sh"', 'tool="sh"'), "no name"),
    open_invoke=(LS.split(END_INVOKE)[0], "stops before"),
    cut_in_second_call=(f"{ROOT}\n{ROOTLESS}\n<｜DS", "stops before"),
    value_closer_missing=(LS.replace(END_VALUE, parameter("n", "1", "false")), "value"),
    empty=(block(), "scraps"),
    root_alone=(ROOT, "scraps"),
    half_a_root=("<｜DSML｜tool_c\n", "scraps"),
    half_a_token=("<｜tool▁calls▁be", "scraps"),
    closers=(CLOSERS + END_OF_SENTENCE, "scraps"),
    prose_inside=(sh("ls", "then"), "scraps"),
    prose_inside_one_line=(sh("ls", "then").replace("\n", ""), "scraps"),
    broken_token_json=(tokens('sh<｜tool▁sep｜>{"cmd": "ls"}}'), "JSON"),
    prose_between_calls=(block(ROOTLESS, "and then", invoke("any")), "between"),
    first_call_follows_prose=(f"So:{ROOT}{invoke('any')}\n{ROOTLESS}\n{END_ROOT}", "start"),
    first_call_lost=(f"x{END_VALUE}\n{END_INVOKE}\n{ROOTLESS}\n{END_ROOT}", "start"),
    value_holds_a_parameter=(sh(f"a{END_VALUE}" + parameter("x", "b")[: -len(END_VALUE)]), "value"),
    differing=(f"{LS}\n{RM}", "differ"),
    differing_across_prose=(f"{LS}\nOr:\n{RM}\nOK?", "differ"),
    valid_then_invalid=(f"{LS}\nAnd:\n{UNKNOWN}", "not declared"),
    value_holds_its_closer=(sh(f"a{END_VALUE}"), "value"),
    value_holds_all_closers=(sh(f"a{CLOSERS}"), "value"),
    value_holds_closers_and_prose=(sh(f"a{CLOSERS}\n```\nb"), "value"),
    value_quotes_a_closer_before_a_block=(sh(f"End with `{END_VALUE}`:\n{RM}\n"), "value"),
    value_holds_closers_and_a_root=(sh(f"a{CLOSERS}\n{ROOT}"), "value"),
    value_hides_an_opener_in_a_fence=(sh(f"a{CLOSERS}\n```\n{RM[: -len(CLOSERS)]}"), "value"),
    value_opens_inline_code_after_a_closer=(
        sh(
            f"a{END_VALUE}```",
            END_INVOKE,
            invoke("sh", parameter("cmd", f"```{LS[: -len(CLOSERS)]}")),
        ),
        "value",
    ),
    value_holds_a_closer_and_a_block=(sh(f"a{END_VALUE} b\n{RM}\n"), "value"),
)
def test_a_broken_or_invalid_ending_is_an_error(row):
    markup, reason = row
    seen = scan(TOOLS, "", f"Now.\n{markup}")
    assert seen.calls == []
    assert seen.error.code == "DSML_INVALID_CALL"
    assert reason in seen.error.message
    assert seen.findings == (seen.error,)
    assert seen.content.startswith("Now.\n")


@table(
    exact=([parameter("x", " a\r\n&amp; ")], {"x": " a\r\n&amp; "}),
    nested=([parameter("x", RM)], {"x": RM}),
    think_closer=([parameter("x", "</think>")], {"x": "</think>"}),
    unmarked_closer=([parameter("x", "</parameter>\n")], {"x": "</parameter>\n"}),
    untyped_integer=([parameter("n", " 5\n", None)], {"n": 5}),
    untyped_undeclared=([parameter("x", "5", None)], {"x": "5"}),
    untyped_by_reference=([parameter("deep", "[1]", None)], {"deep": [1]}),
    untyped_nullable=([parameter("note", "5", None)], {"note": "5"}),
    untyped_null=([parameter("note", "null", None)], {"note": None}),
    long_number=([parameter("n", "9007199254740993", "false")], {"n": 9007199254740993}),
)
def test_values(row):
    lines, arguments = row
    assert scan(TOOLS, "", sh("ls", *lines)).calls == [("sh", {"cmd": "ls", **arguments})]


@pytest.mark.parametrize("root", ["calls", "toolcalls"])
def test_a_root_may_end_a_line_of_prose(root):
    seen = scan(TOOLS, "", "Now." + LS.replace("tool_calls", root, 1))
    assert (seen.content, seen.calls) == ("Now.", LS_CALL)


def test_a_tag_in_a_json_string_is_data():
    body = f'{{"cmd": "\\"}}{END_INVOKE}"}}'
    assert scan(TOOLS, "", block(invoke("sh", body))).calls == [("sh", {"cmd": f'"}}{END_INVOKE}'})]


def test_the_next_invoke_closes_an_invoke_and_equal_calls_in_a_block_all_count():
    assert scan(TOOLS, "", block(ROOTLESS.removesuffix(END_INVOKE), ROOTLESS)).calls == LS_CALL * 2
    assert len(scan(TOOLS, "", block(*[invoke("any")] * 64)).calls) == 64


def test_tool_choice():
    assert "tool_choice" in scan(TOOLS, "", LS, allowed={"any"}).error.message
    for seen in (scan(TOOLS, "", LS, allowed=frozenset()), scan({}, "", LS)):
        assert (seen.content, seen.calls, seen.findings) == (LS, [], ())


@pytest.mark.parametrize("markup", [LS, UNKNOWN, V31, f"{LS}\nThat is the log."])
def test_an_echo_is_text(markup):
    seen = scan(TOOLS, "", markup, is_echo=f"Why this?\n{markup}\nThanks".__contains__)
    assert (seen.content, seen.calls, seen.findings) == (markup, [], ())


@pytest.mark.parametrize("between", ["\r\n", "\n> ", "\n12: "])
def test_an_echo_without_the_margin_of_its_source_is_text(between):
    assert scan(TOOLS, "", LS, is_echo=LS.replace("\n", between).__contains__).findings == ()


def test_a_long_echo_is_text():
    long = sh("line\n" * 200)
    assert scan(TOOLS, "", long, is_echo=long.__contains__).findings == ()


def test_a_call_after_an_echo_counts():
    seen = scan(TOOLS, "", f"{RM}\n{LS}", is_echo=RM.__contains__)
    assert (seen.content.strip(), seen.calls) == (RM, LS_CALL)


@table(
    repeat=(f"A\n{LS}\n{END_ROOT}", "A\n"),
    repeats=(f"A\n{LS}\n{LS}", "A\n"),
    closers_glued_on=(f"A{END_INVOKE}", "A"),
    root=(f"A\n{ROOT}\n", "A\n"),
    closers_after_another_call=(f"A\n{RM}\n{END_ROOT}", f"A\n{RM}"),
    another_call=(f"A\n{RM}", None),
    broken=(f"A\n{RM[:-40]}", None),
    repeat_then_prose=(f"{LS}\nDone.", None),
    mention=(f"It ends with {END_ROOT}", None),
)
def test_native_calls_win(row):
    content, left = row
    seen = scan(TOOLS, "", content, "tool_calls", NATIVE)
    assert (seen.content.strip(), seen.calls, seen.error) == ((left or content).strip(), [], None)
    assert [finding.code for finding in seen.findings] == ["DSML_STRAY_MARKUP"] * bool(left)


@pytest.mark.parametrize(
    ("reasoning", "content"), [(f"{LS}\nNo.", ""), (UNKNOWN, "Hi."), (CLOSERS, "Hi.")]
)
def test_a_draft_in_reasoning_is_text(reasoning, content):
    seen = scan(TOOLS, reasoning, content)
    assert (seen.reasoning, seen.content, seen.findings) == (reasoning, content, ())


def test_only_the_ending_of_reasoning_counts():
    seen = scan(TOOLS, f"{RM}\nNo:\n{LS}", "")
    assert (seen.reasoning, seen.calls) == (f"{RM}\nNo:\n", LS_CALL)


@pytest.mark.parametrize("after", ["", "\nNow I wi", f"\n{LS[:60]}"])
def test_a_closed_block_on_its_own_lines_survives_the_token_limit(after):
    assert scan(TOOLS, "", LS + after, "length").calls == LS_CALL


@table(
    dropped=("", LS, None),
    filtered=("", LS, "content_filter"),
    one_line=("", ONE_LINE, "length"),
    unclosed=("", LS.removesuffix(END_ROOT), "length"),
    reasoning=(LS, "", "length"),
    another_begun=("", f"{LS}\n{RM[:-40]}", "length"),
)
def test_a_cut_gives_no_call(row):
    seen = scan(TOOLS, *row)
    assert (seen.reasoning, seen.content, seen.calls, seen.error) == (*row[:2], [], None)
    assert [finding.code for finding in seen.findings] == ["DSML_CALL_CUT"]


def test_the_hold_is_capped():
    long = sh("x" * 500)
    assert scan(TOOLS, "", "A" * 900 + "\n" + long, max_buffer_chars=len(long)).calls
    seen = scan(TOOLS, "", long, max_buffer_chars=len(long) - 1)
    assert (seen.content, seen.calls) == (long, [])
    assert "--max-buffer-chars" in seen.error.message
    for reply in (("", unmarked(long)), (long, "Hi."), ("", long, "tool_calls", NATIVE)):
        seen = scan(TOOLS, *reply, max_buffer_chars=200)
        assert (seen.reasoning, seen.content, seen.findings) == (*reply[:2], ())


@table(
    leak=(None, True, LS, ["DSML_CALL_LEAKED"]),
    scraps=(None, True, CLOSERS, ["DSML_INVALID_CALL"]),
    example=(None, True, f"```\n{LS}\n```", []),
    other_model=(TOOLS, False, LS, ["DSML_OTHER_MODEL"]),
    other_model_without_tools=({}, False, LS, []),
)
def test_watching_changes_nothing(row):
    tools, governed, content, codes = row
    seen = scan(tools, "", content, governed=governed)
    assert (seen.content, seen.calls, seen.error) == (content, [], None)
    assert [finding.code for finding in seen.findings] == codes
    assert not any(finding.mend for finding in seen.findings)


def test_find_markup():
    assert all(map(find_markup, (LS, V31, f"Done.\n{END_ROOT}", f"```\n```\n{LS}")))
    quiet = ("DSML", unmarked(LS), f"`{ROOT}`", f"~~~\n{LS}\n~~~", f"> {ROOT}", "| DSML |")
    assert not any(map(find_markup, quiet))
