"""Fuzz the request rules. From the project's root: python -m fuzz.request -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["seekmend.core"]):
    from tests.core.rules import properties


def check(data):
    properties.check_spoilt_request(atheris.FuzzedDataProvider(data).PickValueInList)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=32", "-len_control=0", *sys.argv[1:]], check)
    atheris.Fuzz()
