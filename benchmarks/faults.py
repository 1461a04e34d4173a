"""A seeded fault run on loopback. Exits 1 if a promise is broken.

Conversations take turns through three proxies that share a store. Two of the proxies are killed
again and again; the third is watched for leaks. The store, the upstream and the clients fail too.
Every reply has its own reasoning, and the upstream notes which reasoning each request brought.
"""

import argparse
import asyncio
import json
import random
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import aiohttp
import psutil

from seekmend.testing import FakeDeepSeek
from tests.agent import DIALECTS, Agent, ReplyError, events_in, read
from tests.running import RunningProxy
from tests.support import free_port

UPSTREAM_FAULTS = ("reset", "cut", "stall", "silent", "rate-limit", "server-error", "overloaded")
FAULT_SHARE = 0.06
KEYS = 20
HANG_SECONDS = 60
#: After a fault of the store, the proxies need a moment to write what they kept meanwhile.
SETTLING_SECONDS = 3
BROKEN_PROMISES = ("wrong reasoning", "lost reasoning", "half call", "hang", "refused", "leak")


class Upstream:
    """The fake's script. The client dictates each reply in a header."""

    def __init__(self):
        self.fake = FakeDeepSeek(self.reply)
        self.received = {}

    def reply(self, request):
        order = json.loads(request.headers["x-order"])
        turns = [each for each in request.prompt.messages if each.role == "assistant"]
        self.received[order["thought"]] = [each.reasoning for each in turns]
        self.fake.requests.clear()
        return read(order["path"], order["thought"], faults=frozenset(order["faults"]))


class SqliteFaults:
    def __init__(self, folder):
        self.location = str(folder / "state.db")

    async def strike(self, rng, proxies):
        if rng.random() < 0.5:
            with closing(sqlite3.connect(self.location, check_same_thread=False)) as other:
                await asyncio.to_thread(other.execute, "BEGIN EXCLUSIVE")
                await asyncio.sleep(1.5)
                await asyncio.to_thread(rng.choice(proxies[1:]).kill_and_restart)
            return "store locked, and kill -9 meanwhile"
        # To a process, a limit on file size is a full disk.
        processes = [psutil.Process(each.process.pid) for each in proxies]
        for limit, pause in ((4096, 1.5), (psutil.RLIM_INFINITY, 0)):
            for process in processes:
                process.rlimit(psutil.RLIMIT_FSIZE, (limit, psutil.RLIM_INFINITY))
            await asyncio.sleep(pause)
        return "store full"

    def close(self):
        pass


class ValkeyFaults:
    def __init__(self, folder):
        port = str(free_port())
        self.location = f"redis://127.0.0.1:{port}"
        self._words = ["valkey-server", "--bind", "127.0.0.1", "--port", port, "--dir", folder]
        self._start()

    def _start(self):
        self._server = subprocess.Popen(self._words, stdout=subprocess.DEVNULL)

    async def strike(self, rng, proxies):
        await asyncio.to_thread(self.close)
        await asyncio.sleep(1)
        self._start()
        return "store restarted"

    def close(self):
        self._server.terminate()
        self._server.wait()


def has_half_call(data):
    """Whether the arguments in a stream's deltas stop short."""
    pieces = []
    for event in events_in(data):
        if event.get("type") == "response.function_call_arguments.delta":
            pieces.append(event["delta"])
        elif event.get("type") == "content_block_delta":
            pieces.append(event["delta"].get("partial_json", ""))
        for choice in event.get("choices") or ():
            calls = choice["delta"].get("tool_calls") or ()
            pieces += [call["function"].get("arguments") or "" for call in calls]
    return bool("".join(pieces)) and not "".join(pieces).endswith("}")


class Run:
    def __init__(self, settings, upstream, proxies, store):
        self.settings, self.upstream, self.proxies, self.store = settings, upstream, proxies, store
        self.counts = Counter(dict.fromkeys(BROKEN_PROMISES, 0))
        self.outages = []
        self.samples = []

    def going(self):
        return self.counts["requests"] < self.settings.requests

    def store_was_well(self, start, end):
        return not any(first <= end and start <= last for first, last in self.outages)

    async def converse(self, http, number):
        rng = random.Random(f"{self.settings.seed}/{number}")
        # A quarter look alike under every key: one task, one call, and ids that restart at 0.
        alike = number % 4 == 3
        headers = {"authorization": f"Bearer sk-{number // 4 % KEYS}"}
        while self.going():
            task = f"task {rng.randrange(50) if alike else rng.getrandbits(64)}"
            agent, turns = Agent(rng.choice(DIALECTS), task, stream=rng.random() < 0.7), []
            while self.going() and len(turns) < 8:
                thought = f"thought {number} {rng.getrandbits(64)}"
                faults = [rng.choice(UPSTREAM_FAULTS)] * (rng.random() < FAULT_SHARE)
                path = ("same/" if alike else f"{rng.getrandbits(32)}/") * 8
                order = {
                    "thought": thought,
                    "path": path,
                    "faults": faults + ["reused-ids"] * alike,
                }
                start = time.monotonic()
                data = await self.ask(http, rng, agent, headers | {"x-order": json.dumps(order)})
                span = (start, time.monotonic())
                self.judge(self.upstream.received.pop(thought, []), turns, span, alike)
                if data is not None and self.take(agent, data, path):
                    turns.append((thought, span))

    async def ask(self, http, rng, agent, headers):
        self.counts["requests"] += 1
        url, manner = rng.choice(self.proxies).url + agent.path, rng.random()
        try:
            async with (
                asyncio.timeout(HANG_SECONDS),
                http.post(url, data=agent.body(), headers=headers) as response,
            ):
                if manner < 0.02:
                    self.counts["client hung up"] += 1
                    response.close()
                    return None
                if manner < 0.04:
                    self.counts["client read slowly"] += 1
                    await asyncio.sleep(0.5)
                data = await response.read()
        except TimeoutError:
            self.counts["hang"] += 1
        except aiohttp.ClientError:
            self.counts["proxy was down"] += 1
            await asyncio.sleep(0.05)
        else:
            self.counts["refused" if response.status == 400 else f"status {response.status}"] += 1
            return data if response.status == 200 else None
        return None

    def take(self, agent, data, path):
        self.counts["half call"] += agent.stream and has_half_call(data)
        try:
            self.counts["half call"] += agent.take(data) != [{"path": path}]
        except ReplyError:
            self.counts["error in a stream"] += 1
            return False
        return True

    def judge(self, received, turns, span, alike):
        for got, (thought, stored) in zip(received, turns, strict=False):
            if got == thought:
                self.counts["turns restored"] += 1
            elif (got or "").strip():
                self.counts["wrong reasoning"] += 1
            elif alike:
                self.counts["look-alike turns left blank"] += 1
            elif self.store_was_well(*stored) and self.store_was_well(*span):
                self.counts["lost reasoning"] += 1
            else:
                self.counts["turns blank for an outage"] += 1

    async def wreck(self):
        rng, watched = (
            random.Random(self.settings.seed),
            psutil.Process(self.proxies[0].process.pid),
        )
        while self.going():
            await asyncio.sleep(self.settings.pause)
            self.samples.append((watched.memory_info().rss >> 20, watched.num_fds()))
            if rng.random() < 0.7:
                await asyncio.to_thread(rng.choice(self.proxies[1:]).kill_and_restart)
                self.counts["kill -9"] += 1
            else:
                outage = [time.monotonic(), float("inf")]
                self.outages.append(outage)
                self.counts[await self.store.strike(rng, self.proxies)] += 1
                outage[1] = time.monotonic() + SETTLING_SECONDS

    async def go(self):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
            agents = [self.converse(http, each) for each in range(self.settings.conversations)]
            await asyncio.gather(self.wreck(), *agents)

    def peaks(self):
        """The watched proxy's highest memory and open files in each quarter of the run."""
        size = len(self.samples) // 4
        quarters = [self.samples[at * size : (at + 1) * size] for at in range(4)] if size else []
        return [tuple(map(max, zip(*quarter, strict=True))) for quarter in quarters]


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--store", choices=["sqlite", "valkey"], default="sqlite")
    parser.add_argument("--pause", type=float, default=4, help="seconds between strikes")
    parser.add_argument("--seed", type=int, default=0)
    settings, upstream = parser.parse_args(words), Upstream()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kind = SqliteFaults if settings.store == "sqlite" else ValkeyFaults
        store, fake = stack.enter_context(closing(kind(folder))), stack.enter_context(upstream.fake)
        flags = ["--state", store.location, "--profile", "official"]
        flags += ["--idle-timeout-ms", 2000, "--upstream-timeout-ms", 3000]
        proxies = [stack.enter_context(RunningProxy(fake.url, *flags)) for _ in range(3)]
        run = Run(settings, upstream, proxies, store)
        asyncio.run(run.go())
    if peaks := run.peaks():
        print("peak (MiB, open files) by quarter:", *peaks)
        (memory, files), (last_memory, last_files) = peaks[2:]
        run.counts["leak"] = last_memory > memory * 1.1 or last_files > files * 1.5 + 50
    for name, count in sorted(run.counts.items()):
        print(f"{count:9,} {name}")
    return run.counts


if __name__ == "__main__":
    counts = main()
    raise SystemExit(any(counts[name] for name in BROKEN_PROMISES))
