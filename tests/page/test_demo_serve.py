import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.support import SEEKMEND, seekmend


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT to a child")
def test_it_prints_its_address_serves_and_stops_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*SEEKMEND, "demo", "--serve"], **pipes) as demo:
        try:
            with urlopen(demo.stdout.readline().strip(), timeout=30) as response:
                assert b"<title>seekmend</title>" in response.read()
            demo.send_signal(signal.SIGINT)
            _, notes = demo.communicate(timeout=30)
        finally:
            demo.kill()
    assert demo.returncode == 0
    assert "Traceback" not in notes


def test_a_port_alone_is_refused():
    done = seekmend("demo", "--port", "8000")
    assert done.returncode == 2
    assert "--serve" in done.stderr
