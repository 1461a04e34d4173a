"""Seeded inputs for `benchmarks.commands`. Each function writes one of a given size to a path."""

import json
from functools import partial
from itertools import cycle, islice

import httpx2

from benchmarks.features import Workload, converse, prose, script_for
from seekmend import transport
from seekmend.testing import FakeDeepSeek
from tests.agent import MODEL, Agent, tool_in
from tests.core.dsml.replies import TOOLS, sh
from tests.saved.samples import DSH_CALL, DSH_RESULT, chunk, dsh, dsh_says, entry, har, sse
from tests.support import ROOT, cases

KIT = ROOT / "tests" / "cases" / "peer-files"


def save(path, value):
    path.write_text(value if isinstance(value, str) else json.dumps(value), "utf-8")


def lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def words(rng, count):
    return [f" {prose(rng, 4)}" for _ in range(count)]


def reply_in(dialect, rng):
    thought, arguments = prose(rng, 400), {"path": prose(rng, 40)}
    call_id = f"call_{rng.getrandbits(96):024x}"
    function = {"name": "read", "arguments": json.dumps(arguments)}
    if dialect == "messages":
        call = {"type": "tool_use", "id": call_id, "name": "read", "input": arguments}
        return {"content": [{"type": "thinking", "thinking": thought, "signature": "s"}, call]}
    if dialect == "responses":
        reasoning = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": thought}]}
        return {"output": [reasoning, {"type": "function_call", "call_id": call_id, **function}]}
    calls = [{"id": call_id, "type": "function", "function": function}]
    message = {"role": "assistant", "reasoning_content": thought, "tool_calls": calls}
    return {"choices": [{"message": message}]}


def history(dialect, turns, rng, *, faulty=False):
    """With `faulty`, every turn lacks its reasoning, and a note splits it from its result."""
    agent = Agent(dialect, prose(rng, 200), keeps=not faulty)
    for _ in range(turns):
        agent.take(json.dumps(reply_in(dialect, rng)), prose(rng, 4000))
        if faulty:
            agent.history.insert(-1, {"role": "user", "content": "A hook's note."})
    return agent.body().decode()


def request(dialect, path, turns, rng, **more):
    save(path, history(dialect, turns, rng, **more))


def events(count, rng):
    thoughts = [chunk({"reasoning_content": word}) for word in words(rng, count)]
    envelope = {"id": f"{rng.getrandbits(128):032x}", "created": 1_800_000_000, "model": MODEL}
    chunks = [*thoughts, chunk({"content": "Done."}), chunk({}, "stop")]
    return sse(envelope | each for each in chunks)


def stream(path, count, rng):
    save(path, events(count, rng))


def capture(path, count, rng):
    save(path, har(*(entry(history("chat", 10, rng), events(200, rng)) for _ in range(count))))


def harness_conversation(path, turns, rng):
    steps = []
    for turn in range(turns):
        thought = {"type": "reasoning", "text": prose(rng, 4000)}
        step = json.dumps([dsh_says(thought, DSH_CALL), DSH_RESULT])
        steps += json.loads(step.replace(json.dumps(DSH_CALL["id"]), f'"call_{turn}"'))
    save(path, dsh(*steps))


def leak(path, kilobytes, rng):
    text = prose(rng, 1000 * kilobytes).replace("`", "")
    save(path, {"tools": [tool_in("chat", "sh", TOOLS["sh"])], "content": f"{text}\n{sh()}"})


def log(path, requests, rng):
    load = Workload(conversations=requests // 20, turns=20, stream=False)
    mender = transport.Transport(profile="official", state="memory", diagnostics_log=path)
    with FakeDeepSeek(script_for(load, rng)) as fake, httpx2.Client(transport=mender) as http:
        converse(http, fake.url, load, "chat", rng)


def kit_log(path, count, rng):
    sample = (KIT / "diagnostics.jsonl").read_text("utf-8")
    copies = range(count // sample.count("\n"))
    save(path, "".join(sample.replace('"call_', f'"call_{copy}_') for copy in copies))


def real_schemas(count):
    """Titled apart, so that none is answered from a cache."""
    schemas = enumerate(islice(cycle(cases("schemas")), count))
    return [case["schema"] | {"title": f"t{index}"} for index, case in schemas]


def tools(path, count, rng):
    save(path, [tool_in("chat", each["title"], each) for each in real_schemas(count)])


def schema(path, count, rng):
    fields = {f"f{index}": {"type": "string", "maxLength": index + 1} for index in range(count)}
    save(path, {"type": "object", "properties": fields})


def arguments(path, count, rng):
    path.mkdir()
    mapping = {"type": "object", "additionalProperties": {"type": "string", "maxLength": 200}}
    save(path / "schema.json", {"type": "object", "properties": {"env": mapping}})
    pairs = [{"key": str(index), "value": prose(rng, 40)} for index in range(count)]
    save(path / "arguments.json", {"env": pairs})


def output(path, kilobytes, rng):
    save(path, prose(rng, 1000 * kilobytes) + "\nThinking mode does not support this tool_choice")


def reports(path, count, rng):
    path.mkdir()
    for index in range(count):
        save(path / f"{index}.json", (KIT / "probe-pass.json").read_text("utf-8"))


def project(path, count, rng):
    """This project's own sources, which name DeepSeek far more often than most."""
    for index, source in enumerate(islice(cycle(sorted(ROOT.glob("src/**/*.py"))), count)):
        (folder := path / str(index // 20)).mkdir(parents=True, exist_ok=True)
        save(folder / f"{index}.py", source.read_text("utf-8"))


def bridge_stream(path, count, rng):
    declared = [{"name": "sh", "parameters": TOOLS["sh"]}]
    asked = {"provider": "relay", "model": MODEL, "tools": declared, "messages": [], "config": {}}
    texts = [*(word.replace("`", "") for word in words(rng, count)), f"\n{sh()}"]
    chunks = [{"type": "text-delta", "index": 0, "text": text} for text in texts]
    chunks.append({"type": "finish", "reason": {"kind": "stop"}})
    steps = [{"op": "open", "request": asked}, *({"op": "chunk", "chunk": c} for c in chunks)]
    save(path, lines(step | {"id": index, "stream": 1} for index, step in enumerate(steps)))


def bridge_tool(path, turns, rng):
    given = {"payload": json.loads(history("chat", turns, rng))}
    save(path, lines([{"id": 1, "op": "tool", "name": "deepseek_protocol_check", "args": given}]))


#: The writer, the usual size and its unit.
INPUTS = {
    "chat": (partial(request, "chat"), 100, "turns of 5 KB"),
    "messages": (partial(request, "messages"), 100, "turns of 5 KB"),
    "responses": (partial(request, "responses"), 100, "turns of 5 KB"),
    "faulty": (partial(request, "chat", faulty=True), 100, "faulty turns"),
    "har": (capture, 20, "exchanges"),
    "dsh": (harness_conversation, 100, "turns of 5 KB"),
    "stream": (stream, 5000, "events"),
    "leak": (leak, 100, "KB"),
    "log": (log, 500, "requests"),
    "kit-log": (kit_log, 1200, "lines"),
    "tools": (tools, 50, "real tools"),
    "schema": (schema, 100, "properties"),
    "arguments": (arguments, 1000, "map entries"),
    "output": (output, 100, "KB"),
    "reports": (reports, 20, "reports"),
    "project": (project, 500, "files"),
    "bridge-stream": (bridge_stream, 5000, "chunks"),
    "bridge-tool": (bridge_tool, 50, "turns of 5 KB"),
}
