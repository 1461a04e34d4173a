"""Fuzz the schema rules. From the project's root: python -m fuzz.schema -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["seekmend.core.schema"]):
    from tests.core.schema import properties


def check(data):
    properties.check_spoilt_schema(atheris.FuzzedDataProvider(data).PickValueInList)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=48", "-len_control=0", *sys.argv[1:]], check)
    atheris.Fuzz()
