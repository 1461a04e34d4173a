import sys

import pytest

from benchmarks import faults
from tests.support import missing, need_program


@pytest.mark.parametrize("store", ["sqlite", "valkey"])
def test_a_short_fault_run_breaks_no_promise(store):
    if sys.platform != "linux":
        missing("the fault run sets another process's limits, which needs Linux")
    if store == "valkey":
        need_program("valkey-server")
    counts = faults.main(f"--requests 2500 --conversations 40 --pause 1 --store {store}".split())
    del counts["leak"]  # so short a run is all warm-up
    assert not {name: counts[name] for name in faults.BROKEN_PROMISES if counts[name]}
    assert counts["turns restored"] > 1000
    assert counts["kill -9"] > 0
