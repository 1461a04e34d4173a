"""CPU a request for each feature and dialect, through the proxy and through the SDK transport.

The upstream is the fake DeepSeek, and the client drops its reasoning. The proxy's figure is its
whole process. The transport's is what it adds to a plain HTTP client in the same thread.
"""

import argparse
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2

from seekmend import transport
from seekmend.testing import FakeDeepSeek, Reply, ToolCall
from tests.agent import DIALECTS, Agent, tool_in
from tests.running import RunningProxy

WORDS = ["a", "path", "<b>", "if", "{x}", '"q"', "\n", "读取", "`code`", "value", "1.5", "the"]
SCHEMA = {"type": "object", "properties": {"path": {"type": "string", "maxLength": 10**6}}}


@dataclass
class Workload:
    conversations: int = 1
    turns: int = 3
    result: int = 200
    thought: int = 100
    arguments: int = 30
    tools: int = 3
    stream: bool = True
    fault: str | None = None
    #: Every tool needs a new name, and every result comes after a note that splits its pair.
    damaged: bool = False
    strict: bool = False
    #: The proxy restarts before each of the last turns, which alone are counted.
    cold: int = 0


WORKLOADS = {
    "whole": Workload(conversations=150, stream=False),
    "streamed": Workload(conversations=100),
    "long-thought": Workload(conversations=10, thought=10_000),
    "long-arguments": Workload(conversations=10, arguments=20_000),
    "dsml": Workload(conversations=50, arguments=300, fault="dsml"),
    "history": Workload(turns=100, result=5000, tools=25),
    "damaged-history": Workload(turns=100, result=5000, tools=25, damaged=True),
    "strict": Workload(turns=100, tools=25, strict=True),
    "cold-store": Workload(turns=100, result=5000, tools=25, cold=3),
    "many-conversations": Workload(conversations=300, turns=8, result=1000),
}


def prose(rng, size):
    return " ".join(rng.choices(WORDS, k=size // 4))


def script_for(load, rng):
    def reply(request):
        call = ToolCall(request.prompt.tools[0].name, {"path": prose(rng, load.arguments)})
        faults = frozenset([load.fault] if load.fault else [])
        return Reply("On it.", prose(rng, load.thought), [call], faults=faults)

    return reply


def converse(http, url, load, dialect, rng, before_turn=None):
    """Plays all conversations, interleaved. Returns the number of requests."""
    names = [f"fs{'.' if load.damaged else '_'}{each}" for each in range(load.tools)]
    more = {"description": prose(rng, 400)} | ({"strict": True} if load.strict else {})
    tools = [tool_in(dialect, name, SCHEMA, **more) for name in names]
    agents = [
        Agent(dialect, prose(rng, 200), stream=load.stream, tools=tools)
        for _ in range(load.conversations)
    ]
    for turn in range(load.turns):
        if before_turn:
            before_turn(load.turns - turn)
        for agent in agents:
            response = http.post(url + agent.path, content=agent.body()).raise_for_status()
            if not agent.take(response.content, prose(rng, load.result)):
                raise SystemExit("a reply had no call")
            if load.damaged:
                agent.history.insert(-1, {"role": "user", "content": "A hook's note."})
    return load.turns * load.conversations


def cpu_of(proxy):
    """Linux's count for each thread, which is finer than the process's ticks."""
    paths = Path(f"/proc/{proxy.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in paths) / 1e9


def through_proxy(fake, load, dialect, rng, state):
    spent = since = 0.0

    def before_turn(left):
        nonlocal spent, since
        if left <= load.cold:
            spent += (cpu_of(proxy) - since) * (left < load.cold)
            proxy.kill_and_restart()
            since = cpu_of(proxy)

    flags = ["--profile", "official", "--state", state, *["--strict"] * load.strict]
    with RunningProxy(fake.url, *flags) as proxy, httpx2.Client(timeout=60) as http:
        converse(http, proxy.url, Workload(conversations=3), dialect, rng)
        since = cpu_of(proxy)
        count = converse(http, proxy.url, load, dialect, rng, before_turn)
        return (spent + cpu_of(proxy) - since) / (load.cold or count)


def through_transport(fake, load, dialect, rng, state):
    """Times the transport alone, less the time in the HTTP library beneath it."""
    inner = Stopwatch(httpx2.HTTPTransport())
    outer = Stopwatch(
        transport.Transport(inner, profile="official", state=state, strict=load.strict)
    )
    with httpx2.Client(transport=outer, timeout=60) as http:
        count = converse(http, fake.url, load, dialect, rng)
    return (outer.seconds - inner.seconds) / count


class Stopwatch(httpx2.BaseTransport):
    def __init__(self, inner):
        self.inner, self.seconds = inner, 0.0

    def handle_request(self, request):
        start = time.thread_time()
        response = self.inner.handle_request(request)
        body = response.read()
        self.seconds += time.thread_time() - start
        return httpx2.Response(response.status_code, headers=response.headers, content=body)

    def close(self):
        self.inner.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--through", choices=["proxy", "transport"], default="proxy")
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()
    measure = through_proxy if settings.through == "proxy" else through_transport
    print(f"{'CPU ms a request':20}{'chat':>9}{'messages':>18}{'responses':>18}")
    for name in settings.names:
        load, rng, costs = WORKLOADS[name], random.Random(settings.seed), []
        for dialect in DIALECTS:
            fake = FakeDeepSeek(script_for(load, rng))
            with fake, tempfile.TemporaryDirectory() as folder:
                costs.append(1000 * measure(fake, load, dialect, rng, f"{folder}/state.db"))
        others = "".join(f"{cost:10.2f} ({cost / costs[0]:.2f}x)" for cost in costs[1:])
        print(f"{name:20}{costs[0]:9.2f}{others}", flush=True)


if __name__ == "__main__":
    main()
