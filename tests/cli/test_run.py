"""`seekmend run` around small Python programs. tests/clients has the real agents."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from seekmend.testing import Reply, ToolCall, by_step
from tests.support import SEEKMEND, seekmend

KEY = {"DEEPSEEK_API_KEY": "sk-deepseek"}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")

#: A tool loop that drops its reasoning, and knows nothing of DeepSeek but the model's name.
APP = """
from openai import OpenAI
client, messages = OpenAI(), [{"role": "user", "content": "go"}]
tools = [{"type": "function", "function": {"name": "read"}}]
def ask():
    reply = client.chat.completions.create(model="deepseek-flash", messages=messages, tools=tools)
    return reply.choices[0].message
call = ask().tool_calls[0]
messages.append({"role": "assistant", "tool_calls": [call.to_dict()]})
messages.append({"role": "tool", "tool_call_id": call.id, "content": "MARK"})
print(ask().content)
"""
POST = """
import json, os, urllib.request
def post(**headers):
    body = {"model": "deepseek-flash", "messages": [{"role": "user", "content": "go"}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    headers |= {"content-type": "application/json"}
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request).status
"""


def words(fake, program, *flags):
    return ["run", "--upstream", fake.url, *flags, "--", sys.executable, "-u", "-c", program]


@contextmanager
def started(fake, program, **settings):
    command = [*SEEKMEND, *words(fake, program)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | KEY, **pipes | settings) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_a_program_works_with_only_the_key_set_and_the_mends_are_told(fake_deepseek):
    fake_deepseek.api_key = KEY["DEEPSEEK_API_KEY"]
    leak = Reply(reasoning="MARK thought", calls=[ToolCall("read", {})], faults={"dsml"})
    fake_deepseek.script = by_step([leak, "Done."])
    done = seekmend(*words(fake_deepseek, APP), env=KEY)
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert b"MARK thought" in fake_deepseek.requests[1].body
    assert done.stderr.startswith("seekmend: 2 requests, reasoning restored in 1")
    assert "mended DSML_" in done.stderr
    assert not any(text in done.stderr for text in ("MARK", "\x1b", KEY["DEEPSEEK_API_KEY"]))


@pytest.mark.parametrize("own", [KEY, {}], ids=["key", "no key"])
def test_another_vendors_key_never_goes_upstream(fake_deepseek, own):
    names = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
    program = POST + f"print(post(**dict.fromkeys({names}, 'Bearer sk-MARK')))"
    done = seekmend(*words(fake_deepseek, program), env=own | {"OPENAI_API_KEY": "sk-MARK"})
    (request,) = fake_deepseek.requests
    assert done.stdout == "200\n" and "MARK" not in str(list(request.headers.values()))
    assert request.headers.get("authorization") == ("Bearer sk-deepseek" if own else None)


def test_a_request_left_open_by_a_background_process_does_not_hold_it(fake_deepseek):
    fake_deepseek.faults = {"silent"}
    program = (
        "import subprocess as s, sys; quiet = dict(stdout=s.DEVNULL, stderr=s.DEVNULL)\n"
        f"s.Popen([sys.executable, '-c', {POST + 'post()'!r}], **quiet); input()"
    )
    with started(fake_deepseek, program, stdin=subprocess.PIPE) as process:
        while not fake_deepseek.requests and process.poll() is None:
            time.sleep(0.02)
        process.communicate("\n", timeout=60)
    assert process.returncode == 0


def test_input_output_and_exit_code_are_the_commands_own(fake_deepseek):
    program = "import sys; print(input(), sys.argv[1:]); sys.exit(7)"
    done = seekmend(*words(fake_deepseek, program), "--help", "--", "a b", stdin="typed", env=KEY)
    assert (done.returncode, done.stdout) == (7, "typed ['--help', '--', 'a b']\n")
    assert done.stderr.startswith("seekmend: no request came")


def test_failed_requests_are_counted(fake_deepseek):
    fake_deepseek.api_key = "sk-other"
    command = [*SEEKMEND, *words(fake_deepseek, POST + "post()")]
    done = subprocess.run(command, env=os.environ | KEY, capture_output=True, text=True)
    assert done.returncode == 1 and "1 request, 1 failed with 401" in done.stderr


@posix_only
@pytest.mark.parametrize(("name", "code"), [("absent", 127), ("plain.txt", 126)])
def test_a_command_that_cannot_start_gets_the_shells_code(fake_deepseek, tmp_path, name, code):
    (tmp_path / "plain.txt").touch()
    done = seekmend("run", "--upstream", fake_deepseek.url, "--", tmp_path / name, env=KEY)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1) and name in done.stderr


@pytest.mark.parametrize("flags", [[], ["--modle", "x", "--", "a"], ["--model", 'a"b', "--", "a"]])
def test_bad_usage_is_one_line(fake_deepseek, flags):
    done = seekmend("run", "--upstream", fake_deepseek.url, *flags, env=KEY)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("flags", [("--upstream-api-key-env", "MY_KEY"), ("--profile", "official")])
def test_a_needed_key_that_is_not_set_stops_it_before_the_command(fake_deepseek, flags):
    done = seekmend(*words(fake_deepseek, "print(1)", *flags))
    assert (done.returncode, done.stdout) == (2, "") and "_KEY is not set" in done.stderr


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_is_passed_on_and_the_proxy_outlives_it(fake_deepseek, name):
    program = POST + (
        f"import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [signal.{name}])\n"
        f"print('ready'); signal.sigwait([signal.{name}]); print(post()); exit(3)"
    )
    with started(fake_deepseek, program, start_new_session=True) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
        output, notes = process.communicate(timeout=60)
    assert (process.returncode, output) == (3, "200\n") and "1 request" in notes


@posix_only
def test_death_by_a_signal_is_128_and_its_number(fake_deepseek):
    program = "import os; os.kill(os.getpid(), 9)"
    assert seekmend(*words(fake_deepseek, program), env=KEY).returncode == 137


@posix_only
def test_on_a_terminal_the_command_owns_the_keyboard_and_gets_ctrl_c_once(fake_deepseek):
    program = POST + (
        "import signal, sys; seen = []\n"
        "signal.signal(signal.SIGINT, lambda *_: (seen.append(1), os.write(1, b'caught\\n')))\n"
        "print('ready'); typed = input(); print(typed, post(), len(seen), sys.stdin.isatty())"
    )
    keyboard, terminal = os.openpty()

    def take_terminal():
        os.close(os.open(os.ttyname(0), os.O_RDWR))

    settings = {"stdin": terminal, "start_new_session": True, "preexec_fn": take_terminal}
    with started(fake_deepseek, program, **settings) as process:
        process.stdout.readline()
        os.write(keyboard, b"\x03")
        assert process.stdout.readline() == "caught\n"
        os.write(keyboard, b"typed\n")
        output, notes = process.communicate(timeout=60)
    os.close(keyboard), os.close(terminal)
    assert (process.returncode, output) == (0, "typed 200 1 True\n")
    assert notes.startswith("seekmend: 1 request")
