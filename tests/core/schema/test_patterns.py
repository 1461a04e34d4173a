from random import Random

import pytest

from seekmend.core.schema.patterns import is_accepted, respell
from seekmend.core.schema.validate import violations
from tests.core.schema.support import refusal

PIECES = r"""a . ^ $ * + ? | ( ) (a) (?=a) (?<!b) (?:a) (?<n>a) \k<n> \1 [a-z] [\w-.] [^\0] [\b] [[]
    - \w \d \s \b \0 \x00 \- \_ \Z \e \h \cA { } {2} {,3} \ud83d \ude00 \u00e9 \p{L} \/""".split()  # noqa: SIM905


def deepseek_accepts(pattern):
    return not refusal({"type": "object", "pattern": pattern})


@pytest.mark.parametrize(
    ("pattern", "matches", "misses"),
    [
        (r"^[^:\0]+$", "a0", "a\0"),
        (r"^[\w-.]+$", "a-.", "a/"),
        (r"^{{\w+}}\Z", "{{a}}", "{a}"),
        (r"^a{,2}$", "aa", "aaa"),
        (r"^a[^]$", "a\n", "a"),
        (r"^[\b]$", "\b", "b"),
        (r"^\ud83d\ude00$", "😀", "a"),
        (r"^(x)(?<q>['`])a\k<q>1$", "x'a'1", "x'a`1"),
        (r"^\Qa.b\E$", "a.b", "axb"),
    ],
)
def test_a_respelt_pattern_matches_the_same_text(pattern, matches, misses):
    spelt = respell(pattern)
    assert not deepseek_accepts(pattern) and deepseek_accepts(spelt)
    assert not violations({"pattern": spelt}, matches)
    assert violations({"pattern": spelt}, misses)


def test_a_pattern_too_large_for_the_engine_is_refused():
    pattern = r"^\p{L}{1,500}$"
    assert not deepseek_accepts(pattern) and not is_accepted(pattern)
    assert respell(pattern) is None


def test_the_dialect_is_deepseeks():
    random = Random(1)
    for _ in range(1500):
        pattern = "".join(random.choices(PIECES, k=random.randint(1, 4)))
        assert is_accepted(pattern) == deepseek_accepts(pattern), pattern
        if not is_accepted(pattern) and (spelt := respell(pattern)):
            assert deepseek_accepts(spelt), pattern
