import json
import random
import re

from seekmend.core.schema.walk import json_path
from seekmend.saved.excerpts import Excerpt, Source, joined
from seekmend.saved.locator import DECODER, Locator


def random_value(rng, depth):
    if depth and rng.random() < 0.8:
        items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        names = rng.sample(["a", "b.c", "[0]", 'q"}', "", "中", "$ref", "x y"], len(items))
        return items if rng.random() < 0.4 else dict(zip(names, items, strict=True))
    return rng.choice([None, 1.5, -7, "],{", '\\"', "😀"])


def places(value, steps=()):
    yield steps, value
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*steps, step))


def test_every_path_of_random_documents_points_at_its_value():
    rng = random.Random(1)
    for _ in range(200):
        value = {"root": random_value(rng, 4)}
        text = json.dumps(value, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5)
        locator = Locator(Excerpt(text))
        for steps, item in places(value):
            assert DECODER.raw_decode(text, locator.find(json_path("", steps)))[0] == item


def test_an_absent_value_is_placed_at_its_nearest_ancestor():
    text = '{"messages": [{}, {"role": "x"}]}'
    assert Locator(Excerpt(text)).find("messages[1].content[3]") == text.index('{"role')


def test_a_bare_array_answers_to_the_paths_of_a_request():
    assert Locator(Excerpt(' [1, {"role": 2}]')).find("messages[1].role") == 14


def test_a_place_inside_a_json_string_is_found_in_the_outer_text():
    inner = json.dumps({"a": "😀\n中" * 300, "b": 12345}, ensure_ascii=False)
    outer = json.dumps({"text": inner})
    body = Locator(Excerpt(outer)).string("text", inner)
    assert Locator(body).find("b") == outer.index("12345")


def test_the_way_back_survives_cutting_rewriting_and_joining():
    text = Excerpt("..a--b--c..d")
    excerpt = joined([text.cut(2, 9).without(re.compile("-+")), text.cut(11)])
    assert excerpt.text == "abcd"
    assert [text.text[excerpt.origin(index)] for index in range(4)] == list("abcd")


def test_lines_end_in_any_of_the_three_ways():
    assert Source("f", "a\r\nb\rc\n de").place(9) == {"line": 4, "column": 3}
