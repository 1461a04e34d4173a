"""The files that the manual's examples name."""

import json
from urllib.request import Request, urlopen

import zstandard

from tests.agent import Agent, tool_in
from tests.core.dsml.replies import TOOLS, sh
from tests.running import RunningProxy
from tests.saved.samples import DSH_CALL, DSH_RESULT, dsh, dsh_says, entry, har
from tests.support import ROOT

KIT = ROOT / "tests" / "cases" / "peer-files"
#: A program that DeepSeek refuses, and that works through the proxy.
APP = """
import os, sys, urllib.error, urllib.request

body = b'''{"model": "deepseek-flash", "messages": [
  {"role": "user", "content": "List the files."},
  {"role": "assistant", "tool_calls": [
    {"id": "a", "type": "function", "function": {"name": "ls", "arguments": "{}"}}]},
  {"role": "tool", "tool_call_id": "a", "content": "app.py"}],
  "tools": [{"type": "function", "function": {"name": "ls"}}]}'''
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
try:
    urllib.request.urlopen(urllib.request.Request(url, body, {"content-type": "application/json"}))
except urllib.error.HTTPError as error:
    sys.exit(error.read().decode())
"""


def converse(url, tools, turns):
    agent = Agent(stream=True, keeps=True, tools=tools)
    for _ in range(turns):
        request = Request(url + agent.path, agent.body(), {"content-type": "application/json"})
        with urlopen(request) as response:
            reply = response.read()
        yield request.data.decode(), reply.decode()
        if not agent.take(reply):
            agent.say("Go on.")


def write_samples(folder, upstream):
    query = {"type": "object", "properties": {"query": {"type": "string", "maxLength": 80}}}
    tools = [tool_in("chat", "search", query), tool_in("chat", "sh", TOOLS["sh"])]
    log = folder / "proxy.jsonl"
    with RunningProxy(upstream, "--state", "memory", "--diagnostics-log", log) as proxy:
        turns = list(converse(proxy.url, tools, 4))
    capture = har(*(entry(*turn) for turn in turns))
    texts = {
        "app.py": APP,
        "tools.json": json.dumps(tools),
        "arguments.json": '{"query": null}',
        "args.json": '{"name": "search", "arguments": {"query": null}}',
        "request.json": turns[0][0].replace('"user"', '"developer"'),
        "turn-1.json": turns[0][0],
        "turn-2.json": turns[1][0],
        "reply.sse": turns[0][1],
        "reply.txt": sh(),
        "capture.har": capture,
        "captures/first.har": capture,
        "seekmend.log": log.read_text("utf-8"),
        "reports/kit.json": (KIT / "probe-pass.json").read_text("utf-8"),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    session = folder / "home" / ".dsh" / "sessions" / "project" / "session-ID"
    session.mkdir(parents=True)
    lines = dsh(dsh_says(DSH_CALL), DSH_RESULT)
    (session / "session.v4.jsonl.zstd").write_bytes(zstandard.compress(lines.encode()))
