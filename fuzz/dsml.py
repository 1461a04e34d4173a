"""Fuzz the DSML scanner. From the project's root: python -m fuzz.dsml -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["seekmend.core.dsml"]):
    from tests.core.dsml import properties

#: ASCII stands for itself, and each other byte for a scrap of markup.
PIECES = [
    chr(byte) if byte < 128 else properties.SCRAPS[byte % len(properties.SCRAPS)]
    for byte in range(256)
]


def check(data):
    mode, limit, *rest = data.ljust(2)
    text = "".join(PIECES[byte] for byte in rest)
    if mode % 4 == 0:
        properties.check_quoted(text)
    elif mode % 4 == 1:
        properties.check_value(text)
    else:
        reasoning, _, content = text.rpartition("\0")
        ending = properties.ENDINGS[mode // 4 % len(properties.ENDINGS)]
        properties.check_any_reply(reasoning, content, ending, limit * 4 or 2**20)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=24", *sys.argv[1:]], check)
    atheris.Fuzz()
