import random

from markdown_it import MarkdownIt

from seekmend.reports.markdown import code, escape, fenced, table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def hostile_texts():
    rng = random.Random(4)
    parts = [*"\\`*_[]()<>|&~#!-+=.", "a", " ", "1", "<b>", "&amp;", "http://x.y"]
    return ["".join(rng.choices(parts, k=6)).strip() or "a" for _ in range(1500)]


def inline(markdown):
    blocks = [token for token in PARSER.parse(markdown) if token.type == "inline"]
    return [[(part.type, part.content) for part in block.children] for block in blocks]


def test_escaped_text_renders_as_itself():
    for text in hostile_texts():
        assert inline(escape(text)) == [[("text", text)]]


def test_cells_hold_their_text_and_their_code():
    for text in hostile_texts():
        cells = inline(table(["a", "b"], [[text, code(text)]]))[2:]
        assert cells == [[("text", text)], [("code_inline", text)]]


def test_a_block_cannot_be_closed_from_inside():
    [block] = PARSER.parse(fenced("```\n# x"))
    assert block.content == "```\n# x\n"


def test_names_stay_legible():
    assert escape("max_tokens") == "max_tokens"
