import pytest

from tests.core.tracking.planted import CHANGES, outcome

ROUND = 3 * len(CHANGES)


@pytest.mark.parametrize("at", range(len(CHANGES)), ids=list(CHANGES))
def test_the_place_is_where_the_rendered_prompts_first_differ(at):
    seeds = [3 * at + dialect + ROUND * repeat for repeat in range(2) for dialect in range(3)]
    outcomes = [each for seed in seeds if (each := outcome(seed))]
    assert outcomes
    assert [each for each in outcomes if not each.right] == []
