"""Helpers for every test folder."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
NODE_MODULES = Path(os.environ.get("SEEKMEND_NODE_MODULES") or ROOT / "tests/clients/node_modules")
SEEKMEND = [sys.executable, "-m", "seekmend"]


def missing(reason):
    """Skip for want of an outside part. CI installs them all, so there it is a failure."""
    if os.environ.get("SEEKMEND_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    return missing(f"{names[0]} is not installed")


def make_certificate(folder):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [need_program("openssl"), *words.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


def server_tls(folder):
    """A certificate's file, and a server's TLS context that presents it."""
    certificate, key = make_certificate(folder)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    return certificate, tls


def node_package_file(relative):
    path = NODE_MODULES / relative
    advice = "run `npm install --prefix tests/clients`, or set SEEKMEND_NODE_MODULES"
    return path if path.exists() else missing(advice)


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def cases(name):
    """The model-labelled cases: requests, streams, dsml or schemas."""
    return json_lines(ROOT / "tests" / "cases" / f"{name}.jsonl")


def need_shared(relative):
    """A public test file that is kept beside the project, not in it."""
    path = SHARED / relative
    return path if path.exists() else missing(f"../shared/{relative} is absent")


def recordings():
    return json_lines(need_shared("recordings/exchanges.jsonl"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def seekmend(*words, stdin="", env=None, cwd=None):
    """Run the command line as a user would."""
    done = subprocess.run(
        [*SEEKMEND, *map(str, words)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=120,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done
