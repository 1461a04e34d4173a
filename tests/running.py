"""`seekmend proxy` as a process, for tests and benchmarks."""

import os
import socket
import subprocess
import tempfile
import time

from tests.support import SEEKMEND, free_port


class RunningProxy:
    def __init__(self, upstream, *flags, env=None, cwd=None, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._words = [*SEEKMEND, "proxy", "--port", self.port, "--upstream", upstream, *flags]
        self._environment, self._folder = os.environ | (env or {}), cwd
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(10)
        finally:
            self.process.kill()
        self._printed = self.printed()
        self._output.close()
        assert "Traceback" not in self._printed, self._printed

    def start(self):
        greetings = self.printed().count("is ready")
        self.process = subprocess.Popen(
            list(map(str, self._words)),
            stderr=self._output,
            env=self._environment,
            cwd=self._folder,
        )
        while self.printed().count("is ready") == greetings:
            assert self.process.poll() is None, self.printed()
            time.sleep(0.02)
        socket.create_connection(("127.0.0.1", self.port)).close()

    def kill_and_restart(self):
        self.process.kill()
        self.process.wait()
        self.start()

    def printed(self):
        if self._output.closed:
            return self._printed
        self._output.seek(0)
        return self._output.read().decode()
