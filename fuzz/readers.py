"""Fuzz the file readers, and the commands on saved traffic, logs and projects that follow them.

    pip install atheris
    python -m fuzz.readers -max_total_time=60

Any input must give a report or an `InputError`, and every place must lie inside the file.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["seekmend"]):
    import seekmend.core.streams.saved
    import seekmend.saved.commands  # noqa: F401
    from tests.saved.exercise import SEEDS, exercise


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup(
            [*sys.argv, "-timeout=10", corpus], partial(exercise, path=Path(scratch, "file"))
        )
        atheris.Fuzz()
