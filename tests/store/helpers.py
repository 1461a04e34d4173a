"""Keys, waiting, child processes and real Valkey servers for the store's tests."""

import hashlib
import subprocess
import sys
import time
from contextlib import suppress

import redis

from seekmend.store import StoreError
from tests.support import ROOT, free_port, need_program


def key(name, scope=b"team"):
    return scope + hashlib.sha256(str(name).encode()).digest()[:12]


def put(store, name, value):
    store.put([key(name)], value, wait=True)


def get(store, name):
    return store.get([key(name)], wait=True).get(key(name))


def eventually(condition):
    """Wait for work in the background. A store or server that is still down counts as not yet."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        with suppress(StoreError, redis.RedisError):
            if condition():
                return
        time.sleep(0.02)
    assert condition()


def child(location, code):
    """Start a process that has `store` open, and runs `code` once `go` is called."""
    start = (
        "import os, sys\n"
        "from seekmend.store import *\n"
        "from tests.store.helpers import *\n"
        "print(flush=True); input()\n"
        "store = open_store(sys.argv[1])\n"
    )
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", start + code, str(location)]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT)


def go(*children):
    """Release the processes at the same moment."""
    for process in children:
        process.stdout.readline()
    for process in children:
        process.stdin.write("\n")
        process.stdin.flush()


def finish(*children):
    go(*children)
    outputs = [process.communicate(timeout=120)[0] for process in children]
    assert [process.returncode for process in children] == [0] * len(children)
    return outputs


class Server:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.admin = redis.Redis("127.0.0.1", self.port, protocol=2, retry=None)
        self._command = [
            need_program("valkey-server", "redis-server"),
            *("--bind", "127.0.0.1", "--port", self.port, "--dir", folder, "--save", ""),
            *options,
        ]
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self._command)), stdout=subprocess.DEVNULL)
        eventually(self.admin.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.admin.close()
