"""Many open streams, and how long the largest request holds up another stream."""

import argparse
import asyncio
import json
import multiprocessing
import time
from itertools import pairwise

import aiohttp
import psutil
from aiohttp import web

from tests.agent import Agent
from tests.running import RunningProxy
from tests.support import free_port

LARGE = 47 * 2**20


def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'id': 'r', 'choices': [choice]})}\n\n".encode()


def upstream(port):
    """Thinks for `seconds` at `rate` events a second."""

    async def answer(request):
        async for _ in request.content.iter_any():
            pass
        rate, seconds = float(request.query["rate"]), float(request.query["seconds"])
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for _ in range(int(rate * seconds)):
            await response.write(thought)
            await asyncio.sleep(1 / rate)
        await response.write_eof(event({"content": "Done."}, "stop") + b"data: [DONE]\n\n")
        return response

    thought, app = event({"reasoning_content": "word "}), web.Application()
    app.router.add_post("/{path:.*}", answer)
    web.run_app(app, host="127.0.0.1", port=port, print=None, backlog=4096)


async def arrivals(http, proxy, body, rate, seconds):
    url = f"{proxy.url}/v1/chat/completions?rate={rate}&seconds={seconds}"
    async with http.post(url, data=body) as response:
        response.raise_for_status()
        return [time.perf_counter() async for _ in response.content.iter_any()]


async def open_streams(http, proxy, count):
    process = psutil.Process(proxy.process.pid)
    bodies = [Agent(task=f"task {each} " * 400, stream=True).body() for each in range(count)]
    before = sum(process.cpu_times()[:2])
    streams = asyncio.gather(*(arrivals(http, proxy, body, 5, 15) for body in bodies))
    peak = files = 0
    while not streams.done():
        peak, files = max(peak, process.memory_info().rss), max(files, process.num_fds())
        await asyncio.sleep(0.5)
    each = (sum(process.cpu_times()[:2]) - before) / sum(map(len, await streams))
    print(f"{count} streams: {peak >> 20} MiB, {files} open files, {each * 1e6:.0f} µs a chunk")


def large_bodies():
    yield "one text", Agent(task='say "it" 检查\n' * (LARGE // 24), stream=True).body()
    for size in (8000, 200):
        agent = Agent(stream=True)
        for turn in range(LARGE // (size + 230)):
            call = {"id": f"c{turn}", "type": "function", "function": {"name": "read"}}
            call["function"]["arguments"] = "{}"
            agent.history.append({"role": "assistant", "content": "", "tool_calls": [call]})
            agent.history.append(
                {"role": "tool", "tool_call_id": f"c{turn}", "content": "x" * size}
            )
        yield f"{len(agent.history):,} messages", agent.body()


async def stall(http, proxy):
    for name, body in large_bodies():
        beside = asyncio.create_task(arrivals(http, proxy, Agent(stream=True).body(), 200, 15))
        await asyncio.sleep(0.2)
        start = time.perf_counter()
        await arrivals(http, proxy, body, 1, 0)
        took = time.perf_counter() - start
        longest = max(later - earlier for earlier, later in pairwise(await beside))
        print(f"{len(body) >> 20} MiB, {name}: {took:.1f} s, longest gap {longest * 1000:.0f} ms")


async def measure(url, streams):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
        with RunningProxy(url, "--state", "memory") as proxy:
            await open_streams(http, proxy, streams)
        with RunningProxy(url, "--state", "memory") as proxy:
            await stall(http, proxy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    count, port = parser.parse_args().streams, free_port()
    multiprocessing.Process(target=upstream, args=[port], daemon=True).start()
    asyncio.run(measure(f"http://127.0.0.1:{port}", count))
