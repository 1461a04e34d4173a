import random

from tests.saved.exercise import SEEDS, exercise


def test_damaged_files_give_a_report_or_a_clear_error(tmp_path):
    rng = random.Random(3)
    for text in SEEDS * 8:
        start = rng.randrange(len(text) + 1)
        rest = text[start + rng.choice([0, 1, 999]) :]
        exercise((text[:start] + rng.choice("\"'\\^{[\n`") + rest).encode(), tmp_path / "file")
